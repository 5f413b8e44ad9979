"""What a correct reader must find: from the script and the model's log, never the transcript."""

import uuid

from lab.claude.directives import Step, parse
from lab.kit.recording import HOME, PROJECT
from lab.kit.values import Json, read_lines, write_json

THREADS: list["Thread"] = []
SCRIPT: dict[str, str] = {}


def script(key: str, directives: str) -> None:
    SCRIPT[key] = directives
    write_json(HOME / "lab/script.json", SCRIPT)


def calls() -> list[Json]:
    """Each conversation request, merged with its response once that has ended."""
    merged: dict[int, Json] = {}
    for entry in read_lines(HOME / "lab/model.log"):
        merged.setdefault(entry["n"], {}).update(entry)
    return [call for call in merged.values() if call["kind"] == "turn"]


def heard(text: str) -> list[Json]:
    return [call for call in calls() if any(text in part for part in call["input"])]


def said(text: str) -> bool:
    return any(
        text in block.get("text", "") for call in calls() for block in call.get("blocks", [])
    )


def usage(session: str, agent: str | None) -> Json:
    # A response that was dropped before its first block leaves no record.
    used = [
        call["usage"]
        for call in calls()
        if call.get("blocks") and (call["session"], call["agent"]) == (session, agent)
    ]
    return {
        "input": sum(u["input_tokens"] for u in used),
        "output": sum(u["output_tokens"] for u in used),
        "cache_read": sum(u["cache_read_input_tokens"] for u in used),
        "cache_write_5m": sum(u["cache_creation"]["ephemeral_5m_input_tokens"] for u in used),
        "cache_write_1h": sum(u["cache_creation"]["ephemeral_1h_input_tokens"] for u in used),
    }


class Thread:
    def __init__(self, parent: "Thread | None" = None, relation: str | None = None) -> None:
        self.id, self.parent, self.relation = str(uuid.uuid4()), parent, relation
        self.facts: Json = {"tool_errors": 0}
        self.unchecked: list[str] = []
        self.turns: list[tuple[str, list[Step]]] = []
        THREADS.append(self)

    def turn(self, prompt: str, directives: str, stored: str | None = None) -> str:
        """Script a turn. `stored` is the part that will survive, if not all of it."""
        script(prompt, directives)
        self.turns.append(
            (prompt, [step for response in parse(stored or directives) for step in response])
        )
        return prompt

    def unprompted(self, trigger: str, reply: str) -> None:
        """Script a turn that nobody typed: the CLI sends a text that holds `trigger`."""
        script(trigger, f"[[say {reply}]]")
        self.turns.append(("", [("say", reply)]))

    def child(self, task: str, directives: str) -> "Thread":
        child = Thread(self, "subagent")
        child.turn(task, directives)
        return child

    def fork(self) -> "Thread":
        fork = Thread(self, "fork")
        fork.turns = list(self.turns)
        return fork

    def rewind(self, count: int) -> None:
        for prompt, steps in self.turns[-count:]:
            self.facts.setdefault("abandoned", []).extend(
                [prompt, *(arg for verb, arg in steps if verb == "say")]
            )
        del self.turns[-count:]

    def expected(self) -> Json:
        session, agent = self.id, None
        if self.relation == "subagent":
            first = next(call for call in heard(self.turns[0][0]) if call["agent"])
            session, agent = first["session"], first["agent"]
        steps = [step for _, turn in self.turns for step in turn]
        truth = {
            "native_id": f"{session}/agent-{agent}" if agent else session,
            "parent_native_id": self.parent.id if self.parent else None,
            "relation": self.relation,
            "cwd": PROJECT,
            "prompts": [prompt for prompt, _ in self.turns if prompt],
            "replies": [arg for verb, arg in steps if verb == "say"],
            "tool_calls": [arg[0] for verb, arg in steps if verb == "tool"],
            "usage": usage(session, agent),
            **self.facts,
        }
        return {key: value for key, value in truth.items() if key not in self.unchecked}
