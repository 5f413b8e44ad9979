"""An Antigravity conversation: the steps that it logs, and what they are meant to say."""

from collections import Counter
from datetime import UTC, datetime, timedelta

from lab.kit.composing import stable_id
from lab.kit.recording import PROJECT
from lab.kit.values import Json

START = datetime(2026, 11, 9, 12, tzinfo=UTC)


class Conversation:
    def __init__(self, label: str, title: str = "", metered: bool = True) -> None:
        """Logs from before about October 2026 are not `metered`: no model, no token counts."""
        self.id = stable_id(f"antigravity {label}")
        self.title = title
        self.metered = metered
        self.steps: list[Json] = []
        self.index = 0
        self.live: list[tuple[int, str, str]] = []  # (step index, key of expected.json, value)
        self.abandoned: list[str] = []
        self.spent: Counter[str] = Counter()

    def now(self) -> datetime:
        return START + timedelta(seconds=3 * len(self.steps))

    def stamp(self) -> str:
        return f"{self.now():%Y-%m-%dT%H:%M:%SZ}"

    def step(self, source: str, kind: str, **fields: object) -> None:
        self.steps.append(
            {
                "step_index": self.index,
                "source": source,
                "type": kind,
                "status": "DONE",
                "created_at": self.stamp(),
                **fields,
            }
        )
        self.index += 1

    def note(self, key: str, value: str) -> None:
        self.live.append((self.index, key, value))

    def prompt(self, text: str, source: str = "USER_EXPLICIT") -> None:
        parts = {
            "USER_REQUEST": text,
            "ADDITIONAL_METADATA": f"The current local time is: {self.stamp()}.",
        }
        if not self.steps:
            parts["USER_SETTINGS_CHANGE"] = (
                "The user changed setting `Model Selection` from None to Gemini 3.8 Flash (High)."
            )
        self.note("prompts", text)
        self.step(
            source,
            "USER_INPUT",
            content="\n".join(f"<{tag}>\n{body}\n</{tag}>" for tag, body in parts.items()),
        )

    def respond(self, text: str, *calls: tuple[str, Json], **more: object) -> None:
        fields: Json = dict(more)
        if self.metered:
            n = len(self.steps)
            spent = {"input": 700 + 13 * n, "cache_read": 1500 * (n - 1), "output": 25 + 2 * n}
            self.spent.update(spent)
            fields |= {
                "model": "gemini-3.8-flash-high",
                **{f"{k}_tokens": v for k, v in spent.items()},
            }
        if text:
            fields["content"] = text
            self.note("replies", text)
        for name, arguments in calls:
            fields.setdefault("tool_calls", []).append({"name": name, "args": arguments})
            self.note("tool_calls", name)
        self.step("MODEL", "PLANNER_RESPONSE", **fields)

    def result(self, text: str, status: str = "DONE", kind: str = "GENERIC") -> None:
        times = ["Created"] if status == "RUNNING" else ["Created", "Completed"]
        if status == "ERROR":
            self.note("tool_errors", text)
        self.step(
            "MODEL",
            kind,
            status=status,
            content="".join(f"{t} At: {self.stamp()}\n" for t in times) + text,
        )

    def invalid_call(self, reason: str) -> None:
        self.note("tool_errors", reason)
        self.step("SYSTEM", "ERROR_MESSAGE", error=reason, content=f"Invalid tool call: {reason}")

    def message(self, sender: str, text: str) -> None:
        if not self.steps:  # A subagent's opening message is its task.
            self.note("prompts", text)
        head = f"[Message] timestamp={self.stamp()} sender={sender} priority=MESSAGE_PRIORITY_HIGH"
        preamble = "This <SYSTEM_MESSAGE> does not come from the user."
        self.step(
            "SYSTEM",
            "SYSTEM_MESSAGE",
            content=f"{preamble}\n\n<SYSTEM_MESSAGE>\n{head} content={text}\n</SYSTEM_MESSAGE>",
        )

    def rewind(self, index: int) -> None:
        """The log keeps growing, and its numbers restart at `index`."""
        self.abandoned += [
            text for at, key, text in self.live if at >= index and key in ("prompts", "replies")
        ]
        self.live = [entry for entry in self.live if entry[0] < index]
        self.index = index

    def values(self, wanted: str) -> list[str]:
        return [value for _, key, value in self.live if key == wanted]

    def expected(self, parent: "Conversation | None" = None, **facts: object) -> Json:
        usage = {**self.spent, "cache_write_5m": 0, "cache_write_1h": 0}
        return {
            "native_id": self.id,
            "parent_native_id": parent.id if parent else None,
            "relation": "subagent" if parent else None,
            "cwd": PROJECT,
            **({"title": self.title} if self.title else {}),
            **{key: self.values(key) for key in ("prompts", "replies", "tool_calls")},
            "tool_errors": len(self.values("tool_errors")),
            "abandoned": self.abandoned,
            **({"usage": usage} if self.metered else {}),
            **facts,
        }
