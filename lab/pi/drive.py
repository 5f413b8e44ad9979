"""A session of pi or of a fork of it, and the truth about it, noted as it is scripted."""

import time
from collections.abc import Sequence

from lab.kit.model import Step, say, script, stall, wait_for_request
from lab.kit.recording import PROJECT
from lab.kit.turns import Turn, completed, thread_truth
from lab.kit.values import Json
from lab.pi.rpc import Rpc

SESSIONS: list["Session"] = []


class Session:
    def __init__(
        self, native_id: str, parent: "Session | None" = None, relation: str | None = None
    ) -> None:
        self.id = native_id
        self.parent = parent
        self.relation = relation
        self.turns: list[Turn] = []
        self.markers: list[str] = []  # Of the turns whose usage belongs to this session.
        self.facts: Json = {}
        self.unchecked: list[str] = []
        SESSIONS.append(self)

    def expect(self, turn: Turn, trigger: str | None = None) -> None:
        """Script a turn. One that nobody types begins when a request holds `trigger`."""
        self.markers.append(script(trigger or turn.prompt, *turn.steps))
        self.turns.append(turn)

    def expected(self) -> Json:
        own = [exchange for exchange in completed() if exchange.marker in self.markers]
        truth = {
            "native_id": self.id,
            "parent_native_id": self.parent.id if self.parent else None,
            "relation": self.relation,
            "cwd": PROJECT,
            **self.facts,
            **thread_truth(self.turns, [], own),
        }
        return {key: value for key, value in truth.items() if key not in self.unchecked}


class RpcSession(Session):
    """The session that a running process has open."""

    def __init__(self, rpc: Rpc, forked_from: Session | None = None) -> None:
        super().__init__(
            rpc.call("get_state")["sessionId"], forked_from, "fork" if forked_from else None
        )
        self.rpc = rpc
        self.turns += forked_from.turns if forked_from else []

    def turn(
        self,
        prompt: str,
        *steps: Step,
        errors: int = 0,
        outputs: Sequence[str] = (),
        then: tuple[str, Turn] | None = None,
    ) -> None:
        """`then` is a trigger and the turn that background work starts with it."""
        self.expect(Turn(prompt, steps, errors, outputs))
        if then:
            trigger, later_turn = then
            self.expect(later_turn, trigger)
        since = len(self.rpc.seen)
        self.rpc.call("prompt", message=prompt)
        self.rpc.until("agent_end", since)

    def aborted(self, prompt: str, text: str) -> None:
        self.expect(Turn(prompt, [say(text), stall(60)]))
        since = len(self.rpc.seen)
        self.rpc.call("prompt", message=prompt)
        wait_for_request(prompt)
        time.sleep(1)  # Let the text arrive.
        self.rpc.call("abort")
        self.rpc.until("agent_end", since)

    def name(self, title: str) -> None:
        self.rpc.call("set_session_name", name=title)
        self.facts["title"] = title
