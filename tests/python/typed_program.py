"""For mypy alone: the installed package's types follow records through the verbs."""

import operator
from collections.abc import Iterator

import overhand
from typing_extensions import assert_type

lines: overhand.Dataset[str] = overhand.read("books", memory="1G")
counts = lines.flat_map(lambda line: [(word, 1) for word in line.split()]).reduce_by_key(operator.add)
assert_type(next(iter(counts)), tuple[str, int])
assert_type(lines.group_by(len).map_groups(lambda _, group: [len(next(group))]), overhand.Dataset[int])
assert_type(counts.write("out", shards=2, executor="slurm").counters, dict[str, dict[str, int]])
assert_type(overhand.sorted([1.5], key=abs), Iterator[float])
# With --strict, an `ignore` that is not needed is an error.
overhand.read("books", memroy="1G")  # type: ignore[call-arg]
