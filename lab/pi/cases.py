"""The conversations that pi and its forks share. A docstring becomes the case's `about`."""

from pathlib import Path

from lab.kit.model import Step, call, fail, parallel, say, think
from lab.pi.drive import RpcSession
from lab.pi.rpc import Rpc


def bash(command: str) -> Step:
    return call("bash", {"command": command})


def plain(program: str) -> None:
    """Thinking, non-ASCII text and a name; a second process continues the same file."""
    s = RpcSession(Rpc(program))
    s.turn("When do I sow leeks?", think("They need a long season."), say("In early spring."))
    s.name("Sowing leeks")
    s.rpc.close()
    s.rpc = Rpc(program, "--continue")
    s.turn("Name them in Japanese 🌱\nOne word.", say("ポロネギ"))


def tools(program: str) -> None:
    """Parallel calls, of which one fails, then a file written."""
    Path("stock.txt").write_text("basil 40\n")
    s = RpcSession(Rpc(program))
    checks = parallel(
        call("read", {"path": "stock.txt"}), bash("echo tray $((8+9)) is dry >&2; exit 3")
    )
    s.turn(
        "Check the stock and the trays.",
        think("Two checks."),
        say("Checking."),
        checks,
        say("One tray is dry."),
        errors=1,
        outputs=["basil 40", "tray 17 is dry"],
    )
    s.turn(
        "Leave a note about it.",
        call("write", {"path": "note.txt", "content": "Water tray 17.\n"}),
        say("Noted."),
    )


def aborted(program: str) -> None:
    """An abort in mid-answer (partial text, no usage), a model error, then a normal turn."""
    s = RpcSession(Rpc(program))
    s.aborted("Tell the story of fennel.", "It grew wild near")
    s.turn("Tell it in brief.", fail(400))
    s.turn("Only name the place.", say("Marathon."))


def fork(program: str) -> None:
    """--fork copies the history into a new file whose header names the source. Inherited usage
    counts once."""
    s = RpcSession(Rpc(program))
    s.turn("Write a slogan for the stall.", say("Sow it yourself."))
    source = s.rpc.call("get_state")["sessionFile"]
    s.rpc.close()
    RpcSession(Rpc(program, "--fork", source), s).turn("Make it gentler.", say("Sow a little."))


CASES = [plain, tools, aborted, fork]
