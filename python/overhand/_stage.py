"""A stage: the functions between two shuffles, as a worker runs them on a task's batches."""

import functools
import itertools
import operator
import reprlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, cast

from . import _native
from ._fields import KeyFunction

Send = Callable[[bytes], None]
Transform = Callable[[Iterable[Any]], Iterable[Any]]
# It returns the pairs that it folded, and that it sent, if it folds.
Sink = Callable[[Iterable[Any], Send, int], tuple[int, int] | None]

# Transforms are generators, and not `map` and `filter`, in which a function's `StopIteration` would
# end the input in silence.


def map_records(function: Callable[[Any], Any], records: Iterable[Any]) -> Iterable[Any]:
    return (function(record) for record in records)


def filter_records(function: Callable[[Any], Any], records: Iterable[Any]) -> Iterable[Any]:
    return (record for record in records if function(record))


class Flattened(itertools.chain[Any]):
    """A chain whose reader may take its `parts` instead, which spares an iterator for each list."""

    parts: Iterable[Iterable[Any]]


def flat_map_records(function: Callable[[Any], Any], records: Iterable[Any]) -> Iterable[Any]:
    parts = (function(record) for record in records)
    flattened = cast("Flattened", Flattened.from_iterable(parts))
    flattened.parts = parts
    return flattened


def send_records(records: Iterable[Any], send: Send, _memory: int) -> None:
    _native.send_records(records, send)


def send_text(records: Iterable[Any], send: Send, _memory: int) -> None:
    _native.send_text(records, send)


def send_keyed(key: KeyFunction, reverse: bool, records: Iterable[Any], send: Send, _memory: int) -> None:
    _native.send_keyed(records, send, key, reverse)


def send_grouped(
    key: KeyFunction, order_by: KeyFunction | None, records: Iterable[Any], send: Send, _memory: int
) -> None:
    _native.send_grouped(records, send, key, order_by)


def send_folded(fold: Callable[[Any, Any], Any], records: Iterable[Any], send: Send, memory: int) -> tuple[int, int]:
    return _native.send_folded(records.parts if isinstance(records, Flattened) else [records], send, fold, memory)


def several(records: Iterable[Any]) -> Iterable[Any]:
    """Refuses one record that would pass for many: a dict for its keys, or a string for its characters."""
    if isinstance(records, (dict, str, bytes)):
        raise TypeError(f"map_groups' function returned one {type(records).__name__}; return a list, or yield")
    return records


def brief(value: object) -> str:
    shortener = reprlib.Repr()
    shortener.maxstring = shortener.maxother = 200
    shortener.maxdict = 10
    return shortener.repr(value)[:1000]


class RecordSource:
    """Gives a stage its records, and knows which of them it is at."""

    def __init__(self) -> None:
        self.batch: list[Any] = []
        # How many records of the engine's batch came before those in `batch`.
        self.earlier = 0
        # `None` while records are being decoded.
        self.rest: Iterator[Any] | None = iter(())

    def records(self, batches: Iterator[bytes]) -> Iterable[Any]:
        return itertools.chain.from_iterable(self.lists(batches))

    def lists(self, batches: Iterator[bytes]) -> Iterator[Iterator[Any]]:
        for batch in batches:
            offset = self.earlier = 0
            while offset < len(batch):
                self.batch, self.rest = [], None
                offset = self.decode(batch, offset)
                self.rest = iter(self.batch)
                yield self.rest
                self.earlier += len(self.batch)
        self.batch, self.rest = [], iter(())

    def decode(self, batch: bytes, offset: int) -> int:
        return _native.read_records(batch, offset, self.batch)

    def subject(self) -> tuple[str | None, int | None]:
        """What the stage was working on, and its index in the last batch."""
        if self.rest is None:
            return "a record that cannot be read", self.earlier + len(self.batch)
        index = len(self.batch) - operator.length_hint(self.rest) - 1
        return (f"the record {brief(self.batch[index])}", self.earlier + index) if index >= 0 else (None, None)


class FoldedSource(RecordSource):
    """Its records are each key with its total."""

    def __init__(self, fold: Callable[[Any, Any], Any]) -> None:
        super().__init__()
        self.reader = _native.GroupReader(fold)

    def decode(self, batch: bytes, offset: int) -> int:
        self.batch = self.reader.read(batch)
        return len(batch)

    def pass_on(self, batches: Iterator[bytes], send: Send) -> None:
        """Sends the records as they are, which for most of them takes no Python object."""
        self.rest = None
        for batch in batches:
            send(self.reader.read_encoded(batch))

    def subject(self) -> tuple[str | None, int | None]:
        return (f"the key {brief(self.reader.open_key)}", None) if self.rest is None else super().subject()


class GroupSource(RecordSource):
    """Its records are what the function returns for each group."""

    def __init__(self, function: Callable[[Any, Iterator[Any]], Iterable[Any]]) -> None:
        super().__init__()
        self.function = function
        self.reader = _native.GroupReader(None)
        self.key: Any = self

    def records(self, batches: Iterator[bytes]) -> Iterable[Any]:
        return itertools.chain.from_iterable(self.results(batches))

    def results(self, batches: Iterator[bytes]) -> Iterator[Iterable[Any]]:
        function, groups = self.function, self.read(batches)
        while groups is not None:
            open_group = groups.pop() if self.reader.is_open else None
            for self.key, values in groups:
                yield several(function(self.key, iter(values)))
            if open_group is None:
                groups = self.read(batches)
            else:
                self.key, values = open_group
                groups = []
                later_values = self.later_values(batches, groups)
                yield several(function(self.key, itertools.chain(values, itertools.chain.from_iterable(later_values))))
                for _ in later_values:
                    pass
        self.key = self

    def read(self, batches: Iterator[bytes]) -> list[tuple[Any, Any]] | None:
        batch = next(batches, None)
        return None if batch is None else self.reader.read(batch)

    def later_values(self, batches: Iterator[bytes], next_groups: list[tuple[Any, Any]]) -> Iterator[list[Any]]:
        """The rest of a group, from later batches. The groups after it in its last batch go to `next_groups`."""
        for batch in batches:
            (_, values), *next_groups[:] = self.reader.read(batch)
            yield values
            if next_groups or not self.reader.is_open:
                return

    def subject(self) -> tuple[str | None, int | None]:
        return (None if self.key is self else f"the group with the key {brief(self.key)}"), None


@dataclass(frozen=True)
class Stage:
    source: Callable[[], RecordSource] = RecordSource
    transforms: tuple[Transform, ...] = ()
    sink: Sink = send_records

    def run(self, source: RecordSource, batches: Iterator[bytes], send: Send, memory: int) -> tuple[int, int]:
        if isinstance(source, FoldedSource) and not self.transforms and self.sink is send_records:
            source.pass_on(batches, send)
            return 0, 0
        records = functools.reduce(
            lambda records, transform: transform(records), self.transforms, source.records(batches)
        )
        return self.sink(records, send, memory) or (0, 0)
