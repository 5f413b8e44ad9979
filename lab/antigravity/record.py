"""Composes the Antigravity fixtures. A docstring becomes the case's `about`."""

from pathlib import Path

from lab.antigravity.conversation import Conversation
from lab.antigravity.files import generated, write_claim, write_history, write_logs, write_summary
from lab.kit.composing import compose
from lab.kit.recording import HOME, PROJECT
from lab.kit.values import Json, compact


def read(name: str) -> tuple[str, Json]:
    return "read_file", {"Path": f"{PROJECT}/{name}"}


def plain(home: Path) -> list[Json]:
    """The full log, the short log and their chunks are one session; title and cwd come from the
    summaries."""
    c = Conversation("plain", "Sowing Depths")
    c.prompt("How deep do peas go?")
    c.respond("About 4 cm.", thinking="Twice the seed's width.")
    c.prompt("And mâche?\nKeep it short.")
    c.respond("Barely covered.")
    write_logs(home, c, chunks=True)
    write_summary(home, c)
    write_history(home, c)
    return [c.expected()]


def tools(home: Path) -> list[Json]:
    """Results paired by step number: parallel calls, a result logged before its call, a failure,
    a background task, output that only the full log holds, and a prompt that a hook injected."""
    c = Conversation("tools", "Restart The Sprinkler")
    c.prompt("Why did the sprinkler stop?")
    c.respond("Reading its log and settings.", read("valve.log"), read("valve.toml"))
    noise = "valve is idle\n" * 200
    c.result(f"{noise}pressure lost at dawn\n{noise}")
    c.steps[-2:] = reversed(c.steps[-2:])
    c.result("valve.toml does not exist", "ERROR")
    c.respond("", ("run_command", {"CommandLine": "./valve prime", "WaitMsBeforeAsync": 500}))
    job = f"{c.id}/task-{c.index}"
    c.result(f"Tool is running as a background task with task id: {job}", "RUNNING")
    c.prompt("Report the pressure too.", source="SYSTEM_SDK")
    c.respond("The pump is priming.")
    c.message(job, f'Task id "{job}" finished with result:\npressure is 3 bar')
    c.respond("It runs again, at 3 bar.")
    write_logs(home, c)
    write_summary(home, c)
    return [c.expected(tool_output_contains=["pressure lost at dawn", "does not exist"])]


def tools_typed(home: Path) -> list[Json]:
    """The older form, in the short log alone: results typed by tool, no token counts, a result that
    was never logged, an invalid call, and the cwd only in history.jsonl."""
    c = Conversation("typed", metered=False)
    c.prompt("What does this folder hold?")
    c.step("SYSTEM", "CONVERSATION_HISTORY")
    c.respond(
        "",
        ("list_dir", {"DirectoryPath": PROJECT}),
        ("grep_search", {"Query": "dill"}),
        ("view_file", {"AbsolutePath": f"{PROJECT}/herbs.txt"}),
    )
    c.result('{"name":"herbs.txt"}', kind="LIST_DIRECTORY")
    c.index += 1
    c.result("1: lovage and chervil", kind="VIEW_FILE")
    c.step("SYSTEM", "CHECKPOINT", content="{{ CHECKPOINT 0 }}\nThe folder was listed.")
    c.respond("One list of herbs.")
    c.prompt("How many words are in it?")
    c.step("SYSTEM", "EPHEMERAL_MESSAGE", content="Answer briefly.")
    c.respond("", ("view_file", {"AbsolutePath": "herbs.txt"}))
    c.invalid_call("the path is not absolute")
    c.respond("", ("run_command", {"CommandLine": "wc -w herbs.txt", "Cwd": PROJECT}))
    c.result("3 herbs.txt", kind="RUN_COMMAND")
    c.respond("Three words.")
    write_logs(home, c, full=False)
    write_history(home, c)
    return [c.expected(tool_output_contains=["lovage and chervil", "3 herbs.txt"])]


def unknown_step(home: Path) -> list[Json]:
    """Two unknown step types, an unknown key on a known step, and a model error that is no tool
    error."""
    c = Conversation("unknown", "Harvest Estimate")
    c.prompt("Estimate the bean harvest.")
    c.step("SYSTEM", "ERROR_MESSAGE", error="RESOURCE_EXHAUSTED (code 429)")
    c.step("MODEL", "ALMANAC_LOOKUP", content="a wet June", page=12)
    c.respond("About 9 kg.", certainty={"level": 2})
    c.step("SENSOR", "SOIL_READING", status="QUEUED", content={"moist": True})
    c.prompt("And the peas?")
    c.respond("About 5 kg.")
    write_logs(home, c)
    write_summary(home, c)
    return [c.expected()]


def rewind(home: Path) -> list[Json]:
    """A prompt that reuses a step number replaces the thread from there; the undone turn's tokens
    count."""
    c = Conversation("rewind", "Plant The Border")
    c.prompt("Suggest a border plant.")
    c.respond("Lavender.")
    second = c.index
    c.prompt("Order fifty of them.")
    c.respond("Fifty are ordered.")
    c.rewind(second)
    c.prompt("Order a dozen to try.")
    c.respond("A dozen are ordered.")
    write_logs(home, c)
    write_summary(home, c)
    return [c.expected()]


def subagent(home: Path) -> list[Json]:
    """A child named by its parent's subagents/ file and by its summary row. Its opening
    SYSTEM_MESSAGE is its task."""
    parent = Conversation("parent", "Expired Lots")
    child = Conversation("child")
    task = "Look for expired lots in lots.csv."
    parent.prompt("Has any seed expired?")
    parent.respond("", ("invoke_subagent", {"Subagents": [{"Role": "Scout", "Prompt": task}]}))
    write_claim(home, parent, child, parent.index)
    log = generated(HOME, child) / "logs/transcript.jsonl"
    parent.result(compact({"conversationId": child.id, "logAbsoluteUri": log.as_uri()}))
    child.message(parent.id, task)
    child.respond("", read("lots.csv"))
    child.result("1: parsnip,expired")
    child.respond("The parsnip lot has expired.")
    parent.message(child.id, "The parsnip lot has expired.")
    parent.respond("Only the parsnips.")
    for conversation, owner in (parent, None), (child, parent):
        write_logs(home, conversation)
        write_summary(home, conversation, owner)
    return [parent.expected(), child.expected(parent, tool_output_contains=["parsnip,expired"])]


if __name__ == "__main__":
    compose("antigravity", [plain, tools, tools_typed, unknown_step, rewind, subagent])
