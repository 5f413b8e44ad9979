"""Records the Copilot CLI fixtures from the real CLI."""

import shutil
import uuid
from pathlib import Path

from lab.kit.acp_client import AcpClient
from lab.kit.model import Step, call, fail, parallel, say, stall, think, total_usage
from lab.kit.recording import HOME, PROJECT
from lab.kit.sessions import Session, compactions, record, run
from lab.kit.terminal import Terminal
from lab.kit.trimming import shorten, trim_lines
from lab.kit.values import Json, read_lines
from lab.kit.waiting import wait

STATE = HOME / ".copilot/session-state"
BEFORE_REWIND = "before-rewind.jsonl"
KEPT = [
    ".copilot/session-state/*/events.jsonl",
    ".copilot/session-state/*/workspace.yaml",
    BEFORE_REWIND,
]
PRICES = f"{PROJECT}/prices.txt"


def bash(command: str) -> Step:
    return call("bash", {"command": command, "description": "Run it"})


def edit(old: str, new: str) -> Step:
    return call("edit", {"path": PRICES, "old_str": old, "new_str": new})


def wait_for_event(session: Session, kind: str, count: int = 1) -> None:
    events = STATE / session.id / "events.jsonl"
    wait(kind, lambda: sum(event["type"] == kind for event in read_lines(events)) >= count)


def tools() -> list[Session]:
    """Print mode: a read beside a command that fails, edits, and an edit that fails. A second
    process resumes the session and runs a subagent, whose events and tokens are in the same
    file."""
    s, helper = Session(str(uuid.uuid4())), Session()
    prompt = s.turn(
        "Put pears up to 5 🍐\nNote it down.",
        think("Read the list first."),
        say("Looking at the list."),
        parallel(call("view", {"path": PRICES}), bash("echo sold out >&2; exit 3")),
        edit("pear 4", "pear 5"),
        edit("plum 1", "plum 2"),
        call("create", {"path": f"{PROJECT}/notes.txt", "file_text": "Pears are up.\n"}),
        say("Pears now cost 5."),
        errors=2,
        outputs=["apple 3", "sold out"],
    )
    run("copilot", "--allow-all-tools", "--session-id", s.id, "-p", prompt)
    task = helper.turn("Tally the fruit.", bash("wc -l prices.txt"), say("There are two."))
    arguments = {"agent_type": "general-purpose", "name": "tally", "description": "Tally"}
    delegate = call("task", arguments | {"prompt": task})
    prompt = s.turn("How many are listed?", delegate, say("Two."), outputs=["There are two."])
    run("copilot", "--allow-all-tools", f"--resume={s.id}", "-p", prompt)
    s.also_paid = helper.paid()
    return [s]


def terminal() -> list[Session]:
    """The terminal UI: a rewind, which takes a turn and its tokens out of the file, a shell
    command, a compaction, a name and a fork. before-rewind.jsonl is the file while it had that
    turn."""
    s = Session(str(uuid.uuid4()), {"title": "Pear prices"})
    ui = Terminal("copilot", "--allow-all", "--session-id", s.id)
    ui.see("Do you trust")
    ui.keys("Enter")
    ui.see("/ commands")
    ui.submit(s.turn("What do pears cost?", say("They cost 4.")))
    wait_for_event(s, "assistant.turn_end")
    undone = Session()
    ui.submit(undone.turn("Double the apples.", say("Apples now cost 6.")))
    wait_for_event(s, "assistant.turn_end", 2)
    shutil.copy(STATE / s.id / "events.jsonl", HOME / BEFORE_REWIND)
    s.facts["undone_usage"] = total_usage([exchange.usage for exchange in undone.paid()])
    ui.submit("/rewind")
    for text in ("Rewind to a previous point", "Conversation only"):
        ui.see(text)
        ui.keys("Enter")
    ui.see("Rewound the conversation")
    ui.keys("C-u")  # The undone prompt is back in the input box.
    ui.submit(s.turn("Leave the apples.", say("Apples stay at 3.")))
    wait_for_event(s, "assistant.turn_end", 2)
    ui.keys("!")
    ui.submit("echo ripe")
    wait_for_event(s, "tool.execution_complete")
    ui.keys("Escape")
    ui.submit("/compact")
    wait_for_event(s, "session.compaction_complete")
    s.also_paid = compactions()
    ui.submit("/rename Pear prices")
    ui.see("Session renamed")
    ui.submit("/fork")
    ui.see("Forked from")
    (copy,) = (path.parent.name for path in STATE.glob("*/events.jsonl") if s.id not in path.parts)
    fork = Session(copy, inherited=list(s.turns))
    fork.is_child_of(s, "fork")
    ui.submit(fork.turn("And the plums?", say("There are none.")))
    wait_for_event(fork, "assistant.turn_end", 3)
    return [s, fork]


def acp() -> list[Session]:
    """Over ACP: an approved command, an interrupt, whose half-said reply is not stored, a refused
    request, and a turn in a second process."""
    agent = AcpClient("copilot", "--acp")
    s = Session(agent.new_session())
    steps = bash("python3 -c 'print(6 * 7)'"), say("It is 42.")
    agent.prompt(s.id, s.turn("Work out the total.", *steps, outputs=["42"]))
    agent.prompt_and_cancel(s.id, s.turn("Tell of fennel.", say("It grew wild near"), stall(60)))
    s.turns[-1].steps = []
    agent.prompt(s.id, s.turn("Tell it in brief.", fail(400)))
    agent.close()
    agent = AcpClient("copilot", "--acp")
    agent.load(s.id)
    agent.prompt(s.id, s.turn("Only name the place.", say("Marathon.")))
    agent.close()
    return [s]


def v1_0_40_totals() -> list[Session]:
    """A release that has no record for each request, but totals at each exit. It is resumed."""
    s = Session()
    steps = bash("echo sold out >&2; exit 3"), edit("pear 4", "pear 5"), say("They cost 5.")
    run("copilot", "--allow-all-tools", "-p", s.turn("Put pears up.", *steps, errors=1))
    (s.id,) = (path.parent.name for path in STATE.glob("*/events.jsonl"))
    run("copilot", f"--resume={s.id}", "-p", s.turn("And apples?", say("They cost 3.")))
    return [s]


RELEASES = {"v1-0-40-totals": ("@github/copilot", "1.0.40")}


def cut_vendor_text(event: Json) -> Json:
    is_vendors = event["type"] == "system.message" or event["type"].startswith("model.")
    return dict(shorten(event, items=1)) if is_vendors else event


def trim(path: Path) -> bytes:
    data = path.read_bytes()
    return trim_lines(data, cut_vendor_text) if path.suffix == ".jsonl" else data


if __name__ == "__main__":
    record("copilot", [tools, terminal, acp, v1_0_40_totals], KEPT, trim, RELEASES)
