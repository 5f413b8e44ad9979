"""The parts of a scripted model that no wire format changes."""

import argparse
import itertools
import json
import select
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from lab.kit.values import Json, read_lines


class Model(ThreadingHTTPServer):
    """A loopback server with a script to follow and a log of what it was asked."""

    def __init__(self, handler: type["Exchange"], options: argparse.Namespace) -> None:
        super().__init__(("127.0.0.1", options.port), handler)
        self.options = options
        self.lock = threading.Lock()
        # Usage is derived from the number, so a restarted model must not repeat one.
        earlier = max((entry["n"] for entry in read_lines(options.log)), default=0)
        self.numbers = itertools.count(earlier + 1)

    def script(self) -> Json:
        """Read on every request, so that a test can extend it as it goes."""
        path: Path = self.options.script
        return json.loads(path.read_bytes()) if path.exists() else {}

    def note(self, **entry: object) -> None:
        with self.lock, self.options.log.open("a") as log:
            log.write(json.dumps({**entry, "time": round(time.time(), 3)}) + "\n")


class Exchange(BaseHTTPRequestHandler):
    """One request to a scripted model."""

    server: Model

    def log_message(self, format: str, *args: object) -> None:
        """The model's own log replaces the access log."""

    def do_GET(self) -> None:
        self.reply(404, {"error": {"message": "Not scripted."}})

    def read_body(self) -> bytes:
        return self.rfile.read(int(self.headers.get("content-length", 0)))

    def reply(self, status: int, value: Json) -> None:
        data = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def open_stream(self, headers: dict[str, str] | None = None) -> None:
        self.send_response(200)
        for name, value in {"content-type": "text/event-stream", **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()

    def send_event(self, kind: str, **fields: object) -> None:
        self.wfile.write(
            f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()
        )

    def pause(self, seconds: float) -> None:
        """Stall, but notice a client that hangs up, as a CLI does on an interrupt."""
        if select.select([self.connection], [], [], seconds)[0]:
            raise ConnectionError("the client hung up")


def command_line(usage: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=usage, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--log", type=Path, required=True)
    parser.add_argument("--script", type=Path, required=True)
    return parser
