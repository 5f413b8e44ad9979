"""The conversations recorded from earlier releases of Codex."""

from lab.codex.drive import Served, codex, start, version
from lab.codex.truth import THREADS, asked, found, script
from lab.codex.turns import ASIDE, EDIT, FIRST, SECOND, SHELL, SHELL_OUTPUT, TASK, THIRD
from lab.kit.recording import HOME, write_truth


def legacy_history() -> Served:
    parent = start()
    parent.turn(*FIRST)
    parent.fork(copied=True).turn(*ASIDE)
    parent.turn(*SECOND)
    parent.roll_back()
    parent.turn(*SHELL)
    parent.compact()
    parent.turn(*THIRD)
    parent.facts.update(tool_errors=1, tool_output_contains=SHELL_OUTPUT)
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
    parent.erased.add(asked(SECOND[0])["n"])


def v0_130_subagent() -> None:
    """The earlier subagent tools, whose task is a user message; also a plan, a patch and an
    interrupt."""
    parent, task = start(), script(*TASK)
    parent.turn(
        "Send an agent to measure it.",
        '{{call spawn_agent {"message": "' + task + '"}}}'
        '{{call wait_agent {"targets": ["$AGENT"]}}}{{say The agent measured it.}}',
    )
    parent.interrupted("Draft the yearly summary.", "{{sh sleep 60}}")
    parent.turn(*EDIT)
    parent.facts.update(tool_output_contains=["It has one line.", "M cart.py"])
    found(task, parent, tool_errors=0, tool_output_contains=["1 cart.py"])


def v0_47_resume() -> None:
    """Early envelopes: no turn markers, repeated token counts, and totals that restart after a
    resume."""
    codex("exec", script(*SHELL))
    thread = found(SHELL[0], tool_errors=1, tool_output_contains=SHELL_OUTPUT)
    codex("exec", "resume", thread.id, script(*SECOND))
    thread.note(SECOND[0])


def v0_20_bare() -> None:
    """No envelopes: a header line, then bare items without timestamps, working folder or usage."""
    codex("exec", script(*SHELL))
    found(SHELL[0], tool_errors=1, tool_output_contains=["PRICE = 10"]).unchecked += [
        "cwd",
        "usage",
    ]


# Each case with the release to run, and a model that the release knows.
CASES = {
    v0_130_fork_rollback: ("0.130.0", "gpt-5.5"),
    v0_130_subagent: ("0.130.0", "gpt-5.5"),
    v0_47_resume: ("0.47.0", "gpt-5"),
    v0_20_bare: ("0.20.0", "gpt-5"),
    migrated: ("0.130.0", "gpt-5.5"),
}
