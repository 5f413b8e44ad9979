"""Drives OpenCode 2 sessions, and notes the truth as it is scripted."""

import time
from collections.abc import Sequence
from typing import Any

from lab.kit.model import Step, script, wait_for_request
from lab.kit.recording import PROJECT
from lab.kit.turns import Turn
from lab.kit.values import Json
from lab.kit.waiting import wait
from lab.opencode.drive import TITLE, Session
from lab.opencode.server import Server


class SessionV2(Session):
    def post(self, verb: str, body: Json | None = None) -> Any:
        return self.server.post(f"/api/session/{self.id}/{verb}", body)

    def send(self, prompt: str, **more: object) -> None:
        self.messages[prompt] = self.post("prompt", {"text": prompt, **more})["data"]["id"]

    def turn(self, prompt: str, *steps: Step, errors: int = 0, outputs: Sequence[str] = ()) -> None:
        self.begin(prompt, *steps)
        self.turns[-1].errors = errors
        self.turns[-1].outputs = outputs
        self.finish()

    def begin(self, prompt: str, *steps: Step) -> None:
        script(prompt, *steps)
        self.send(prompt)
        self.turns.append(Turn(prompt, steps))
        wait_for_request(prompt)

    def finish(self) -> None:
        self.server.post(f"/api/experimental/session/{self.id}/wait")

    def abort(self) -> None:
        time.sleep(1)  # Streamed words are not stored, so there is nothing to wait on.
        self.post("interrupt")
        self.finish()

    def unanswered(self, prompt: str) -> None:
        self.send(prompt, resume=False)
        self.turns.append(Turn(prompt, []))

    def pending(self, kind: str) -> str:
        """The id of the permission request or form that the session waits on."""
        path = f"/api/session/{self.id}/{kind}"
        wait(f"a {kind}", lambda: self.server.get(path)["data"])
        return str(self.server.get(path)["data"][0]["id"])

    def child(self, title: str) -> Session:
        sessions = self.server.get("/api/session")["data"]
        (child,) = (session for session in sessions if session.get("parentID") == self.id)
        return SessionV2(
            self.server, child["id"], parent_native_id=self.id, relation="subagent", title=title
        )

    def fork_before_last_turn(self) -> Session:
        forked = self.post("fork", {"before": self.messages[self.turns[-1].prompt]})["data"]
        title = f"{TITLE} (fork #1)"
        fork = SessionV2(
            self.server, forked["id"], parent_native_id=self.id, relation="fork", title=title
        )
        fork.turns = self.turns[:-1]
        return fork

    def revert_last_turn(self) -> None:
        self.abandoned.append(self.turns.pop())
        self.post("revert/stage", {"messageID": self.messages[self.abandoned[-1].prompt]})


def start(server: Server, **settings: object) -> SessionV2:
    created = server.post("/api/session", {"location": {"directory": PROJECT}, **settings})["data"]
    return SessionV2(server, created["id"], parent_native_id=None, relation=None, title=TITLE)
