"""Records the Grok Build fixtures from the real CLI."""

import json
from pathlib import Path

from lab.kit.acp_client import AcpClient
from lab.kit.model import Step, call, fail, parallel, say, stall, think
from lab.kit.recording import HOME, PROJECT
from lab.kit.sessions import Session, record, run
from lab.kit.trimming import shorten, trim_lines
from lab.kit.values import Json

KEPT = [
    f".grok/sessions/*/*/{name}"
    for name in ("updates.jsonl", "summary.json", "chat_history.jsonl", "compaction_checkpoints/*")
]


def shell(command: str) -> Step:
    return call("run_terminal_command", {"command": command, "description": "Run it"})


def other_session(*known: Session) -> str:
    folders = {path.parent.name for path in HOME.glob(".grok/sessions/*/*/summary.json")}
    (found,) = folders - {session.id for session in known}
    return found


def tools() -> list[Session]:
    """Print mode: a command that fails, a read, edits and a subagent, whose tokens the parent's
    turn includes. Then a resume, and a fork."""
    main, helper, fork = Session(), Session(), Session()

    def grok(prompt: str, *options: str) -> str:
        printed = run("grok", "--always-approve", "--output-format=json", *options, "-p", prompt)
        return str(json.loads(printed)["sessionId"])

    task = helper.turn("Tally the fruit.", shell("wc -l prices.txt"), say("There are two."))
    edit = {"file_path": "prices.txt", "old_string": "pear 4", "new_string": "pear 5"}
    main.id = grok(
        main.turn(
            "Put pears up to 5.",
            think("Read the list first."),
            say("Looking at the list."),
            parallel(shell("cat prices.txt"), shell("echo sold out >&2; exit 3")),
            call("read_file", {"target_file": "prices.txt"}),
            call("search_replace", edit),
            call("write", {"file_path": "notes.txt", "content": "Pears are up.\n"}),
            call("grep", {"pattern": "apple"}),
            call("spawn_subagent", {"prompt": task, "description": "Tally", "background": False}),
            say("Pears now cost 5."),
            errors=1,
            outputs=["apple 3", "sold out", "There are two."],
        )
    )
    helper.id = other_session(main)
    helper.is_child_of(main, "subagent")
    grok(main.turn("And the apples?", say("Apples stay at 3.")), "--resume", main.id)
    fork.inherited = list(main.turns)
    fork.id = grok(fork.turn("Try plums.", say("Plums cost 2.")), "-r", main.id, "--fork-session")
    fork.is_child_of(main, "fork")
    return [main, helper, fork]


def acp() -> list[Session]:
    """Over ACP: a rewind, an interrupt, a refused request, a compaction and a rename. The
    compaction's tokens are not stored."""
    agent = AcpClient("grok", "agent", "stdio")
    s = Session(agent.new_session(), {"title": "Seed swap"})
    agent.prompt(s.id, s.turn("Plan the seed swap.", say("Hold it in the barn.")))
    agent.prompt(s.id, s.turn("Draft the flyer.", shell("echo jars"), say("Bring a jar.")))
    agent.call("_x.ai/rewind/execute", sessionId=s.id, targetPromptIndex=1, force=True)
    s.undo()
    agent.prompt_and_cancel(s.id, s.turn("Tell of fennel.", say("It grew wild near"), stall(60)))
    agent.prompt(s.id, s.turn("Tell it in brief.", fail(400)))
    agent.prompt(s.id, "/compact")
    agent.prompt(s.id, s.turn("Which day is it?", say("Saturday.")))
    agent.call("_x.ai/session/rename", sessionId=s.id, title="Seed swap", cwd=PROJECT)
    agent.close()
    return [s]


def cut_vendor_text(item: Json) -> Json:
    is_vendors = item.get("type") in ("system", "user")
    return dict(shorten(item)) if is_vendors and "Scripted summary" not in str(item) else item


def trim(path: Path) -> bytes:
    if path.name == "chat_history.jsonl":
        return trim_lines(path.read_bytes(), cut_vendor_text)
    if path.parent.name == "compaction_checkpoints":
        checkpoint = json.loads(path.read_bytes())
        history = [cut_vendor_text(item) for item in checkpoint["compacted_history"]]
        return json.dumps(shorten(checkpoint) | {"compacted_history": history}, indent=2).encode()
    return path.read_bytes()


if __name__ == "__main__":
    record("grok", [tools, acp], KEPT, trim)
