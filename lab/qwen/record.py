"""Records the Qwen Code fixtures from the real CLI."""

import uuid

from lab.kit.acp_client import AcpClient
from lab.kit.model import Step, call, fail, parallel, say, stall, think
from lab.kit.recording import HOME, PROJECT
from lab.kit.sessions import Session, compactions, record, run
from lab.kit.terminal import Terminal, tmux

KEPT = [".qwen/projects/*/chats/*.jsonl", ".qwen/projects/*/subagents/*/*"]
PRICES = f"{PROJECT}/prices.txt"


def shell(command: str) -> Step:
    return call("run_shell_command", {"command": command})


def edit(old: str, new: str) -> Step:
    return call("edit", {"file_path": PRICES, "old_string": old, "new_string": new})


def tools() -> list[Session]:
    """Print mode: a read beside a command that fails, edits, an edit that fails, and a subagent
    that edits. A second process forks the session, which copies every record."""
    s, helper = Session(str(uuid.uuid4())), Session(facts={"title": "Take notes"})
    write = call("write_file", {"file_path": f"{PROJECT}/notes.txt", "content": "Pears are up.\n"})
    task = helper.turn("Write the notes.", write, say("They are written."))
    arguments = {"subagent_type": "general-purpose", "description": "Take notes", "prompt": task}
    prompt = s.turn(
        "Put pears up to 5 🍐\nNote it down.",
        think("Read the list first."),
        say("Looking at the list."),
        parallel(call("read_file", {"file_path": PRICES}), shell("echo sold out >&2; exit 3")),
        edit("pear 4", "pear 5"),
        edit("plum 1", "plum 2"),
        call("agent", arguments | {"run_in_background": False}),
        say("Pears now cost 5."),
        errors=2,
        outputs=["apple 3", "sold out", "They are written."],
    )
    run("qwen", "--yolo", "--session-id", s.id, "-p", prompt)
    (file,) = HOME.glob(f".qwen/projects/*/subagents/{s.id}/*.jsonl")
    helper.id = f"{s.id}/{file.stem}"
    helper.is_child_of(s, "subagent")

    fork = Session(inherited=list(s.turns))
    run("qwen", "--resume", s.id, "--fork-session", "-p", fork.turn("And plums?", say("None.")))
    (fork.id,) = (path.stem for path in HOME.glob(KEPT[0]) if path.stem != s.id)
    fork.is_child_of(s, "fork")
    return [s, helper, fork]


def terminal() -> list[Session]:
    """The terminal UI: an attached file, a rewind, a compaction and a name."""
    s = Session(str(uuid.uuid4()), {"title": "Pear prices"})
    ui = Terminal("qwen", "--yolo", "--session-id", s.id)

    def turn(prompt: str, reply: str) -> None:
        ui.submit(s.turn(prompt, say(reply)))
        ui.see(reply)

    ui.see("Type your message")
    turn("Read @prices.txt to me.", "Apples cost 3, and pears 4.")
    turn("Double the apples.", "Apples now cost 6.")
    ui.keys("C-u", "C-u", "Escape")
    tmux("send-keys", "-t", ui.name, "Escape")
    for text in ("Rewind Conversation", "Restore conversation only"):
        ui.see(text)
        ui.keys("Enter")
    ui.see("Conversation rewound")
    s.undo()
    ui.keys("C-u")  # The undone prompt is back in the input box.
    turn("Leave the apples.", "Apples stay at 3.")
    ui.submit("/compress")
    ui.see("Chat history compressed")
    s.also_paid = compactions()
    ui.submit("/rename Pear prices")
    ui.see("Session renamed")
    ui.submit("/quit")
    ui.wait_for_exit()
    return [s]


def acp() -> list[Session]:
    """Over ACP: an approved command, an interrupt, a refused request, and in a second process a
    slash command and a turn."""
    agent = AcpClient("qwen", "--acp")
    s = Session(agent.new_session())
    agent.call("session/set_mode", sessionId=s.id, modeId="default")
    steps = shell("python3 -c 'print(6 * 7)'"), say("It is 42.")
    agent.prompt(s.id, s.turn("Work out the total.", *steps, outputs=["42"]))
    agent.prompt_and_cancel(s.id, s.turn("Tell of fennel.", say("It grew wild near"), stall(60)))
    agent.prompt(s.id, s.turn("Tell it in brief.", fail(400)))
    agent.close()
    agent = AcpClient("qwen", "--acp")
    agent.load(s.id)
    agent.prompt(s.id, "/compress")
    s.also_paid = compactions()
    agent.prompt(s.id, s.turn("Only name the place.", say("Marathon.")))
    agent.close()
    return [s]


if __name__ == "__main__":
    record("qwen", [tools, terminal, acp], KEPT)
