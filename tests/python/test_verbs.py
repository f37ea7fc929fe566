"""Each verb beside plain Python."""

import collections
import itertools
import operator
import os
from pathlib import Path

import overhand
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import dataset, exactly, keys, ordered_kinds, repeating, values

first, second = operator.itemgetter(0), operator.itemgetter(1)
reducers = st.sampled_from([1, 3])


def numbered(some):
    return [(key, number) for number, key in enumerate(some)]


def grouped(records, key):
    groups = {}
    for record in records:
        groups.setdefault(key(record), []).append(record)
    return groups


@given(st.lists(values, max_size=30))
def test_map_filter_and_flat_map(records):
    def copies(text):
        yield from [text] * (len(text) % 3)

    result = dataset(records).filter(bool).map(repr).flat_map(copies)
    assert list(result) == [copy for record in records if record for copy in copies(repr(record))]


@given(repeating(keys), reducers)
def test_reduce_by_key_folds_in_order(some, reducers):
    pairs = [(key, [number]) for key, number in numbered(some)]
    expected = [(key, [number for _, [number] in group]) for key, group in grouped(pairs, first).items()]
    result = dataset(pairs, reducers=reducers).reduce_by_key(operator.add)
    assert sorted(exactly(result)) == sorted(exactly(expected))


@given(
    st.lists(
        st.tuples(st.sampled_from("abc"), st.booleans() | st.sampled_from([1, 2**62, -(2**63), 2**63])), min_size=8
    )
)
def test_sums_pass_64_bits(pairs):
    expected = [
        (key, list(itertools.accumulate(map(second, group)))[-1]) for key, group in grouped(pairs, first).items()
    ]
    sums = dataset(pairs).reduce_by_key(operator.add)
    assert exactly(sums) == exactly(sums.map(tuple)) == exactly(sorted(expected))


@given(repeating(keys), reducers)
def test_group_by(some, reducers):
    records = numbered(some)
    result = dataset(records, reducers=reducers).group_by(first).map_groups(lambda key, group: [(key, list(group))])
    assert sorted(exactly(result)) == sorted(exactly(grouped(records, first).items()))


@given(repeating(keys), ordered_kinds.flatmap(repeating), reducers)
def test_group_by_in_order(some, order, reducers):
    records = list(zip(some, order, itertools.count()))
    groups = grouped(sorted(records, key=second), first)
    result = dataset(records, reducers=reducers).group_by(first, order_by=second)
    result = result.map_groups(lambda key, group: ((key, rank, record) for rank, record in enumerate(group)))
    expected = [(key, rank, record) for key, group in groups.items() for rank, record in enumerate(group)]
    assert sorted(exactly(result)) == sorted(exactly(expected))


@given(ordered_kinds.flatmap(repeating), st.booleans(), reducers)
def test_sort_by(some, reverse, reducers):
    records = numbered(some)
    result = dataset(records, reducers=reducers).sort_by(first, reverse=reverse)
    assert exactly(result) == exactly(sorted(records, key=first, reverse=reverse))


@given(repeating(keys), st.sampled_from(["first", "last"]), reducers)
def test_dedup(some, keep, reducers):
    records = numbered(some)
    kept = [group[0 if keep == "first" else -1] for group in grouped(records, first).values()]
    assert exactly(dataset(records, reducers=reducers).dedup(first, keep=keep)) == exactly(sorted(kept, key=second))


def test_dedup_of_whole_records():
    records = [
        {"a": 1, "b": [2]},
        (1, 2),
        [1, 2],
        {"b": [2.0], "a": True},
        "x",
        {1, 2},
        (1, 2),
        {2, 1},
        "x",
        {},
        [],
        (),
    ]
    expected = [record for number, record in enumerate(records) if record not in records[:number]]
    assert exactly(dataset(records).dedup()) == exactly(expected)


@given(st.lists(values, max_size=30), st.integers())
def test_shuffle_keeps_the_records(records, seed):
    assert sorted(exactly(dataset(records).shuffle(seed))) == sorted(exactly(records))


def test_a_seed_gives_one_even_order():
    numbers = dataset(list(range(2000)))
    order = list(numbers.shuffle(7))
    assert order == list(numbers.shuffle(7).records(threads=1, reducers=3, memory="8M"))
    assert order != list(numbers.shuffle(8))
    assert 430 < sum(number < 1000 for number in order[:1000]) < 570


@given(repeating(keys), st.sampled_from(["inner", "left", "outer", "anti"]), reducers)
def test_join(some, how, reducers):
    records = numbered(some)
    left, right = [*records[::2], ("only left", 0)], [*records[1::2], ("only right", 0)]
    matches = [(a, b) for a in left for b in right if a[0] == b[0]]
    lone_left = [a for a in left if a not in map(first, matches)]
    lone_right = [b for b in right if b not in map(second, matches)]
    with_left = matches + [(a, None) for a in lone_left]
    expected = {
        "inner": matches,
        "left": with_left,
        "outer": with_left + [(None, b) for b in lone_right],
        "anti": lone_left,
    }
    result = dataset(left, reducers=reducers).join(dataset(right, "right.txt"), first, how=how)
    assert sorted(exactly(result)) == sorted(exactly(expected[how]))


def test_join_of_pairs():
    result = dataset([("a", 0), ("b", 2)]).join(dataset([("a", 3), ("c", 4)], "right.txt"), how="outer")
    assert list(result) == [("a", (0, 3)), ("b", (2, None)), ("c", (None, 4))]


def test_a_dataset_with_two_users_runs_once():
    def noted(number):
        overhand.count("Checks", "Calls")
        return number, os.urandom(8)

    pairs = dataset(list(range(50))).map(noted)
    with pairs.join(pairs).records() as records:
        assert [left == right for _, (left, right) in records] == [True] * 50
    assert records.result.counters["Checks"] == {"Calls": 50}


def test_every_verb_takes_an_empty_input():
    Path("empty.txt").touch()
    nothing = overhand.read("empty.txt").map(str)
    result = nothing.reduce_by_key(max).sort_by(str).dedup().shuffle().join(nothing).group_by(str).map_groups(zip)
    assert list(result) == []


@pytest.mark.parametrize("taken", [0, 1, 3000, None])
def test_groups_may_span_batches_and_be_left_unread(taken):
    sizes = {"a": 1, "b": 9000, "c": 2, "d": 5000, "e": 1200, "f": 7000}
    Path("in.txt").write_text(
        "".join(f"{key} {number:0100}\n" for key, size in sizes.items() for number in range(size))
    )

    def check(key, records):
        numbers = [int(number) for name, number in itertools.islice(records, taken) if name == key]
        yield key, numbers == list(range(len(numbers))) and len(numbers)

    result = overhand.read("in.txt", memory="8M").map(str.split).group_by(first).map_groups(check)
    assert list(result) == [(key, len(range(size)[:taken])) for key, size in sizes.items()]


def test_folding_is_bounded_and_goes_on_across_batches():
    Path("in.txt").write_text("".join(f"{number}\n" for number in range(60_000)))
    pairs = overhand.read("in.txt", memory="4M").map(lambda line: (int(line) % 2 and int(line) % 30_000, line * 20))
    with (
        pairs.reduce_by_key(lambda a, b: a[:200] + b[-200:])
        .map(lambda pair: (pair[0], pair[1][-5:]))
        .records() as records
    ):
        expected = {number % 2 and number % 30_000: (str(number) * 20)[-5:] for number in range(60_000)}
        assert dict(records) == expected
    counters = records.result.counters["Map-Reduce Framework"]
    assert counters["Map output records"] == counters["Combine input records"] == 60_000
    # The table was emptied several times, and still folded the common key.
    assert len(expected) < counters["Combine output records"] < 31_000


def test_word_count():
    text = Path(collections.__file__).read_text()
    counts = overhand.read(collections.__file__).flat_map(lambda line: [(word, 1) for word in line.split()])
    assert list(counts.reduce_by_key(operator.add)) == sorted(collections.Counter(text.split()).items())


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda lines: lines.map("upper"), "expected a function"),
        (lambda lines: lines.sort_by(0), "a key is a function"),
        (lambda lines: lines.dedup(keep="any"), "keep must be one of"),
        (lambda lines: lines.join([]), "another dataset"),
        (lambda lines: lines.write("out", memroy=1), "no option 'memroy'"),
        (lambda lines: lines.write("out", shards=0), "shards must be from 1"),
        (lambda lines: list(lines.reduce_by_key(max)), "must be a pair"),
        (lambda lines: list(lines.group_by(len).map_groups(lambda key, _: {"n": key})), "returned one dict"),
        (lambda lines: list(lines.sort_by("day")), "lines have no fields"),
    ],
)
def test_a_mistake_is_named(call, error):
    Path("in.txt").write_text("ab\n")
    with pytest.raises((TypeError, ValueError), match=error):
        call(overhand.read("in.txt"))
