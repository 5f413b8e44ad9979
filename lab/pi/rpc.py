"""Drives pi, or a fork of it, through `--mode rpc`."""

import itertools
import json
import subprocess
import threading

from lab.kit.values import Json, json_line
from lab.kit.waiting import wait


class Rpc:
    def __init__(self, program: str, *flags: str) -> None:
        self.seen: list[Json] = []
        self.ids = itertools.count(1)
        self.process = subprocess.Popen(
            [program, "--model", "lab/scripted", "--mode", "rpc", *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self.process.stdin and self.process.stdout
        self.stdin = self.process.stdin
        self.stdout = self.process.stdout
        threading.Thread(target=self.listen, daemon=True).start()

    def listen(self) -> None:
        for line in self.stdout:
            self.seen.append(json.loads(line))

    def call(self, command: str, **fields: object) -> Json:
        number = str(next(self.ids))
        self.stdin.write(json_line({"id": number, "type": command, **fields}))
        self.stdin.flush()
        reply = wait(command, lambda: [m for m in self.seen if m.get("id") == number])[0]
        if not reply["success"]:
            raise RuntimeError(f"{command}: {reply}")
        return reply.get("data") or {}

    def until(self, kind: str, since: int) -> None:
        """omp marks an `agent_end` that leaves background work as not terminal."""
        wait(
            kind,
            lambda: any(m["type"] == kind and m.get("isTerminal", True) for m in self.seen[since:]),
        )

    def close(self) -> None:
        self.stdin.close()
        self.process.wait(60)
