from collections.abc import Callable, Iterable
from typing import Any, final

__all__ = [
    "VERSION",
    "Descending",
    "GroupReader",
    "encode_key",
    "read_records",
    "send_folded",
    "send_grouped",
    "send_keyed",
    "send_records",
    "send_text",
]

VERSION: str

@final
class Descending:
    """A key that sorts in reverse."""

    def __new__(cls, key: object) -> Descending: ...

@final
class GroupReader:
    """Reads batches of groups. A group may go on in the next batch."""

    def __new__(cls, fold: Callable[[Any, Any], Any] | None) -> GroupReader: ...
    def read(self, batch: bytes) -> list[tuple[Any, Any]]:
        """With a fold: each complete group's key and total. Without: each key and its values in this batch."""

    def read_encoded(self, batch: bytes) -> bytes:
        """With a fold: the batch that `send_records` would make of `read`'s pairs."""

    @property
    def is_open(self) -> bool:
        """Whether the last `read` ended, or failed, within a group."""

    @property
    def open_key(self) -> Any: ...

def encode_key(key: object) -> bytes: ...
def read_records(batch: bytes, offset: int, out: list[Any]) -> int:
    """Appends some records to `out`, and returns the offset of the rest. After an error, `out` has those before it."""

def send_records(records: Iterable[object], send: Callable[[bytes], None]) -> None: ...
def send_text(records: Iterable[object], send: Callable[[bytes], None]) -> None:
    """Sends a `str` as it is, and anything else as JSON."""

def send_keyed(
    records: Iterable[object], send: Callable[[bytes], None], key: Callable[[Any], object] | None, reverse: bool
) -> None:
    """Sends each record after its key, which cannot be had back."""

def send_grouped(
    records: Iterable[object],
    send: Callable[[bytes], None],
    key: Callable[[Any], object],
    order_by: Callable[[Any], object] | None,
) -> None:
    """Sends each record after its one or two keys, for a `GroupReader`."""

def send_folded(
    parts: Iterable[Iterable[object]], send: Callable[[bytes], None], function: Callable[[Any, Any], Any], memory: int
) -> tuple[int, int]:
    """Folds each part's pairs in about `memory` bytes, for a `GroupReader`. Returns how many it took and sent."""
