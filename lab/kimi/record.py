"""Records the Kimi Code fixtures from the real CLI."""

from pathlib import Path

from lab.kit.acp_client import AcpClient
from lab.kit.model import Step, call, fail, parallel, say, stall, think
from lab.kit.recording import HOME
from lab.kit.sessions import Session, compactions, record, run
from lab.kit.terminal import Terminal
from lab.kit.trimming import shorten, trim_lines
from lab.kit.values import Json
from lab.kit.waiting import wait

KEPT = [".kimi-code/sessions/*/*/state.json", ".kimi-code/sessions/*/*/agents/*/wire.jsonl"]


def bash(command: str) -> Step:
    return call("Bash", {"command": command})


def wire(session: Session) -> str:
    (path,) = HOME.glob(f".kimi-code/sessions/*/{session.id}/agents/main/wire.jsonl")
    return path.read_text()


def tools() -> list[Session]:
    """Print mode: a command that fails, a read, edits and a subagent. Then the terminal UI resumes
    the session, undoes a turn, runs a shell command and sets a title."""
    main, helper = Session(facts={"title": "Pear prices"}), Session()
    task = helper.turn("Tally the fruit.", bash("wc -l prices.txt"), say("There are two."))
    prompt = main.turn(
        "Put pears up to 5.",
        think("Read the list first."),
        say("Looking at the list."),
        parallel(bash("cat prices.txt"), bash("echo sold out >&2; exit 3")),
        call("Read", {"path": "prices.txt"}),
        call("Edit", {"path": "prices.txt", "old_string": "pear 4", "new_string": "pear 5"}),
        call("Write", {"path": "notes.txt", "content": "Pears are up.\n"}),
        call("Agent", {"prompt": task, "description": "Tally", "subagent_type": "explore"}),
        say("Pears now cost 5."),
        errors=1,
        outputs=["apple 3", "sold out", "There are two."],
    )
    run("kimi", "-p", prompt)
    (state,) = HOME.glob(KEPT[0])
    main.id = state.parent.name
    helper.id = f"{main.id}/agent-0"
    helper.is_child_of(main, "subagent")

    ui = Terminal("kimi", "--session", main.id)
    wait("the UI", lambda: "Trust" in ui.screen() or "Pears now cost 5." in ui.screen())
    if "Trust" in ui.screen():
        ui.keys("Enter")
    ui.see("Pears now cost 5.")
    ui.submit(main.turn("Double the apples.", say("Apples now cost 6.")))
    wait("the turn's end", lambda: wire(main).count('"turn.ended"') == 2)
    ui.submit("/undo 1")
    wait("the undo", lambda: "context.undone" in wire(main))
    main.undo()
    ui.keys("C-u")  # The undone prompt is back in the input box.
    ui.submit(main.turn("Leave the apples.", say("Apples stay at 3.")))
    wait("the turn's end", lambda: wire(main).count('"turn.ended"') == 3)
    ui.submit("/title Pear prices")
    wait("the title", lambda: "Pear prices" in state.read_text())
    ui.keys("!")
    ui.submit("echo ripe")
    wait("the command", lambda: "bash-stdout" in wire(main))
    return [main, helper]


def acp() -> list[Session]:
    """Over ACP: a subagent, an interrupt, a refused request, a compaction and a fork, which copies
    every line and the subagent's file."""
    agent = AcpClient("kimi", "acp")
    s, helper = Session(agent.new_session()), Session()
    task = helper.turn("Find a place.", say("The barn is free."))
    delegate = call("Agent", {"prompt": task, "description": "Find"})
    agent.prompt(s.id, s.turn("Plan the seed swap.", delegate, say("Hold it in the barn.")))
    helper.id = f"{s.id}/agent-0"
    helper.is_child_of(s, "subagent")
    agent.prompt_and_cancel(s.id, s.turn("Tell of fennel.", say("It grew wild near"), stall(60)))
    agent.prompt(s.id, s.turn("Tell it in brief.", fail(400)))
    agent.prompt(s.id, "/compact")
    wait("the compaction", lambda: "full_compaction.complete" in wire(s))
    s.also_paid = compactions()
    agent.prompt(s.id, s.turn("Which day is it?", say("Saturday.")))

    forked = agent.call("session/fork", sessionId=s.id, **agent.place)
    fork = Session(forked["sessionId"], inherited=list(s.turns))
    fork.is_child_of(s, "fork")
    agent.prompt(fork.id, fork.turn("Try the next day.", say("Sunday.")))
    agent.close()
    return [s, helper, fork]


def cut_vendor_text(line: Json) -> Json:
    is_message = line["type"] == "context.append_message"
    is_injected = is_message and line["message"]["origin"]["kind"] == "injection"
    if line["type"] in ("profile.bind", "llm.tools_snapshot"):
        return dict(shorten(line, items=1))
    if line["type"] == "context.apply_compaction":
        return line | {"contextSummary": shorten(line["contextSummary"])}
    return dict(shorten(line)) if is_injected else line


def trim(path: Path) -> bytes:
    data = path.read_bytes()
    return trim_lines(data, cut_vendor_text) if path.suffix == ".jsonl" else data


if __name__ == "__main__":
    record("kimi", [tools, acp], KEPT, trim)
