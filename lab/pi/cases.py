"""The conversations that pi and its forks share. A docstring becomes the case's `about`."""

from pathlib import Path

from lab.kit.values import Json
from lab.pi.drive import Driven
from lab.pi.rpc import Rpc


def bash(command: str) -> tuple[str, Json]:
    return "bash", {"command": command}


def plain(program: str) -> None:
    """Thinking, non-ASCII text and a name; a second process continues the same file."""
    s = Driven(Rpc(program))
    s.turn("When do I sow leeks?", {"think": "They need a long season.", "say": "In early spring."})
    s.name("Sowing leeks")
    s.rpc.close()
    s.rpc = Rpc(program, "--continue")
    s.turn("Name them in Japanese 🌱\nOne word.", {"say": "ポロネギ"})


def tools(program: str) -> None:
    """Parallel calls, of which one fails, then a file written."""
    Path("stock.txt").write_text("basil 40\n")
    s = Driven(Rpc(program))
    calls = [("read", {"path": "stock.txt"}), bash("echo tray $((8+9)) is dry >&2; exit 3")]
    s.turn(
        "Check the stock and the trays.",
        {"think": "Two checks.", "say": "Checking.", "tools": calls},
        {"say": "One tray is dry."},
        errors=1,
        holds=["basil 40", "tray 17 is dry"],
    )
    s.turn(
        "Leave a note about it.",
        {"tools": [("write", {"path": "note.txt", "content": "Water tray 17.\n"})]},
        {"say": "Noted."},
    )


def aborted(program: str) -> None:
    """An abort in mid-answer (partial text, no usage), a model error, then a normal turn."""
    s = Driven(Rpc(program))
    s.aborted("Tell the story of fennel.", "It grew wild near")
    s.turn("Tell it in brief.", {"fail": 400})
    s.turn("Only name the place.", {"say": "Marathon."})


def fork(program: str) -> None:
    """--fork copies the history into a new file whose header names the source. Inherited usage
    counts once."""
    s = Driven(Rpc(program))
    s.turn("Write a slogan for the stall.", {"say": "Sow it yourself."})
    source = s.rpc.call("get_state")["sessionFile"]
    s.rpc.close()
    Driven(Rpc(program, "--fork", source), s).turn("Make it gentler.", {"say": "Sow a little."})


CASES = [plain, tools, aborted, fork]
