"""Starts `opencode serve` inside `sealed`, after `prepare`, and talks to it."""

import base64
import json
import os
import subprocess
import urllib.request
from typing import Any

from lab.kit.values import Json

PASSWORD = "lab-password"
OPENCODE_2 = "/opt/providers/opencode2/node_modules/.bin/opencode"


class Server:
    def __init__(self, program: str = "opencode") -> None:
        self.process = subprocess.Popen(
            [program, "serve", "--port", "0"],
            env={**os.environ, "OPENCODE_SERVER_PASSWORD": PASSWORD},
            text=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
        )
        assert self.process.stdout
        self.url = next(line for line in self.process.stdout if "listening on" in line).split()[-1]

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def call(self, path: str, data: bytes | None) -> Any:
        token = base64.b64encode(f"opencode:{PASSWORD}".encode()).decode()
        headers = {"Authorization": f"Basic {token}", "Content-Type": "application/json"}
        with urllib.request.urlopen(
            urllib.request.Request(self.url + path, data, headers), timeout=120
        ) as response:
            return json.loads(response.read() or b"null")

    def get(self, path: str) -> Any:
        return self.call(path, None)

    def post(self, path: str, body: Json | None = None) -> Any:
        return self.call(path, json.dumps(body or {}).encode())
