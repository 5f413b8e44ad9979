"""Drives Codex inside `sealed`, after `prepare`, and keeps the truth as it goes."""

import subprocess
import time

from lab.codex.app_server import AppServer, text
from lab.codex.truth import Thread, asked, script
from lab.kit.recording import PROJECT
from lab.kit.values import Json


def codex(*arguments: str) -> None:
    subprocess.run(["codex", *arguments], check=True, stdin=subprocess.DEVNULL, capture_output=True)


def version() -> str:
    return subprocess.check_output(["codex", "--version"], text=True).split()[-1]


class Served(Thread):
    """A thread that runs in an app-server."""

    def __init__(self, server: AppServer, reply: Json, forked_from: Thread | None = None) -> None:
        super().__init__(reply["thread"]["id"], forked_from, "fork" if forked_from else None)
        self.server = server
        self.turns: list[tuple[str, int]] = []  # (turn id, where it starts in `live`)

    def call(self, method: str, **params: object) -> Json:
        return self.server.call(method, threadId=self.id, **params)

    def begin(self, prompt: str, directives: str, *attachments: Json) -> str:
        parts = [*attachments, *text(script(prompt, directives))]
        turn: str = self.call("turn/start", input=parts)["turn"]["id"]
        self.turns.append((turn, len(self.live)))
        return turn

    def turn(self, prompt: str, directives: str, *attachments: Json) -> None:
        self.server.finish(self.begin(prompt, directives, *attachments))
        self.note(prompt)

    def interrupted(self, prompt: str, directives: str) -> None:
        turn = self.begin(prompt, directives)
        asked(prompt)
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
        """The forerunner of `revert`."""
        self.call("thread/rollback", numTurns=1)
        self.abandon(self.turns.pop()[1])

    def fork(self, copied: bool = False) -> "Served":
        """`copied`: the fork's file repeats the parent's history instead of pointing at it."""
        fork = Served(self.server, self.call("thread/fork"), self)
        if copied:
            fork.live, fork.turns = list(self.live), list(self.turns)
        return fork

    def name(self, title: str) -> None:
        self.call("thread/name/set", name=title)
        self.facts["title"] = title


def start(server: AppServer | None = None, **params: object) -> Served:
    server = server or AppServer()
    return Served(server, server.call("thread/start", cwd=PROJECT, **params))
