"""Drives Codex inside `sealed`, after `prepare`, and notes what a reader must find."""

import subprocess
import time
from collections.abc import Sequence

from lab.codex.app_server import AppServer, text
from lab.codex.truth import Thread
from lab.kit.model import Step, script, wait_for_request
from lab.kit.recording import PROJECT
from lab.kit.values import Json


def codex(*arguments: str) -> None:
    subprocess.run(["codex", *arguments], check=True, stdin=subprocess.DEVNULL, capture_output=True)


def version() -> str:
    return subprocess.check_output(["codex", "--version"], text=True).split()[-1]


class ServerThread(Thread):
    """A thread that runs in an app-server."""

    def __init__(self, server: AppServer, reply: Json, forked_from: Thread | None = None) -> None:
        super().__init__(reply["thread"]["id"], forked_from, "fork" if forked_from else None)
        self.server = server
        self.turns: list[tuple[str, int]] = []  # (turn id, where it starts in `live`)

    def call(self, method: str, **params: object) -> Json:
        return self.server.call(method, threadId=self.id, **params)

    def begin(self, prompt: str, *steps: Step, attachments: Sequence[Json] = ()) -> str:
        parts = [*attachments, *text(script(prompt, *steps))]
        turn: str = self.call("turn/start", input=parts)["turn"]["id"]
        self.turns.append((turn, len(self.live)))
        return turn

    def turn(self, prompt: str, *steps: Step, attachments: Sequence[Json] = ()) -> None:
        self.server.finish(self.begin(prompt, *steps, attachments=attachments))
        self.note(prompt)

    def interrupted(self, prompt: str, *steps: Step) -> None:
        turn = self.begin(prompt, *steps)
        wait_for_request(prompt)
        time.sleep(2)  # Let the slow part of the response begin.
        self.call("turn/interrupt", turnId=turn)
        self.server.finish(turn)
        self.note(prompt)

    def compact(self) -> None:
        self.server.run_turn("thread/compact/start", self.id)

    def revert(self) -> None:
        turn, start = self.turns.pop()
        self.call("thread/revert", beforeTurnId=turn)
        self.abandon(start)

    def roll_back(self) -> None:
        """What earlier releases have in place of `revert`."""
        self.call("thread/rollback", numTurns=1)
        _, start = self.turns.pop()
        self.abandon(start)

    def fork(self, copied: bool = False) -> "ServerThread":
        """`copied`: the fork's file repeats the parent's history instead of pointing at it."""
        fork = ServerThread(self.server, self.call("thread/fork"), self)
        if copied:
            fork.live = list(self.live)
            fork.turns = list(self.turns)
        return fork

    def name(self, title: str) -> None:
        self.call("thread/name/set", name=title)
        self.facts["title"] = title


def start(server: AppServer | None = None, **params: object) -> ServerThread:
    server = server or AppServer()
    return ServerThread(server, server.call("thread/start", cwd=PROJECT, **params))
