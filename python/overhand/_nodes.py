"""The verbs of a dataset, as the user has called them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ._fields import KeyFunction, Names
from ._stage import Transform

Key = KeyFunction | Names


@dataclass(frozen=True, eq=False)
class Node:
    inputs: tuple["Node", ...]


@dataclass(frozen=True, eq=False)
class Read(Node):
    request: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Apply(Node):
    transform: Transform


@dataclass(frozen=True, eq=False)
class Step(Node):
    """A verb that shuffles."""

    # For the report, as in "sort_by at job.py:7".
    name: str


@dataclass(frozen=True, eq=False)
class Reduce(Step):
    fold: Callable[[Any, Any], Any]


@dataclass(frozen=True, eq=False)
class Group(Step):
    key: Key
    order_by: Key | None
    function: Callable[[Any, Iterator[Any]], Iterable[Any]]


@dataclass(frozen=True, eq=False)
class Sort(Step):
    key: Key
    # Only for a function. Names each have their own direction.
    reverse: bool


@dataclass(frozen=True, eq=False)
class Dedup(Step):
    # No names stand for the whole record.
    key: Key
    keep_last: bool


@dataclass(frozen=True, eq=False)
class Shuffle(Step):
    seed: int


@dataclass(frozen=True, eq=False)
class Join(Step):
    # Both are names, or both functions.
    keys: tuple[Key, Key]
    kind: str
