"""Keys and values, and `overhand.sorted`."""

import collections
import datetime
import decimal
import enum
import operator
import os
import random
import struct
from pathlib import Path

import overhand
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from overhand import _native
from support import dataset, exactly, keys, ordered_kinds, repeating, values


@settings(max_examples=300)
@given(ordered_kinds.flatmap(lambda kind: st.lists(kind, max_size=12)))
def test_encoded_keys_sort_as_in_python(some):
    assert exactly(sorted(some, key=_native.encode_key)) == exactly(sorted(some))
    descending = sorted(some, key=lambda key: _native.encode_key((_native.Descending(key), 0)))
    assert exactly(descending) == exactly(sorted(some, reverse=True))


@settings(max_examples=200)
@given(repeating(keys))
def test_keys_are_one_if_they_are_equal(some):
    for first in some:
        for second in some:
            assert (_native.encode_key(first) == _native.encode_key(second)) == (first == second)


@settings(max_examples=200)
@given(st.lists(values))
def test_values_come_back_with_their_types(some):
    batches, back = [], []
    _native.send_records(some, batches.append)
    for batch in batches:
        offset = 0
        while offset < len(batch):
            offset = _native.read_records(batch, offset, back)
    assert exactly(back) == exactly(some)


class Word(str):
    pass


@settings(max_examples=100)
@given(repeating(st.text("ab\0", max_size=20) | st.text("ab", max_size=1).map(Word) | keys), st.integers(0, 2000))
def test_the_fold_table_parts_only_unequal_keys(some, memory):
    # Words of each length that differ in one place, for the table's digests.
    some += ["a" * before + "b" + "a" * after for before in range(10) for after in range(10)]
    batches, groups, pairs = [], {}, ((key, 1) for key in some)
    taken, given = _native.send_folded([pairs], batches.append, operator.add, memory or 1 << 20)
    rest = b"".join(batches)
    while rest:
        key, rest = take_frame(rest)
        value, rest = take_frame(rest)
        _native.read_records(struct.pack("<I", len(value)) + value, 0, groups.setdefault(key, []))
    assert {key: sum(totals) for key, totals in groups.items()} == collections.Counter(map(_native.encode_key, some))
    assert taken == len(some)
    assert memory or given == len(set(some))


def take_frame(batch):
    end = 4 + struct.unpack_from("<I", batch)[0]
    return batch[4:end], batch[end:]


def test_a_value_may_contain_itself():
    loop = []
    loop.append(loop)
    (back,) = overhand.sorted([loop], key=len)
    assert back[0] is back


@settings(max_examples=60)
@given(ordered_kinds.flatmap(repeating), st.booleans())
def test_sorted_is_the_built_in(some, reverse):
    assert exactly(overhand.sorted(some, reverse=reverse)) == exactly(sorted(some, reverse=reverse))
    pairs, key = list(enumerate(some)), operator.itemgetter(1)
    assert exactly(overhand.sorted(iter(pairs), key=key, reverse=reverse)) == exactly(
        sorted(pairs, key=key, reverse=reverse)
    )


@pytest.mark.parametrize("reverse", [False, True])
def test_sorted_spills_and_stays_stable(reverse):
    rng = random.Random(1)
    rows = [{"day": rng.randrange(500), "text": f"{number:0100}"} for number in range(60_000)]
    key = operator.itemgetter("day")
    os.mkdir("spills")
    result = overhand.sorted(iter(rows), key=key, reverse=reverse, memory="2M", scratch="spills")
    assert sum(file.stat().st_size for file in Path("spills").rglob("*")) > 3 << 20
    assert list(result) == sorted(rows, key=key, reverse=reverse)
    assert os.listdir("spills") == []


def test_sorted_cleans_up_when_dropped():
    os.mkdir("spills")
    result = overhand.sorted((f"{-number:0100}" for number in range(40_000)), memory="2M", scratch="spills")
    assert next(result) == f"{-1:0100}"
    assert os.listdir("spills")
    del result
    assert os.listdir("spills") == []


def test_sorted_of_nothing():
    assert list(overhand.sorted([])) == []


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(
    "items",
    [[1, "a"], [None, 2], [(1, "a"), (1, b"a")], [datetime.date.min, datetime.datetime.min]],
)
def test_sorted_refuses_what_the_built_in_does(items, reverse):
    with pytest.raises(TypeError):
        sorted(items)
    with pytest.raises(TypeError, match="'<' is not supported between"):
        overhand.sorted(items, reverse=reverse)


class Backwards(str):
    def __lt__(self, other):
        return str.__gt__(self, other)


@pytest.mark.parametrize(
    ("key", "name"),
    [([1], "list"), ((1, {2}), "set"), (decimal.Decimal(1), "decimal.Decimal"), (Backwards("a"), "Backwards")],
)
def test_another_type_of_key_is_named(key, name):
    with pytest.raises(TypeError, match=rf"cannot be of the type \S*{name};"):
        overhand.sorted([key])
    with pytest.raises(TypeError, match=rf"cannot be of the type \S*{name};"):
        list(dataset([(key, 1)]).reduce_by_key(max))


class Size(enum.IntEnum):
    SMALL = 1


def test_a_subclass_that_compares_as_its_base_is_a_key():
    pairs = [(Size.SMALL, 1), (True, 2), (1.0, 4)]
    assert exactly(dataset(pairs).reduce_by_key(operator.add)) == exactly([(Size.SMALL, 7)])
