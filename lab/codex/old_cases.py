"""The conversations recorded from earlier releases of Codex."""

from lab.codex.drive import ServerThread, codex, start, version
from lab.codex.truth import THREADS, find_thread
from lab.codex.turns import (
    ASIDE,
    EDIT,
    FIRST,
    INSPECTION_OUTPUT,
    SECOND,
    THIRD,
    early_shell,
    exec_command,
    inspection,
    subagent_task,
)
from lab.kit.model import call, say, script, wait_for_request
from lab.kit.recording import HOME, write_truth


def legacy_history() -> ServerThread:
    parent = start()
    parent.turn(*FIRST)
    parent.fork(copied=True).turn(*ASIDE)
    parent.turn(*SECOND)
    parent.roll_back()
    parent.turn(*inspection(exec_command))
    parent.compact()
    parent.turn(*THIRD)
    parent.facts.update(tool_errors=1, tool_output_contains=INSPECTION_OUTPUT)
    return parent


def v0_130_fork_rollback() -> None:
    """Legacy history: a rollback marker, a compaction, and a fork that replays its parent, token
    counts included."""
    legacy_history()


def migrated() -> None:
    """Legacy history from 0.130.0 (before/), then rewritten by `codex migrate-rollouts --apply`
    (home/). The rewrite deletes the rolled-back turn with its token count, so neither is
    expected."""
    parent = legacy_history()
    about = "Legacy history with a fork, a rollback and a compaction, before its migration."
    write_truth(HOME / "before", "codex", version(), about, [t.expected() for t in THREADS])
    del parent.facts["abandoned"]
    parent.erased.add(wait_for_request(SECOND[0]).id)


def v0_130_subagent() -> None:
    """The earlier subagent tools, whose task is a user message; also a plan, a patch and an
    interrupt."""
    parent = start()
    task = script(*subagent_task(exec_command))
    parent.turn(
        "Send an agent to measure it.",
        call("spawn_agent", {"message": task}),
        call("wait_agent", {"targets": ["$result.agent_id"]}),
        say("The agent measured it."),
    )
    parent.interrupted("Draft the yearly summary.", exec_command("sleep 60"))
    parent.turn(*EDIT)
    parent.facts.update(tool_output_contains=["It has one line.", "M cart.py"])
    find_thread(task, parent, tool_errors=0, tool_output_contains=["1 cart.py"])


def v0_47_resume() -> None:
    """Early envelopes: no turn markers, repeated token counts, and totals that restart after a
    resume."""
    prompt = script(*inspection(early_shell))
    codex("exec", prompt)
    thread = find_thread(prompt, tool_errors=1, tool_output_contains=INSPECTION_OUTPUT)
    codex("exec", "resume", thread.id, script(*SECOND))
    thread.note(SECOND[0])


def v0_20_bare() -> None:
    """No envelopes: a header line, then bare items without timestamps, working folder or usage."""
    prompt = script(*inspection(early_shell))
    codex("exec", prompt)
    thread = find_thread(prompt, tool_errors=1, tool_output_contains=["PRICE = 10"])
    thread.unchecked += ["cwd", "usage"]


# Each case with the release to run, and a model that the release knows.
CASES = {
    v0_130_fork_rollback: ("0.130.0", "gpt-5.5"),
    v0_130_subagent: ("0.130.0", "gpt-5.5"),
    v0_47_resume: ("0.47.0", "gpt-5"),
    v0_20_bare: ("0.20.0", "gpt-5"),
    migrated: ("0.130.0", "gpt-5.5"),
}
