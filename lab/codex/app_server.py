"""A small client for a private `codex app-server` on stdio."""

import itertools
import json
import subprocess
import threading

from lab.kit.values import Json, json_line
from lab.kit.waiting import wait


def text(prompt: str) -> list[Json]:
    return [{"type": "text", "text": prompt}]


class AppServer:
    def __init__(self) -> None:
        self.seen: list[Json] = []
        self.ids = itertools.count(1)
        self.process = subprocess.Popen(
            ["codex", "app-server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        assert self.process.stdin and self.process.stdout
        self.stdin = self.process.stdin
        self.stdout = self.process.stdout
        threading.Thread(target=self.listen, daemon=True).start()
        self.call(
            "initialize",
            clientInfo={"name": "lab", "version": "0"},
            capabilities={"experimentalApi": True},
        )
        self.send({"method": "initialized"})

    def listen(self) -> None:
        for line in self.stdout:
            self.seen.append(json.loads(line))

    def send(self, message: Json) -> None:
        self.stdin.write(json_line(message))
        self.stdin.flush()

    def call(self, method: str, **params: object) -> Json:
        number = next(self.ids)
        self.send({"id": number, "method": method, "params": params})
        # The server's own requests have ids too, but also a method.
        reply = wait(
            method, lambda: [m for m in self.seen if m.get("id") == number and "method" not in m]
        )[0]
        if "error" in reply:
            raise RuntimeError(f"{method}: {reply['error']}")
        return dict(reply["result"])

    def completed(self) -> list[Json]:
        return [m["params"] for m in self.seen if m.get("method") == "turn/completed"]

    def finish(self, turn: str) -> None:
        wait(f"turn {turn}", lambda: any(done["turn"]["id"] == turn for done in self.completed()))

    def run_turn(self, method: str, thread: str, **params: object) -> None:
        """Call a method that starts a turn without naming it, and wait for that turn."""
        before = len(self.completed())
        self.call(method, threadId=thread, **params)
        wait(method, lambda: any(done["threadId"] == thread for done in self.completed()[before:]))

    def close(self) -> None:
        self.stdin.close()
        self.process.wait(60)
