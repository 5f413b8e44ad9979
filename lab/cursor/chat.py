"""What happened in a Cursor chat, apart from how it is stored."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from lab.kit.composing import stable_id
from lab.kit.recording import PROJECT
from lab.kit.values import Json

START_MS = 1_794_225_600_000  # 2026-11-09 12:00 UTC


@dataclass
class Call:
    name: str
    arguments: Json
    result: str = ""
    outcome: str = "success"
    id: str = ""


@dataclass
class Response:
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    thought: str = ""
    redacted: bool = False
    odd_blocks: list[Json] = field(default_factory=list)
    lost: bool = False  # The store refers to it, but lacks its blobs.


@dataclass
class Turn:
    prompt: str
    responses: list[Response]
    at_ms: int
    aborted: bool = False

    def content(self) -> list[Json]:
        """The prompt in the wrappers that the model sees."""
        at = datetime.fromtimestamp(self.at_ms / 1000, UTC)
        stamp = f"<timestamp>{at:%A, %b %-d, %Y, %-I:%M %p} (UTC)</timestamp>"
        return [{"type": "text", "text": f"{stamp}\n<user_query>\n{self.prompt}\n</user_query>"}]


class Chat:
    def __init__(self, label: str, title: str = "", cwd: str = PROJECT) -> None:
        self.id = stable_id(f"cursor {label}")
        self.title = title
        self.cwd = cwd
        self.turns: list[Turn] = []
        self.abandoned: list[Turn] = []
        self.started_ms = self.now_ms = START_MS

    def turn(self, prompt: str, *responses: Response, aborted: bool = False) -> "Chat":
        turn = Turn(prompt, list(responses), self.now_ms, aborted)
        for n, call in enumerate(call for response in responses for call in response.calls):
            # Reported call ids hold a newline.
            call.id = f"call-{stable_id(self.id + prompt)}-{n}\nfc_{n}"
        self.turns.append(turn)
        self.now_ms += 120_000
        return self

    def rewind(self) -> None:
        self.abandoned.append(self.turns.pop())

    def expected(
        self, parent: "Chat | None" = None, cwd_known: bool = True, **facts: object
    ) -> Json:
        kept = [r for turn in self.turns for r in turn.responses if not r.lost]
        calls = [call for response in kept for call in response.calls]
        return {
            "native_id": self.id,
            "parent_native_id": parent.id if parent else None,
            "relation": "subagent" if parent else None,
            **({"cwd": self.cwd} if cwd_known else {}),
            **({"title": self.title} if self.title else {}),
            "prompts": [turn.prompt for turn in self.turns],
            "replies": [response.text for response in kept if response.text],
            "tool_calls": [call.name for call in calls],
            "tool_errors": sum(call.outcome != "success" for call in calls),
            "abandoned": [
                text
                for turn in self.abandoned
                for text in [turn.prompt, *(r.text for r in turn.responses)]
            ],
            **facts,
        }
