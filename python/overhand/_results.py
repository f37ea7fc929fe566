"""What a run gives back."""

import html
import itertools
from typing import Any, TypeVar, cast

from ._engine import Engine
from ._options import Path

T = TypeVar("T")


class Result:
    """The counters and the report of a run that has succeeded."""

    counters: dict[str, dict[str, int]]
    """By group and name, for all steps together, as in `["Map-Reduce Framework"]["Map input records"]`."""
    report: str
    """What `overhand report` prints: where the time and the bytes went, and what to change."""

    def __init__(self, outcome: dict[str, Any]) -> None:
        self.counters = {}
        for group, name, value in outcome["counters"]:
            self.counters.setdefault(group, {})[name] = value
        self.report = outcome["summary"]
        self._page: str = outcome["page"]

    def save_report(self, path: Path) -> None:
        """Writes the report as a web page, with its charts."""
        with open(path, "w", encoding="utf-8") as file:
            file.write(self._page)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self.report)}</pre>"


class Records(itertools.chain[T]):
    """An iterator over a dataset that has run.

    The records wait in scratch files, which go when the iterator ends, is closed or is dropped.
    """

    result: Result
    _engine: Engine

    def close(self) -> None:
        """Removes the records that are left."""
        self._engine.close()

    def __enter__(self) -> "Records[T]":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def records(engine: Engine, result: Result) -> Records[Any]:
    # As a `chain`, the iterator runs no Python code for each record.
    iterator = cast("Records[Any]", Records.from_iterable(engine.batches()))
    iterator.result, iterator._engine = result, engine
    return iterator
