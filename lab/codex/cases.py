"""The conversations recorded from the pinned Codex. A docstring becomes the case's `about`."""

import json
import os
import time

from lab.codex.app_server import AppServer
from lab.codex.drive import start
from lab.codex.trim import trim
from lab.codex.truth import find_thread
from lab.codex.turns import (
    ASIDE,
    EDIT,
    FIRST,
    INSPECTION_OUTPUT,
    PATCH,
    SECOND,
    THIRD,
    code_mode_shell,
    exec_command,
    inspection,
    subagent_task,
)
from lab.kit.model import Step, call, fail, pace, say, script, stall, think
from lab.kit.recording import HOME
from lab.kit.samples import pixel_png
from lab.kit.terminal import Terminal
from lab.kit.waiting import wait


def plain() -> None:
    """Three turns typed in the TUI, with reasoning, non-ASCII text and a title that Codex
    generated."""
    tui = Terminal("codex")
    thread = None
    tui.see("GPT-6.3-Astra")
    for prompt, reply in [
        (FIRST[0], "A single price constant."),
        ("Combien coûte un radis 🌱?", "Dix centimes, 十."),
        (THIRD[0], "Add postage after the subtotal."),
    ]:
        tui.submit(script(prompt, think("Considering it."), say(reply)))
        tui.see(reply)
        time.sleep(1)  # The turn ends just after its text shows.
        if thread:
            thread.note(prompt)
        else:
            thread = find_thread(prompt, title="Scripted title")
    tui.see("Scripted title")
    tui.submit("/quit")
    tui.wait_for_exit()


def tools() -> None:
    """Direct tools: a shell command that works, one that fails, a plan and a patch."""
    thread = start(model="gpt-5.5", config={"tools.update_plan.enabled": True})
    thread.turn(*inspection(exec_command))
    thread.turn(*EDIT)
    thread.facts.update(
        tool_errors=1, tool_output_contains=[*INSPECTION_OUTPUT, "Plan updated", "M cart.py"]
    )


def code_mode() -> None:
    """Each call is `exec`; inside them a command works, one fails, a patch applies and a script
    throws."""
    thread = start()
    thread.turn(*inspection(code_mode_shell))
    thread.turn(
        EDIT[0],
        call("exec", f"text(await tools.apply_patch({json.dumps(PATCH)}))"),
        call("exec", "throw new Error('wilted ' + 'script')"),
        say("It is 14 now."),
    )
    thread.facts.update(tool_errors=2, tool_output_contains=[*INSPECTION_OUTPUT, "wilted script"])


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


def spawn(name: str, task: str, fork_turns: str, **item_fields: object) -> list[Step]:
    arguments = {"task_name": name, "message": task, "fork_turns": fork_turns}
    return [
        call("collaboration.spawn_agent", arguments, **item_fields),
        call("collaboration.wait_agent", {}),
    ]


def subagent() -> None:
    """Two subagents: one starts with a copy of the parent's history, one with none and an
    encrypted task."""
    parent = start()
    parent.turn(*FIRST)
    task = script(*subagent_task(code_mode_shell))
    opaque = script("gAAAAABunreadable0scripted0task", stall(1), say("No keys are checked in."))
    parent.turn(
        "Send an agent to measure it.",
        # Unless the call lists no encrypted arguments, Codex stores the task as ciphertext.
        *spawn("measurer", task, "all", encrypted_function_args=[]),
        say("The agent measured it."),
    )
    parent.turn(
        "Send another to look for keys.",
        *spawn("scanner", opaque, "none"),
        say("The scan is clean."),
    )
    find_thread(task, parent, tool_errors=0, tool_output_contains=["1 cart.py"])
    find_thread(opaque, parent).unchecked.append("prompts")


def review() -> None:
    """A code review runs in a child thread whose `source.subagent` is a plain string."""
    parent = start()
    parent.turn(*FIRST)
    task = script("Review the rounding.", say("Nothing to report."))
    parent.server.run_turn(
        "review/start", parent.id, target={"type": "custom", "instructions": task}
    )
    parent.unchecked += ["prompts", "replies"]  # Codex adds its own account of the review.
    find_thread(task, parent)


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
        say("Beginning the draft."),
        pace(12),
        say("These words never all arrive."),
    )
    thread.turn("Have another go at the draft.", fail(400))
    thread.turn(*SECOND)


def other_input() -> None:
    """A prompt with an image, a `!` shell command (no prompt), and a question the model asks
    without waiting."""
    thread = start()
    image = HOME / "leaf.png"
    image.write_bytes(pixel_png())
    thread.turn(
        "What does this image show?",
        say("One green pixel."),
        attachments=[{"type": "localImage", "path": str(image)}],
    )
    thread.server.run_turn("thread/shellCommand", thread.id, command="echo run from the prompt")
    thread.turn(
        "Choose a ribbon.",
        call("request_user_input_async", {"questions": [{"title": "Silk or jute?"}]}),
        say("Jute unless you object."),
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
    old = start()
    old.turn(*FIRST)
    start(old.server).turn(*SECOND)
    old.call("thread/archive")
    old.server.close()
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
