import collections
import datetime
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import overhand
from hypothesis import strategies as st

SPLIT_SIZE = "mapreduce.input.fileinputformat.split.maxsize"
Point = collections.namedtuple("Point", "x y")

numbers = st.one_of(
    st.booleans(),
    st.integers(-3, 3),
    st.integers(-3, 3).map(float),
    st.integers(),
    st.integers(-(2**1100), 2**1100),
    st.floats(allow_nan=False),
    st.sampled_from([-0.0, 2**53 + 1, 2.0**53, 2**63, -(2**63), 2.0**63, 2**64, 2.0**64, 2**64 + 1]),
)
texts = st.one_of(st.text("a\0\1\2é\ud800\uffff😀", max_size=3), st.text())
zones = st.sampled_from([datetime.timezone(datetime.timedelta(hours=hours)) for hours in (-5, 0, 9)])
# Python can order the keys of any one of these.
scalar_kinds = [numbers, texts, st.binary(max_size=3), st.dates(), st.datetimes(), st.datetimes(timezones=zones)]
ordered_kinds = st.sampled_from(
    [
        *scalar_kinds,
        st.tuples(texts, numbers),
        st.lists(numbers, max_size=3).map(tuple),
        st.one_of(st.builds(Point, st.integers(0, 2), texts), st.tuples(st.integers(0, 2), texts)),
        st.tuples(st.tuples(st.booleans(), st.none()), st.dates()),
    ]
)
keys = st.recursive(st.one_of(st.none(), *scalar_kinds), lambda key: st.lists(key, max_size=2).map(tuple), max_leaves=3)
values = st.recursive(
    st.one_of(keys, st.decimals(allow_nan=False), st.builds(Point, numbers, texts)),
    lambda value: st.one_of(st.lists(value, max_size=3), st.dictionaries(texts, value, max_size=3)),
    max_leaves=4,
)


@st.composite
def repeating(draw, kind):
    """A list in which keys come again, some of them as another type."""
    pool = draw(st.lists(kind, min_size=1, max_size=12))
    pool += [float(key) for key in pool if isinstance(key, int) and abs(key) < 2**1000]
    return draw(st.lists(st.sampled_from(pool), min_size=8, max_size=40))


def dataset(records, name="numbers.txt", **options):
    """These records, from several maps."""
    Path(name).write_text("".join(f"{number}\n" for number in range(len(records))))
    settings = {SPLIT_SIZE: max(len(records), 20)}
    return overhand.read(name, settings=settings, **options).map(lambda line: records[int(line)])


def exactly(records):
    """Tells 1 from 1.0 and True, which `==` does not."""
    return [repr(record) for record in records]


def start_script(source, **arguments):
    Path("script.py").write_text(textwrap.dedent(source))
    return subprocess.Popen([sys.executable, "script.py"], **{"stdout": -1, "stderr": -1, "text": True, **arguments})


def run_script(source):
    script = start_script(source)
    out, errors = script.communicate(timeout=120)
    assert script.returncode == 0, errors
    return out


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result
