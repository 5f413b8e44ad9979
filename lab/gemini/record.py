"""Records the Gemini CLI fixtures from the real CLI."""

import json
import uuid
from pathlib import Path

from lab.kit.acp_client import AcpClient
from lab.kit.model import Step, call, fail, parallel, say, stall, think
from lab.kit.recording import HOME, PROJECT
from lab.kit.sessions import Session, record, run
from lab.kit.terminal import Terminal
from lab.kit.trimming import shorten, trim_lines
from lab.kit.values import Json

KEPT = [".gemini/tmp/*/chats/**/*", ".gemini/tmp/*/.project_root"]
PRICES = f"{PROJECT}/prices.txt"


def shell(command: str) -> Step:
    return call("run_shell_command", {"command": command})


def replace(old: str, new: str) -> Step:
    arguments = {"file_path": PRICES, "instruction": "Reprice", "old_string": old}
    return call("replace", arguments | {"new_string": new})


def tools() -> list[Session]:
    """Print mode: a read beside a command that fails, edits, and an edit that fails. A second
    process resumes the session and runs a subagent."""
    s, helper = Session(str(uuid.uuid4())), Session()
    prompt = s.turn(
        "Put pears up to 5 🍐\nNote it down.",
        think("**Pricing** Read the list first."),
        say("Looking at the list."),
        parallel(call("read_file", {"file_path": PRICES}), shell("echo sold out >&2; exit 3")),
        replace("pear 4", "pear 5"),
        replace("plum 1", "plum 2"),
        call("write_file", {"file_path": f"{PROJECT}/notes.txt", "content": "Pears are up.\n"}),
        say("Pears now cost 5."),
        errors=2,
        outputs=["apple 3", "sold out"],
    )
    run("gemini", "--yolo", "--session-id", s.id, "-p", prompt)
    finish = call("complete_task", {"result": {"response": "There are two."}})
    task = helper.turn("Tally the fruit.", shell("wc -l prices.txt"), finish)
    delegate = call("invoke_agent", {"agent_name": "generalist", "prompt": task})
    prompt = s.turn("How many are listed?", delegate, say("Two."), outputs=["There are two."])
    run("gemini", "--yolo", "--resume", s.id, "-p", prompt)
    (file,) = HOME.glob(f".gemini/tmp/*/chats/{s.id}/*.jsonl")
    helper.id = file.stem
    helper.is_child_of(s, "subagent")
    return [s, helper]


def terminal() -> list[Session]:
    """The terminal UI: an attached file, a rewind, a shell command, and a compaction, which writes
    the turns that it keeps again. A second rewind then undoes one of those. The compaction's own
    tokens are not stored."""
    s = Session(str(uuid.uuid4()))
    ui = Terminal("gemini", "--yolo", "--session-id", s.id)

    def submit(text: str) -> None:
        """An Enter that is read together with the text only adds a line."""
        ui.keys(text)
        ui.see(f" {text}")
        ui.keys("Space", "Enter")

    def turn(prompt: str, *steps: Step) -> None:
        submit(s.turn(prompt, *steps))
        ui.see(steps[-1]["say"])

    def rewind() -> None:
        submit("/rewind")
        ui.see("Stay at current position")
        ui.keys("Up", "Enter")
        ui.see("Rewind conversation")
        ui.keys("Enter")
        ui.see(f"* {s.turns[-1].prompt}")  # The undone prompt is back in the input box.
        ui.keys("C-u")
        s.undo()

    ui.see("Type your message")
    turn("Read @prices.txt to me.", say("Apples cost 3, and pears 4."))
    turn("Double the apples.", say("Apples now cost 6."))
    rewind()
    ui.keys("!")
    submit("echo ripe$((1 + 1))")
    ui.see("ripe2")
    ui.keys("Escape")
    turn("Count the lines.", shell("wc -l prices.txt"), say("There are two."))
    turn("Halve the pears.", say("Pears now cost 2."))
    submit("/compress")
    ui.see("Chat history compressed")
    rewind()
    turn("Leave them all.", say("Nothing changes."))
    return [s]


def acp() -> list[Session]:
    """Over ACP: an approved command, then an interrupt and a refused request, which the CLI takes
    back, and a turn in a second process."""
    agent = AcpClient("gemini", "--acp")
    s = Session(agent.new_session())
    steps = shell("python3 -c 'print(6 * 7)'"), say("It is 42.")
    agent.prompt(s.id, s.turn("Work out the total.", *steps, outputs=["42"]))
    agent.prompt_and_cancel(s.id, s.turn("Tell of fennel.", say("It grew wild near"), stall(60)))
    s.turns[-1].steps = []  # The half-said reply is not stored.
    s.undo()
    agent.prompt(s.id, s.turn("Tell it in brief.", fail(400)))
    s.undo()
    agent.close()
    agent = AcpClient("gemini", "--acp")
    agent.load(s.id)
    agent.prompt(s.id, s.turn("Only name the place.", say("Marathon.")))
    agent.close()
    return [s]


def resumed_twice() -> list[Session]:
    s = Session()
    steps = say("Looking."), shell("echo sold out >&2; exit 3"), replace("pear 4", "pear 5")
    prompt = s.turn("Put pears up.", think("Check."), *steps, say("They cost 5."), errors=1)
    s.id = json.loads(run("gemini", "--yolo", "-o", "json", "-p", prompt))["session_id"]
    for prompt, reply in (("And apples?", "They cost 3."), ("And plums?", "There are none.")):
        run("gemini", "--resume", s.id, "-p", s.turn(prompt, say(reply)))
    return [s]


def v0_36_json() -> list[Session]:
    """The older form, one JSON document: a command that fails, an edit, and two resumes."""
    return resumed_twice()


def v0_61_snapshots() -> list[Session]:
    """A log that has the whole history again at each resume."""
    return resumed_twice()


RELEASES = {
    "v0-36-json": ("@google/gemini-cli", "0.36.0"),
    "v0-61-snapshots": ("@google/gemini-cli", "0.61.0"),
}


def cut_vendor_text(line: Json) -> Json:
    if messages := line.get("$set", {}).get("messages"):
        return {"$set": line["$set"] | {"messages": [cut_vendor_text(one) for one in messages]}}
    is_context = line.get("type") == "user" and "<session_context>" in str(line["content"])
    return dict(shorten(line)) if is_context else line


def trim(path: Path) -> bytes:
    data = path.read_bytes()
    return trim_lines(data, cut_vendor_text) if path.suffix == ".jsonl" else data


if __name__ == "__main__":
    record("gemini", [tools, terminal, acp, v0_36_json, v0_61_snapshots], KEPT, trim, RELEASES)
