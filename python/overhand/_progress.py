"""One line of progress, in a terminal or a notebook."""

import contextlib
import os
import sys
from typing import Any


class Progress:
    """Shows nothing."""

    def show(self, line: str) -> None:
        pass

    def make_room(self, text: str) -> None:
        """Is told of text that is about to be printed."""

    def close(self) -> None:
        pass


class TerminalProgress(Progress):
    def __init__(self) -> None:
        self.is_shown = False
        self.is_line_in_use = False

    def show(self, line: str) -> None:
        if not self.is_line_in_use:
            with contextlib.suppress(OSError):
                line = line[: (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1]
            self.is_shown = True
            print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)

    def make_room(self, text: str) -> None:
        self.close()
        self.is_line_in_use = not text.endswith("\n")

    def close(self) -> None:
        if self.is_shown:
            self.is_shown = False
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


class NotebookProgress(Progress):
    def __init__(self) -> None:
        self.handle: Any = None

    def show(self, line: str) -> None:
        if self.handle:
            self.handle.update({"text/plain": line}, raw=True)
        else:
            self.handle = sys.modules["IPython.display"].display({"text/plain": line}, raw=True, display_id=True)

    def close(self) -> None:
        if self.handle:
            self.show("")
            self.handle = None


def for_this_program() -> Progress:
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        return NotebookProgress()
    if sys.stderr and sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
        return TerminalProgress()
    return Progress()
