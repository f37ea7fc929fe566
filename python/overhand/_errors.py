"""How a failed run reaches the caller."""

import base64
import pickle
import sys
from typing import Any


class Error(Exception):
    """A run failed for another reason than an exception in a function on this machine."""


class WorkerTraceback(Exception):
    """The cause of an exception that a function raised: where it was, and on which record."""


def from_failure(failure: dict[str, Any]) -> BaseException:
    """The user's own exception if it can be had, and else an `Error` that quotes it."""
    raised = failure["raised"] or {}
    try:
        exception = pickle.loads(base64.b64decode(raised["exception"]))
    except Exception:  # noqa: BLE001 - An exception's own `__init__` may refuse its pickled arguments.
        exception = None
    # A `SystemExit` from a worker must not end the caller in silence.
    if not isinstance(exception, Exception):
        return Error(failure["message"])
    exception.__cause__ = WorkerTraceback(failure["message"])
    if sys.version_info >= (3, 11) and raised["subject"]:
        exception.add_note(f"It was raised on {raised['subject']}.")
    return exception
