"""Datasets and their verbs."""

from __future__ import annotations

import operator
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from . import _encoding, _fields, _nodes, _options, _results, _stage
from ._engine import Engine
from ._options import Options, Path
from ._results import Records, Result
from ._run import Run

if TYPE_CHECKING:
    from typing_extensions import Unpack

T = TypeVar("T")
U = TypeVar("U")
K = TypeVar("K")
V = TypeVar("V")
Key = Callable[[T], object] | str | Sequence[str]
Format = Literal["lines", "csv", "tsv", "jsonl", "parquet"]


def read(
    path: Path | Iterable[Path],
    *,
    format: Format | None = None,
    delimiter: str | None = None,
    header: bool = True,
    **options: Unpack[Options],
) -> Dataset[Any]:
    """The records of files: a `str` for each line, or a dict for each record of CSV, JSON Lines or Parquet.

    A path is a file, a folder, a glob or a URI, and may be compressed. The files' extensions tell the
    `format`, and any other file has lines. For CSV, `delimiter` is otherwise found from the file, and
    with `header=False` the fields are named "1", "2", "3"... See `Options` for the other keywords.
    """
    paths = [path] if isinstance(path, str | bytes | os.PathLike) else list(path)
    if not paths:
        raise ValueError("read needs at least one path")
    request = {"paths": [*map(_options.os_string, paths)], "format": format, "delimiter": delimiter, "header": header}
    return Dataset(_nodes.Read((), request), _options.merged({}, options))


class Dataset(Generic[T]):
    """Records in a fixed order, of any number. `read` makes one.

    A dataset is a plan, which runs each time it is written or iterated over. Functions run in worker
    processes, and again if a task is retried, so they should act only through what they return.

    A key is a function of the record, or one or more fields as `NAME[:text|num|date[=FORMAT]][:desc]`. Its
    values are `None`, bools, ints, floats, `str`, `bytes`, dates, datetimes and tuples of those.
    """

    def __init__(self, node: _nodes.Node, options: Options) -> None:
        self._node = node
        self._options = options

    def map(self, function: Callable[[T], U]) -> Dataset[U]:
        """Replaces each record by what `function` returns."""
        return self._apply(_stage.map_records, function)

    def filter(self, function: Callable[[T], object]) -> Dataset[T]:
        """Keeps the records for which `function` is true."""
        return self._apply(_stage.filter_records, function)

    def flat_map(self, function: Callable[[T], Iterable[U]]) -> Dataset[U]:
        """Replaces each record by all that `function` returns or yields."""
        return self._apply(_stage.flat_map_records, function)

    def reduce_by_key(self: Dataset[tuple[K, V]], function: Callable[[V, V], V]) -> Dataset[tuple[K, V]]:
        """From pairs `(key, value)`, one pair for each key, with its values folded together in their order.

        Folding starts before the shuffle, so `function` must be associative.
        """
        return self._then(_nodes.Reduce((self._node,), call_site("reduce_by_key"), checked(function)))

    def group_by(self, key: Key[T], order_by: Key[T] | None = None) -> Groups[T]:
        """Brings together the records of each key: in the order of `order_by`, and then in their order here."""
        order = None if order_by is None else _fields.checked(order_by)
        return Groups(self, partial(_nodes.Group, (self._node,), call_site("group_by"), _fields.checked(key), order))

    def sort_by(self, key: Key[T], *, reverse: bool = False) -> Dataset[T]:
        """The records in the order of their keys. Those with equal keys keep their order."""
        by = _fields.checked(key)
        if reverse and not callable(by):
            by, reverse = _fields.reversed_names(by), False
        return self._then(_nodes.Sort((self._node,), call_site("sort_by"), by, bool(reverse)))

    def dedup(self, key: Key[T] | None = None, *, keep: Literal["first", "last"] = "first") -> Dataset[T]:
        """Keeps one record of each key, where it was. Without a key, whole records are compared."""
        by = () if key is None else _fields.checked(key)
        keep_last = choice("keep", keep, ["first", "last"]) == "last"
        return self._then(_nodes.Dedup((self._node,), call_site("dedup"), by, keep_last))

    def shuffle(self, seed: int | None = None) -> Dataset[T]:
        """The records in a random order. The same `seed`, input and verbs give the same order."""
        seed = int.from_bytes(os.urandom(8), "big") if seed is None else operator.index(seed) % 2**64
        return self._then(_nodes.Shuffle((self._node,), call_site("shuffle"), seed))

    def join(
        self,
        right: Dataset[U],
        on: Key[T] | None = None,
        right_on: Key[U] | None = None,
        *,
        how: Literal["inner", "left", "outer", "anti"] = "inner",
    ) -> Dataset[Any]:
        """Matches each record with each of `right` that has an equal key. `right_on` is the same as `on` by default.

        - With names, a match is one dict: the left fields, then the right ones. `None` matches nothing.
        - With a function, a match is `(left, right)`.
        - With no key, the records are pairs `(key, value)`, and a match is `(key, (left, right))`.

        "left" adds the left records that match nothing, and "outer" those of both sides, with `None` or
        no fields for the other side. "anti" gives only the left records that match nothing.
        """
        if not isinstance(right, Dataset):
            raise TypeError(f"join needs another dataset, and not {_encoding.type_name(right)}")
        if on is None and right_on is not None:
            raise TypeError("right_on needs on")
        kind = choice("how", how, ["inner", "left", "outer", "anti"]).title()
        left_key = key_of_pair if on is None else _fields.checked(on)
        right_key = left_key if right_on is None else _fields.checked(right_on)
        keys: tuple[_nodes.Key, _nodes.Key] = (left_key, right_key)
        if callable(left_key) or callable(right_key):
            keys = (_fields.function(left_key), _fields.function(right_key))
        elif len(left_key) != len(right_key):
            raise ValueError("on and right_on must have as many fields")
        node = _nodes.Join((self._node, right._node), call_site("join"), keys, kind)
        joined: Dataset[Any] = Dataset(node, _options.merged(right._options, self._options))
        return joined.map(nest_values) if on is None and how != "anti" else joined

    def write(
        self,
        path: Path,
        *,
        format: Format | None = None,
        shards: int | None = None,
        shard_size: int | str | None = None,
        compress: str | None = None,
        **options: Unpack[Options],
    ) -> Result:
        """Runs the dataset, and writes it whole or not at all.

        A `str` becomes a line and anything else JSON Lines, unless the extension or `format` says CSV or
        Parquet. `path` is one file, which may replace another. It is a new folder if it ends in "/", or
        with a number of `shards`, or with a `shard_size` such as "256M". The extension or `compress`
        picks a codec, such as "gz" or "zst". See `Options` for the other keywords.
        """
        output = {
            "path": _options.os_string(path),
            "format": format,
            "shards": None if shards is None else _options.integer("shards", shards, 1, 100_000),
            "shard_size": None if shard_size is None else str(shard_size),
            "compress": compress,
        }
        engine = Engine(_options.merged(self._options, options))
        try:
            return Run(engine, self._node).write(output)
        finally:
            engine.close()

    def records(self, **options: Unpack[Options]) -> Records[T]:
        """Runs the dataset, and gives an iterator over its records, which also has the run's `result`."""
        engine = Engine(_options.merged(self._options, options))
        with engine.closing_on_error():
            return _results.records(engine, Run(engine, self._node).for_iteration())

    def __iter__(self) -> Records[T]:
        return self.records()

    def _apply(self, verb: Callable[[Any, Iterable[Any]], Iterable[Any]], function: object) -> Dataset[Any]:
        return self._then(_nodes.Apply((self._node,), partial(verb, checked(function))))

    def _then(self, node: _nodes.Node) -> Dataset[Any]:
        return Dataset(node, self._options)


class Groups(Generic[T]):
    """What `Dataset.group_by` gives."""

    def __init__(self, dataset: Dataset[T], node: Callable[[Any], _nodes.Node]) -> None:
        self._dataset = dataset
        self._node = node

    def map_groups(self, function: Callable[[Any, Iterator[T]], Iterable[U]]) -> Dataset[U]:
        """All that `function(key, records)` returns or yields for each group.

        `records` is a lazy iterator, so a group may be larger than memory. It ends with its group's turn.
        """
        return self._dataset._then(self._node(checked(function)))


def checked(function: T) -> T:
    if not callable(function):
        raise TypeError(f"expected a function, and not {function!r}")
    return function


def choice(name: str, value: str, choices: list[str]) -> str:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, and not {value!r}")
    return value


def call_site(verb: str) -> str:
    frame = sys._getframe(2)
    return f"{verb} at {os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"


def key_of_pair(record: object) -> object:
    return _encoding.as_pair(record)[0]


def nest_values(match: tuple[Any, Any]) -> tuple[Any, tuple[Any, Any]]:
    left, right = match
    return (left or right)[0], (left and left[1], right and right[1])
