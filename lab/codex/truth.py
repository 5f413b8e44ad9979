"""What a correct reader must find: from what was typed and the model's log, never the rollout."""

from lab.kit.model import Exchange, exchanges, total_usage, wait_for_request
from lab.kit.recording import PROJECT
from lab.kit.values import Json
from lab.kit.waiting import wait

THREADS: list["Thread"] = []


def thread_of(exchange: Exchange) -> str:
    """The header's name depends on the release."""
    headers = exchange.headers
    return headers.get("thread-id") or headers.get("thread_id") or headers.get("session_id", "")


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
        self.noted: set[str] = set()
        self.erased: set[str] = set()  # Responses that Codex has removed from its files.
        self.unchecked: list[str] = []
        THREADS.append(self)

    def responses(self) -> list[Exchange]:
        return [exchange for exchange in exchanges() if thread_of(exchange) == self.id]

    def note(self, prompt: str) -> None:
        """Add a prompt, then whatever the model has answered since the last note."""
        wait("the model", lambda: all(exchange.outcome for exchange in exchanges()))
        self.live.append(("prompts", prompt))
        for response in self.responses():
            if response.kind != "turn" or response.id in self.noted:
                continue
            self.noted.add(response.id)
            for block in response.blocks:
                if "text" in block:
                    self.live.append(("replies", block["text"]))
                elif "call" in block:
                    name_without_namespace = block["call"]["name"].rpartition(".")[2]
                    self.live.append(("tool_calls", name_without_namespace))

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
        kept = [r for r in self.responses() if r.outcome == "complete" and r.id not in self.erased]
        session["usage"] = total_usage([response.usage for response in kept])
        return {key: value for key, value in session.items() if key not in self.unchecked}


def find_thread(prompt: str, spawned_by: Thread | None = None, **facts: object) -> Thread:
    """The thread in which the model saw this prompt."""
    thread = Thread(
        thread_of(wait_for_request(prompt)), spawned_by, "subagent" if spawned_by else None
    )
    thread.facts.update(facts)
    thread.note(prompt)
    return thread
