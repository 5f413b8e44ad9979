"""The conversations recorded from the pinned Codex. A docstring becomes the case's `about`."""

import json
import os
import time

from lab.codex.app_server import AppServer
from lab.codex.drive import start
from lab.codex.trim import trim
from lab.codex.truth import found, script
from lab.codex.turns import ASIDE, EDIT, FIRST, PATCH, SECOND, SHELL, SHELL_OUTPUT, TASK, THIRD
from lab.kit.recording import HOME
from lab.kit.samples import pixel_png
from lab.kit.terminal import Terminal
from lab.kit.waiting import wait


def plain() -> None:
    """Three turns typed in the TUI, with reasoning, non-ASCII text and a title that Codex
    generated."""
    tui, thread = Terminal("codex"), None
    tui.see("GPT-6.3-Astra")
    for prompt, reply in [
        (FIRST[0], "A single price constant."),
        ("Combien coûte un radis 🌱?", "Dix centimes, 十."),
        (THIRD[0], "Add postage after the subtotal."),
    ]:
        tui.submit(script(prompt, "{{think Considering it.}}{{say " + reply + "}}"))
        tui.see(reply)
        time.sleep(1)  # The turn ends just after its text shows.
        if thread:
            thread.note(prompt)
        else:
            thread = found(prompt, title="Scripted title")
    tui.see("Scripted title")
    tui.submit("/quit")
    tui.wait_for_exit()


def tools() -> None:
    """Direct tools: a shell command that works, one that fails, a plan and a patch."""
    thread = start(model="gpt-5.5", config={"tools.update_plan.enabled": True})
    thread.turn(*SHELL)
    thread.turn(*EDIT)
    thread.facts.update(
        tool_errors=1, tool_output_contains=[*SHELL_OUTPUT, "Plan updated", "M cart.py"]
    )


def code_mode() -> None:
    """Each call is `exec`; inside them a command works, one fails, a patch applies and a script
    throws."""
    thread = start()
    thread.turn(*SHELL)
    thread.turn(
        EDIT[0],
        "{{custom exec text(await tools.apply_patch(" + json.dumps(PATCH) + "))}}"
        "{{custom exec throw new Error('wilted ' + 'script')}}{{say It is 14 now.}}",
    )
    thread.facts.update(tool_errors=2, tool_output_contains=[*SHELL_OUTPUT, "wilted script"])


def fork() -> None:
    """A fork whose file holds only its own turn and points at the parent's (history_base); both
    go on."""
    parent = start()
    parent.turn(*FIRST)
    parent.turn(*SECOND)
    parent.fork().turn(*ASIDE)
    parent.turn(*THIRD)


def revert() -> None:
    """The second turn is taken back: one session, two files with the same id."""
    thread = start()
    thread.turn(*FIRST)
    thread.turn(*SECOND)
    thread.revert()
    thread.turn(*THIRD)


def spawn(name: str, task: str, fork_turns: str) -> str:
    arguments = json.dumps({"task_name": name, "message": task, "fork_turns": fork_turns})
    return (
        "{{call collaboration.spawn_agent " + arguments + "}}{{call collaboration.wait_agent {}}}"
    )


def subagent() -> None:
    """Two subagents: one starts with a copy of the parent's history, one with none and an
    encrypted task."""
    parent = start()
    parent.turn(*FIRST)
    task = script(*TASK)
    opaque = script("gAAAAABunreadable0scripted0task", "{{hang 1}}{{say No keys are checked in.}}")
    parent.turn(
        "Send an agent to measure it.",
        spawn("measurer", task, "all") + "{{say The agent measured it.}}",
    )
    parent.turn(
        "Send another to look for keys.",
        spawn("scanner", opaque, "none") + "{{say The scan is clean.}}",
    )
    found(task, parent, tool_errors=0, tool_output_contains=["1 cart.py"])
    found(opaque, parent).unchecked.append("prompts")


def review() -> None:
    """A code review runs in a child thread whose `source.subagent` is a plain string."""
    parent = start()
    parent.turn(*FIRST)
    task = script("Review the rounding.", "{{say Nothing to report.}}")
    parent.server.run_turn(
        "review/start", parent.id, target={"type": "custom", "instructions": task}
    )
    parent.unchecked += ["prompts", "replies"]  # Codex adds its own account of the review.
    found(task, parent)


def compaction() -> None:
    """A manual compaction, then automatic ones inside turns: summaries are no replies, but their
    tokens count."""
    thread = start(config={"model_auto_compact_token_limit": 1400})
    thread.turn(*FIRST)
    thread.compact()
    thread.turn(*SECOND)
    thread.turn(*THIRD)


def interrupted() -> None:
    """One turn interrupted while the model streams, one refused by the model's server, then a
    normal one."""
    thread = start()
    thread.turn(*FIRST)
    thread.interrupted(
        "Draft the yearly summary.",
        "{{say Beginning the draft.}}{{slow 60 These words never all arrive.}}",
    )
    thread.turn("Have another go at the draft.", "{{fail 400}}")
    thread.turn(*SECOND)


def other_input() -> None:
    """A prompt with an image, a `!` shell command (no prompt), and a question the model asks
    without waiting."""
    thread, image = start(), HOME / "leaf.png"
    image.write_bytes(pixel_png())
    thread.turn(
        "What does this image show?",
        "{{say One green pixel.}}",
        {"type": "localImage", "path": str(image)},
    )
    thread.server.run_turn("thread/shellCommand", thread.id, command="echo run from the prompt")
    thread.turn(
        "Choose a ribbon.",
        '{{call request_user_input_async {"questions": [{"title": "Silk or jute?"}]}}}'
        "{{say Jute unless you object.}}",
    )
    thread.unchecked += ["tool_calls", "replies"]  # Readers may show the question as either.


def compress() -> None:
    """Have Codex compress every rollout. They are trimmed first, so the stream is Codex's own."""
    rollouts = list(HOME.glob(".codex/*sessions/**/*.jsonl"))
    month_ago = time.time() - 30 * 86400
    for path in rollouts:
        path.write_bytes(trim(path))
        os.utime(path, (month_ago, month_ago))
    server = AppServer()
    server.call("rollout/compress")
    wait("compression", lambda: not any(path.exists() for path in rollouts))
    server.close()


def archived() -> None:
    """One thread archived and one not, both compressed to .jsonl.zst; a third is archived and
    plain."""
    shelved = start()
    shelved.turn(*FIRST)
    start(shelved.server).turn(*SECOND)
    shelved.call("thread/archive")
    shelved.server.close()
    compress()
    recent = start()
    recent.turn(*THIRD)
    recent.call("thread/archive")


def renamed() -> None:
    """Named twice, and the last name wins; a second thread has no name."""
    thread = start()
    thread.turn(*FIRST)
    thread.name("About the cart")
    thread.turn(*SECOND)
    thread.name("Gift notes")
    start(thread.server).turn(*THIRD)


CASES = [
    plain,
    tools,
    code_mode,
    fork,
    revert,
    subagent,
    review,
    compaction,
    interrupted,
    other_input,
    archived,
    renamed,
]
