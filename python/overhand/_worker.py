"""A process that runs the user's functions for the engine, whose socket is its standard input."""

import base64
import contextlib
import gc
import io
import json
import os
import socket
import sys
import traceback
from collections.abc import Iterator

from . import _code, _counters, _encoding
from ._messages import Channel, Kind
from ._stage import RecordSource, Stage


def main() -> None:
    channel = Channel(socket.socket(fileno=os.dup(0)))
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    for stream in (sys.stdout, sys.stderr):
        # Whole lines keep the workers' prints apart.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True, write_through=False)
    with contextlib.suppress(EOFError):
        Worker(channel).serve()


class Worker:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.stages: list[Stage] = []
        self.source = RecordSource()
        self.has_read_all = False

    def serve(self) -> None:
        _, code = self.channel.receive()
        while True:
            request = json.loads(self.channel.receive()[1])
            try:
                if not self.stages:
                    self.load(code)
                    code = b""
                reply = self.run(self.stages[request["stage"]], request["memory"])
            except BaseException as error:  # noqa: BLE001 - The caller gets it.
                flush_prints()
                return self.channel.send_json(Kind.FAILED, self.describe(error))
            flush_prints()
            self.channel.send_json(Kind.REPLY, reply)

    def load(self, code: bytes) -> None:
        self.stages = _code.load(code)
        # A batch is thousands of new objects, and what is loaded now stays.
        gc.freeze()
        gc.set_threshold(50_000)

    def run(self, stage: Stage, memory: int) -> dict[str, object]:
        _counters.counted.clear()
        self.source = stage.source()
        folded = stage.run(self.source, self.batches(), self.channel.send_batch, memory)
        if not self.has_read_all:
            raise RuntimeError("a function caught an error in reading its records, so some were lost")
        return {"folded": folded, "user": [(*name, amount) for name, amount in _counters.counted.items()]}

    def batches(self) -> Iterator[bytes]:
        self.has_read_all = False
        while True:
            self.channel.send(Kind.WANT)
            kind, batch = self.channel.receive()
            if kind == Kind.END:
                self.has_read_all = True
                return
            yield batch

    def describe(self, error: BaseException) -> dict[str, object]:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals.get("__package__") == __package__:
            frames = frames.tb_next
        try:
            pickled = base64.b64encode(_encoding.dumps(error)).decode()
        except Exception:  # noqa: BLE001 - The traceback is enough.
            pickled = None
        subject, index = self.source.subject()
        text = "".join(traceback.format_exception(type(error), error, frames))
        return {"traceback": text, "exception": pickled, "subject": subject, "index": index}


def flush_prints() -> None:
    for stream in (sys.stdout, sys.stderr):
        # A function may have closed it.
        with contextlib.suppress(ValueError, AttributeError):
            stream.flush()
