"""`sorted`, for more than fits in memory."""

import functools
import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from . import _native
from ._engine import Engine
from ._messages import Kind
from ._options import Options, Path

T = TypeVar("T")


def sorted(
    iterable: Iterable[T],
    /,
    *,
    key: Callable[[T], object] | None = None,
    reverse: bool = False,
    memory: int | str | None = None,
    scratch: Path | None = None,
) -> Iterator[T]:
    """An iterator over what the built-in `sorted` would give, for an iterable of any size.

    The iterable is read, and `key` called, in this process before this returns. The items come back as
    copies, so they must pickle. What does not fit in `memory`, by default 256M, waits in files under
    `scratch` or TMPDIR until the iterator ends or is dropped.
    """
    options = Options()
    if memory is not None:
        options["memory"] = memory
    if scratch is not None:
        options["scratch"] = scratch
    engine = Engine(options)
    with engine.closing_on_error():
        engine.start(None)
        engine.send(Kind.REQUEST, json.dumps({"Sort": {"reverse": bool(reverse)}}).encode())
        _native.send_keyed(iterable, functools.partial(engine.send, Kind.BATCH), key, bool(reverse))
        engine.send(Kind.END)
        batches = engine.batches()
        # Reading two batches ahead lets a small sort raise its errors now, and end its process.
        first = list(itertools.islice(batches, 2))
    return itertools.chain.from_iterable(itertools.chain(first, batches))
