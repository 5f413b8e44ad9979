"""What a correct reader must find: from the script and the model's log, never the transcript."""

import uuid

from lab.kit.model import (
    Step,
    exchanges,
    requests_for,
    say,
    script,
    texts_in,
    tools_in,
    total_usage,
    wait_for_request,
)
from lab.kit.recording import PROJECT
from lab.kit.values import Json

SESSION_HEADER = "x-claude-code-session-id"
AGENT_HEADER = "x-claude-code-agent-id"
THREADS: list["Thread"] = []


def session_of(prompt: str) -> str:
    return wait_for_request(prompt).headers[SESSION_HEADER]


def said(text: str) -> bool:
    return any({"text": text} in exchange.blocks for exchange in exchanges())


def usage(session: str, agent: str | None) -> Json:
    usages = []
    for exchange in exchanges():
        is_ours = (
            exchange.headers.get(SESSION_HEADER) == session
            and exchange.headers.get(AGENT_HEADER) == agent
        )
        # A response that ended before its first block leaves no record.
        if exchange.kind != "turn" or not is_ours or not exchange.blocks:
            continue
        if exchange.outcome == "complete":
            usages.append(exchange.usage)
        else:  # A stream reports one output token until its last event.
            usages.append(exchange.usage | {"output": 1})
    return total_usage(usages)


class Thread:
    def __init__(self, parent: "Thread | None" = None, relation: str | None = None) -> None:
        self.id = str(uuid.uuid4())
        self.parent = parent
        self.relation = relation
        self.facts: Json = {"tool_errors": 0}
        self.unchecked: list[str] = []
        self.turns: list[tuple[str, list[Step]]] = []
        THREADS.append(self)

    def turn(self, prompt: str, *steps: Step, stored: list[Step] | None = None) -> str:
        """Script a turn. For one that gets interrupted, `stored` is the steps sent by then."""
        self.turns.append((prompt, list(stored or steps)))
        return script(prompt, *steps)

    def unprompted(self, trigger: str, reply: str) -> None:
        """Script a turn that nobody typed: the CLI sends a text that holds `trigger`."""
        script(trigger, say(reply))
        self.turns.append(("", [say(reply)]))

    def child(self, task: str, *steps: Step) -> "Thread":
        child = Thread(self, "subagent")
        child.turn(task, *steps)
        return child

    def fork(self) -> "Thread":
        fork = Thread(self, "fork")
        fork.turns = list(self.turns)
        return fork

    def rewind(self, count: int) -> None:
        for prompt, steps in self.turns[-count:]:
            self.facts.setdefault("abandoned", []).extend([prompt, *texts_in(steps)])
        del self.turns[-count:]

    def expected(self) -> Json:
        session = self.id
        agent = None
        if self.relation == "subagent":
            task, _ = self.turns[0]
            first = next(r for r in requests_for(task) if AGENT_HEADER in r.headers)
            session = first.headers[SESSION_HEADER]
            agent = first.headers[AGENT_HEADER]
        steps = [step for _, turn in self.turns for step in turn]
        truth = {
            "native_id": f"{session}/agent-{agent}" if agent else session,
            "parent_native_id": self.parent.id if self.parent else None,
            "relation": self.relation,
            "cwd": PROJECT,
            "prompts": [prompt for prompt, _ in self.turns if prompt],
            "replies": texts_in(steps),
            "tool_calls": tools_in(steps),
            "usage": usage(session, agent),
            **self.facts,
        }
        return {key: value for key, value in truth.items() if key not in self.unchecked}
