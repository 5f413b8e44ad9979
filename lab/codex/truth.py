"""What a correct reader must find: from what was typed and the model's log, never the rollout."""

from lab.kit.recording import HOME, PROJECT
from lab.kit.values import Json, read_lines, write_json
from lab.kit.waiting import wait

THREADS: list["Thread"] = []
SCRIPT: dict[str, str] = {}


def script(prompt: str, directives: str) -> str:
    SCRIPT[prompt] = directives
    write_json(HOME / "script.json", SCRIPT)
    return prompt


def logged(event: str) -> list[Json]:
    return [entry for entry in read_lines(HOME / "model.jsonl") if entry["event"] == event]


def asked(prompt: str) -> Json:
    """The first request of a turn that had this prompt as its newest."""
    return wait(
        prompt,
        lambda: [r for r in logged("request") if prompt in r["prompt"] and r["kind"] == "turn"],
    )[0]


class Thread:
    def __init__(
        self, native_id: str, parent: "Thread | None" = None, relation: str | None = None
    ) -> None:
        self.id = native_id
        self.facts: Json = {
            "parent_native_id": parent.id if parent else None,
            "relation": relation,
            "cwd": PROJECT,
        }
        self.live: list[tuple[str, str]] = []  # (key of expected.json, value)
        self.noted: set[int] = set()
        self.erased: set[int] = set()  # Responses that Codex has removed from its files.
        self.unchecked: list[str] = []
        THREADS.append(self)

    def responses(self) -> list[Json]:
        return [response for response in logged("response") if response["thread"] == self.id]

    def note(self, prompt: str) -> None:
        """Add a prompt, then whatever the model has answered since the last note."""
        wait("the model", lambda: len(logged("request")) == len(logged("response")))
        self.live.append(("prompts", prompt))
        for response in self.responses():
            if response["kind"] != "turn" or response["n"] in self.noted:
                continue
            self.noted.add(response["n"])
            for item in response["items"]:
                if item["type"] == "message":
                    self.live.append(("replies", item["content"][0]["text"]))
                elif "call_id" in item:
                    self.live.append(("tool_calls", item["name"]))

    def abandon(self, start: int) -> None:
        self.facts.setdefault("abandoned", []).extend(
            value for key, value in self.live[start:] if key != "tool_calls"
        )
        del self.live[start:]

    def expected(self) -> Json:
        session = {"native_id": self.id, **self.facts}
        for wanted in ("prompts", "replies", "tool_calls"):
            session[wanted] = [value for key, value in self.live if key == wanted]
        if not session["tool_calls"]:
            session["tool_errors"] = 0
        spent = [r["usage"] for r in self.responses() if r["usage"] and r["n"] not in self.erased]
        cached = sum(usage["input_tokens_details"]["cached_tokens"] for usage in spent)
        session["usage"] = {
            "input": sum(usage["input_tokens"] for usage in spent) - cached,
            "output": sum(usage["output_tokens"] for usage in spent),
            "cache_read": cached,
            "cache_write_5m": 0,
            "cache_write_1h": 0,
        }
        return {key: value for key, value in session.items() if key not in self.unchecked}


def found(prompt: str, spawned_by: Thread | None = None, **facts: object) -> Thread:
    """The thread in which the model saw this prompt."""
    thread = Thread(asked(prompt)["thread"], spawned_by, "subagent" if spawned_by else None)
    thread.facts.update(facts)
    thread.note(prompt)
    return thread
