"""Records the omp fixtures from the real CLI: pi's cases, and those that only omp has."""

from lab.kit.model import call, say, stall
from lab.kit.recording import HOME
from lab.kit.turns import Turn
from lab.kit.values import read_lines
from lab.pi.cases import CASES, bash
from lab.pi.drive import RpcSession, Session
from lab.pi.recorder import record
from lab.pi.rpc import Rpc


def background_job(program: str) -> None:
    """A background command whose result starts a second turn with no prompt."""
    job = call("bash", {"command": "sleep 3; echo labels-$((6*5))", "async": True})
    RpcSession(Rpc(program)).turn(
        "Print the labels in the background.",
        job,
        say("They are printing."),
        outputs=["bg_1"],
        then=("labels-30", Turn("", [say("Thirty labels are done.")])),
    )


def subagent(program: str) -> None:
    """The task tool runs a child in the background. Its file lies in a folder beside its
    parent's."""
    parent = RpcSession(Rpc(program))
    task = "Tally the basil packets."
    child = Session("", parent, "subagent")
    result = call("yield", {"data": {"answer": "forty packets"}})
    child.expect(
        Turn(
            task,
            [stall(2), bash("echo seen-$((5*8))"), result],
            outputs=["seen-40"],
        )
    )
    child.unchecked.append("prompts")  # omp rewords the task.
    delegate = call("task", {"context": "A seed shop.", "tasks": [{"name": "Tally", "task": task}]})
    parent.turn(
        "Ask a subagent about basil.",
        delegate,
        say("A subagent is counting."),
        then=("forty packets", Turn("", [say("It counted forty.")])),
    )
    # Only the child's own header tells its id.
    (path,) = HOME.glob(".omp/agent/sessions/*/*/Tally.jsonl")
    child.id = next(line["id"] for line in read_lines(path) if line["type"] == "session")


if __name__ == "__main__":
    record("omp", [*CASES, background_job, subagent])
