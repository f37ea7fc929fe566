"""The `overhand` process that runs a dataset's jobs, as the user's program sees it."""

import codecs
import contextlib
import json
import os
import select
import socket
import subprocess
import sys
import sysconfig
import warnings
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import _native, _options, _progress
from ._errors import Error, from_failure
from ._messages import Channel, Kind


def find_command() -> Path:
    """pip puts the command in a `bin` folder above the package, in every layout but an editable install's."""
    above = [folder / "bin" for folder in Path(__file__).parents[1:5]]
    for folder in [*above, Path(sysconfig.get_path("scripts"))]:
        if (folder / "overhand").is_file():
            return folder / "overhand"
    raise Error(f"the `overhand` command is not installed with {Path(__file__).parent}; install the package with pip")


def level_of_caller() -> int:
    """The `stacklevel` of the nearest frame outside this package."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    return level


class Engine:
    """Closing it cancels whatever is still running, and waits until that has cleaned up."""

    def __init__(self, options: _options.Options) -> None:
        self.options = options
        ours, theirs = socket.socketpair()
        self.channel = Channel(ours)
        with theirs:
            # In a session of its own, the engine gets no Ctrl-C: this program decides what that means.
            self.process = subprocess.Popen(
                [find_command(), "serve-python"],
                stdin=theirs.fileno(),
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        progress = _progress.for_this_program() if options.get("progress", True) else _progress.Progress()
        self.relay = Relay(self.process, progress)
        self.close = weakref.finalize(self, stop, os.getpid(), ours, self.process, self.relay)

    def start(self, output: dict[str, Any] | None) -> str | None:
        """Returns the format that the output asks for."""
        start = {"settings": _options.settings(self.options), "output": output}
        format: str | None = self.request([_native.VERSION, start])
        return format

    def request(self, body: object) -> Any:
        self.send(Kind.REQUEST, json.dumps(body).encode())
        return json.loads(self.receive()[1])

    def send(self, kind: Kind, body: bytes = b"") -> None:
        try:
            self.channel.send(kind, body)
        except ConnectionError:
            # The engine has said why it ended.
            self.receive()
            raise

    def receive(self) -> tuple[Kind, bytes]:
        """The next message that is not just for the user's eyes."""
        while True:
            self.relay.until_readable(self.channel.socket)
            try:
                kind, body = self.channel.receive()
            except EOFError:
                self.close()
                raise Error(f"the overhand process ended with the status {self.process.returncode}") from None
            if kind == Kind.PROGRESS:
                self.relay.progress.show(body.decode())
            elif kind == Kind.NOTICE:
                self.relay.print("stderr", f"{body.decode()}\n")
            else:
                self.relay.progress.close()
                if kind == Kind.WARNING:
                    warnings.warn(body.decode(), RuntimeWarning, stacklevel=level_of_caller())
                elif kind == Kind.FAILED:
                    raise from_failure(json.loads(body))
                else:
                    return kind, body

    def batches(self) -> Iterator[list[Any]]:
        """The records that the engine sends. The engine is closed after the last, or when this is."""
        try:
            while (message := self.receive())[0] == Kind.BATCH:
                batch, offset = message[1], 0
                while offset < len(batch):
                    records: list[Any] = []
                    offset = _native.read_records(batch, offset, records)
                    yield records
                    if not self.close.alive:
                        raise ValueError("the records have been closed")
            if message[1]:
                raise TypeError(
                    "the keys cannot be sorted: '<' is not supported between {} and {}".format(*json.loads(message[1]))
                )
        finally:
            self.close()

    @contextlib.contextmanager
    def closing_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise


class Relay:
    """Copies what workers print to `sys.stdout` and `sys.stderr`, which in a notebook are not files."""

    def __init__(self, process: subprocess.Popen[bytes], progress: _progress.Progress) -> None:
        self.progress = progress
        decoder = codecs.getincrementaldecoder("utf-8")
        pipes = {"stdout": process.stdout, "stderr": process.stderr}
        self.pipes = {pipe.fileno(): (name, decoder("replace")) for name, pipe in pipes.items() if pipe}

    def until_readable(self, connection: socket.socket) -> None:
        while connection.fileno() not in self.copy([connection.fileno()], timeout=None):
            pass

    def copy(self, also_watched: list[int], timeout: float | None) -> list[int]:
        """Waits for some of the descriptors to be readable, and returns those."""
        poll = select.poll()
        for descriptor in [*self.pipes, *also_watched]:
            poll.register(descriptor, select.POLLIN)
        ready = [descriptor for descriptor, _ in poll.poll(timeout and timeout * 1000)]
        for descriptor in self.pipes.keys() & ready:
            name, decoder = self.pipes[descriptor]
            if printed := os.read(descriptor, 1 << 20):
                self.print(name, decoder.decode(printed))
            else:
                del self.pipes[descriptor]
        return ready

    def print(self, name: str, text: str) -> None:
        if stream := getattr(sys, name):
            self.progress.make_room(text)
            stream.write(text)
            stream.flush()


def stop(owner: int, connection: socket.socket, process: subprocess.Popen[bytes], relay: Relay) -> None:
    # A forked copy of the program must not end its parent's run.
    if os.getpid() != owner:
        return
    with process, connection:
        connection.shutdown(socket.SHUT_RDWR)
        # The pipes may outlast the engine, if a function has started a daemon.
        while relay.pipes and (relay.copy([], timeout=0.1) or process.poll() is None):
            pass
        relay.progress.close()
