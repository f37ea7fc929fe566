"""What passes over a socket to the engine: a kind, a length and that many bytes."""

import enum
import json
import socket
import struct

HEAD = struct.Struct("<BQ")


class Kind(enum.IntEnum):
    """As in `python/message.rs` of the command."""

    REQUEST = 0
    REPLY = 1
    FAILED = 2
    BATCH = 3
    END = 4
    WANT = 5
    PROGRESS = 6
    WARNING = 7
    NOTICE = 8


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        # `socket.setdefaulttimeout` is the user's, for other sockets.
        connection.settimeout(None)
        self.socket = connection

    def send(self, kind: Kind, body: bytes = b"") -> None:
        self.socket.sendall(HEAD.pack(kind, len(body)) + body, socket.MSG_NOSIGNAL)

    def send_json(self, kind: Kind, body: object) -> None:
        self.send(kind, json.dumps(body, ensure_ascii=False).encode(errors="replace"))

    def send_batch(self, batch: bytes) -> None:
        self.send(Kind.BATCH, batch)

    def receive(self) -> tuple[Kind, bytes]:
        """Raises `EOFError` if the other end has gone."""
        kind, length = HEAD.unpack(self._read(HEAD.size))
        return Kind(kind), self._read(length)

    def _read(self, length: int) -> bytes:
        parts = []
        while length:
            try:
                part = self.socket.recv(length, socket.MSG_WAITALL)
            except ConnectionResetError:
                part = b""
            if not part:
                raise EOFError
            parts.append(part)
            length -= len(part)
        return b"".join(parts)
