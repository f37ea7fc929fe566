#!/usr/bin/env python3
"""A proxy on loopback that delays and breaks the requests to the test cluster's S3 server.

It runs COMMAND with AWS_ENDPOINT_URL pointing at the proxy. Checks import `Proxy` instead.
"""

import argparse
import contextlib
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

STATUSES = {"403": "AccessDenied", "500": "InternalError", "503": "SlowDown"}
FAULTS = {
    **{status: f"answer {code}, and do not pass the request on" for status, code in STATUSES.items()},
    "reset": "drop the connection, and do not pass the request on",
    "lose": "let the server carry the request out, then drop the connection",
    "cut": "drop the connection halfway through the reply's body",
}


@dataclass
class Request:
    number: int
    method: str
    target: str
    headers: dict[str, str]

    def __str__(self) -> str:
        return f"{self.number} {self.method} {self.target} {self.headers.get('range', '')}".rstrip()


# Names a request's fault, or None. It is called before the request is passed on, and may block.
Rule = Callable[[Request], str | None]


class Stream:
    """A socket that is read one HTTP message at a time."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket, self.pending = connection, b""
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.buffer = memoryview(bytearray(256 << 10))

    def receive(self, limit: int = 1 << 20) -> bytes | memoryview:
        if self.pending:
            data, self.pending = self.pending[:limit], self.pending[limit:]
            return data
        count = self.socket.recv_into(self.buffer[:limit])
        if count == 0:
            raise ConnectionError
        return self.buffer[:count]

    def head(self) -> tuple[bytes, dict[str, str]]:
        data = b""
        while b"\r\n\r\n" not in data:
            data += self.receive(16 << 10)
        head, end, body = data.partition(b"\r\n\r\n")
        self.pending = body + self.pending
        fields = (line.partition(":") for line in head.decode("latin-1").split("\r\n")[1:])
        return head + end, {name.lower(): value.strip() for name, _, value in fields}

    def copy(self, count: int, to: "Stream | None") -> None:
        while count > 0:
            data = self.receive(count)
            count -= len(data)
            if to:
                to.socket.sendall(data)


class Proxy:
    """Serves at `url` until it is closed. `rule` and `delay` (seconds) may be changed meanwhile."""

    def __init__(self, rule: Rule = lambda _: None, delay: float = 0) -> None:
        server = urlsplit(os.environ["AWS_ENDPOINT_URL"])
        if server.hostname != "127.0.0.1":
            sys.exit("the proxy is for the server that tests/cluster/s3 starts")
        self.server, self.rule, self.delay = (server.hostname, server.port), rule, delay
        self.requests: list[Request] = []
        self.lock = threading.Lock()
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def environment(self) -> dict[str, str]:
        return os.environ | {"AWS_ENDPOINT_URL": self.url}

    def accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self.serve, args=self.listener.accept()[:1], daemon=True).start()

    def serve(self, connection: socket.socket) -> None:
        with connection, socket.create_connection(self.server) as upstream, contextlib.suppress(OSError):
            client, server = Stream(connection), Stream(upstream)
            while self.exchange(client, server):
                pass

    def exchange(self, client: Stream, server: Stream) -> bool:
        """Handles one request, and returns whether the connection stays open."""
        head, headers = client.head()
        method, target, _ = head.decode("latin-1").split(" ", 2)
        with self.lock:
            request = Request(len(self.requests), method, target, headers)
            self.requests.append(request)
        fault, length = self.rule(request), int(headers.get("content-length", 0))
        if fault == "reset":
            return False
        time.sleep(self.delay)
        if "expect" in headers:
            client.socket.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
        if fault in STATUSES:
            client.copy(length, None)
            body = f"<Error><Code>{STATUSES[fault]}</Code><Message>From the proxy</Message></Error>"
            reply = f"HTTP/1.1 {fault} Fault\r\nContent-Length: {len(body)}\r\n\r\n"
            client.socket.sendall((reply if method == "HEAD" else reply + body).encode())
            return True
        server.socket.sendall(head)
        client.copy(length, server)
        head, headers = server.head()
        while head.startswith(b"HTTP/1.1 100"):
            head, headers = server.head()
        if fault == "lose":
            return False
        client.socket.sendall(head)
        length = 0 if method == "HEAD" else int(headers.get("content-length", 0))
        server.copy(length // 2 if fault == "cut" else length, client)
        if method != "HEAD" and fault != "cut" and headers.get("transfer-encoding") == "chunked":
            ending = b""
            while not ending.endswith(b"\r\n0\r\n\r\n"):
                data = server.receive()
                client.socket.sendall(data)
                ending = ((ending or b"\r\n") + data)[-7:]
        return fault != "cut" and headers.get("connection") != "close"


def main() -> int:
    faults = "".join(f"\n  {name:6} {meaning}" for name, meaning in FAULTS.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"faults:{faults}", formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--delay", type=float, default=0, metavar="MS", help="added to each request")
    parser.add_argument("--fault", choices=FAULTS, default="503")
    parser.add_argument("--at", type=int, metavar="N", help="break request N, counted from 0")
    parser.add_argument("--every", type=int, metavar="N", help="break each Nth request")
    parser.add_argument("--log", action="store_true", help="print each request")
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="COMMAND...")
    options = parser.parse_args()

    def rule(request: Request) -> str | None:
        is_hit = request.number == options.at or (options.every and (request.number + 1) % options.every == 0)
        if options.log:
            sys.stderr.write(f"proxy: {request}{f' -> {options.fault}' if is_hit else ''}\n")
        return options.fault if is_hit else None

    with Proxy(rule, options.delay / 1000) as proxy:
        return subprocess.call(options.command, env=proxy.environment())


if __name__ == "__main__":
    sys.exit(main())
