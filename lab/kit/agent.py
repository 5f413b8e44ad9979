"""The agent inside a stand-in: it asks the scripted model, runs its commands and calls hooks.

STAND_IN_MODEL is the model's base URL. Its one tool is `shell`.
"""

import http.client
import json
import os
import socket
import subprocess
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from lab.kit.values import Json


class Cancelled(Exception):
    pass


class ModelError(Exception):
    pass


@dataclass
class Reply:
    text: str = ""
    command: str | None = None


class Generation:
    """One turn's work, which another thread may cancel."""

    def __init__(self, approve: Callable[[str], None] | None = None) -> None:
        self.approve = approve
        self.cancelled = threading.Event()
        self.connection: socket.socket | None = None

    def cancel(self) -> None:
        self.cancelled.set()
        if self.connection:
            with suppress(OSError):
                self.connection.shutdown(socket.SHUT_RDWR)

    def raise_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled

    def run(self, command: str) -> str:
        if self.approve:
            self.approve(command)
        self.raise_if_cancelled()
        return shell(command)

    def ask(self, messages: list[Json]) -> Reply:
        try:
            return self.stream(messages)
        except (OSError, http.client.HTTPException) as error:
            raise ModelError(str(error)) from error
        finally:
            self.raise_if_cancelled()

    def stream(self, messages: list[Json]) -> Reply:
        reply = Reply()
        address = urlsplit(os.environ["STAND_IN_MODEL"]).netloc
        with closing(http.client.HTTPConnection(address)) as client:
            client.connect()
            self.connection = client.sock
            self.raise_if_cancelled()
            body = json.dumps({"model": "scripted", "stream": True, "messages": messages})
            client.request("POST", "/v1/chat/completions", body)
            response = client.getresponse()
            if response.status != 200:
                raise ModelError(f"the model answered {response.status}")
            for line in response:
                if line.startswith(b"data: {"):
                    delta = json.loads(line[5:])["choices"][0]["delta"]
                    reply.text += delta.get("content", "")
                    for call in delta.get("tool_calls", []):
                        reply.command = json.loads(call["function"]["arguments"])["command"]
        return reply


def shell(command: str) -> str:
    done = subprocess.run(command, shell=True, input="", capture_output=True, text=True)
    return f"Exit code: {done.returncode}\n\nCommand output:\n{done.stdout}{done.stderr}"


def call_hooks(hooks: list[Json], payload: Json, folder: Path) -> list[Json]:
    """Runs the hooks at the same time, and returns what each replied. A failure replies `{}`."""

    def call(hook: Json) -> Json:
        with suppress(subprocess.SubprocessError, ValueError):
            printed = subprocess.check_output(
                hook["command"],
                shell=True,
                cwd=folder,
                input=json.dumps(payload).encode(),
                timeout=hook.get("timeout", 30),
            )
            return dict(json.loads(printed))
        return {}

    with ThreadPoolExecutor() as pool:
        return list(pool.map(call, hooks))


def read_json(path: Path) -> Json:
    return dict(json.loads(path.read_text())) if path.exists() else {}


def has_quirk(name: str) -> bool:
    """STAND_IN_QUIRKS lists the failures to imitate, with spaces between them."""
    return name in os.environ.get("STAND_IN_QUIRKS", "").split()
