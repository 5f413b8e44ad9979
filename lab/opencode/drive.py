"""Drives OpenCode sessions, and notes the truth as it is scripted."""

import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from lab.kit.model import Exchange, Step, script, wait_for_request
from lab.kit.recording import HOME, PROJECT
from lab.kit.turns import Turn, completed, thread_truth
from lab.kit.values import Json
from lab.kit.waiting import wait
from lab.opencode.server import Server

TITLE = "Scripted title"  # As in model.json.
DATA = ".local/share/opencode"
DOLLARS_PER_MILLION = {"input": 3, "output": 15, "cache_read": 0.3}  # As in `prepare`.
SESSIONS: list["Session"] = []


def sql(statements: str) -> None:
    with closing(sqlite3.connect(HOME / DATA / "opencode.db")) as database:
        database.executescript(statements)


def text(prompt: str, **more: object) -> Json:
    return {"parts": [{"type": "text", "text": prompt, **more}]}


class Session:
    def __init__(self, server: Server, native_id: str, **facts: object) -> None:
        self.server = server
        self.id = native_id
        self.facts = facts
        self.turns: list[Turn] = []
        self.abandoned: list[Turn] = []
        self.messages: dict[str, str] = {}  # The id of each prompt.
        self.model: Json | None = None
        self.reasoning_billed_twice = False
        SESSIONS.append(self)

    def post(self, verb: str, body: Json | None = None) -> Any:
        return self.server.post(f"/session/{self.id}/{verb}", body)

    def newest(self) -> Json:
        return dict(self.server.get(f"/session/{self.id}/message")[-1])

    def turn(self, prompt: str, *steps: Step, errors: int = 0, outputs: Sequence[str] = ()) -> None:
        script(prompt, *steps)
        body = text(prompt) | ({"model": self.model} if self.model else {})
        self.messages[prompt] = self.post("message", body)["info"]["parentID"]
        self.turns.append(Turn(prompt, steps, errors, outputs))

    def begin(self, prompt: str, *steps: Step) -> None:
        """Start a turn, and return once its text is streaming."""
        script(prompt, *steps)
        self.post("prompt_async", text(prompt))
        self.turns.append(Turn(prompt, steps))
        wait_for_request(prompt)
        wait("text", lambda: any(part["type"] == "text" for part in self.newest()["parts"]))

    def finish(self) -> None:
        wait("the turn to end", lambda: "completed" in self.newest()["info"]["time"])

    def abort(self) -> None:
        time.sleep(1)  # Streamed words are not stored, so there is nothing to wait on.
        self.post("abort")
        self.finish()

    def unanswered(self, prompt: str) -> None:
        self.post("message", {"noReply": True, **text(prompt)})
        self.turns.append(Turn(prompt, []))

    def child(self, title: str) -> "Session":
        (child,) = self.server.get(f"/session/{self.id}/children")
        return Session(
            self.server, child["id"], parent_native_id=self.id, relation="subagent", title=title
        )

    def fork_before_last_turn(self) -> "Session":
        """OpenCode stores no link to the source, so the truth leaves the parent unchecked."""
        forked = self.post("fork", {"messageID": self.messages[self.turns[-1].prompt]})
        fork = Session(self.server, forked["id"], title=f"{TITLE} (fork #1)")
        fork.turns = self.turns[:-1]
        return fork

    def revert_last_turn(self) -> None:
        self.abandoned.append(self.turns.pop())
        self.post("revert", {"messageID": self.messages[self.abandoned[-1].prompt]})

    def owns(self, exchange: Exchange) -> bool:
        # In OpenCode 2, related sessions share the second header. Early releases send neither.
        headers = exchange.headers
        if session := headers.get("x-opencode-session-id") or headers.get("x-session-affinity"):
            return session == self.id
        return any(turn.prompt == exchange.marker for turn in self.turns)

    def expected(self) -> Json:
        # No message holds the usage of the title request.
        responses = [done for done in completed() if done.kind != "title" and self.owns(done)]
        truth = thread_truth(self.turns, self.abandoned, responses)
        cost = sum(truth["usage"][key] * price for key, price in DOLLARS_PER_MILLION.items())
        if self.reasoning_billed_twice:
            cost += sum(r.usage["reasoning"] for r in responses) * DOLLARS_PER_MILLION["output"]
        return {
            "native_id": self.id,
            "cwd": PROJECT,
            **truth,
            "cost_usd": round(cost / 1e6, 7),
            **self.facts,
        }


def start(server: Server, title: str | None = None) -> Session:
    created = server.post("/session", {"title": title} if title else {})
    return Session(
        server, created["id"], parent_native_id=None, relation=None, title=title or TITLE
    )
