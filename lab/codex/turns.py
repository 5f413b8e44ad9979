"""The tools of Codex, and the turns that several cases share. A turn is a prompt and its steps."""

import json
from collections.abc import Callable

from lab.kit.model import Step, call, say, stall, think

ScriptedTurn = tuple[str, *tuple[Step, ...]]
ShellTool = Callable[[str], Step]


def exec_command(command: str) -> Step:
    """The shell of a model with direct tools."""
    return call("exec_command", {"cmd": command})


def code_mode_shell(command: str) -> Step:
    """In code mode, the shell is reached from JavaScript."""
    return call("exec", f"text(await tools.exec_command({json.dumps({'cmd': command})}))")


def early_shell(command: str) -> Step:
    """The shell of 0.20 and 0.47."""
    return call("shell", {"command": ["bash", "-lc", command]})


FIRST = ("What is in cart.py?", think("It is a short file."), say("A single price constant."))
SECOND = ("Do we need a gift note?", say("Yes, as an optional field."))
THIRD = ("Where does postage go?", say("Add postage after the subtotal."))
ASIDE = ("Try a gift box instead.", say("A box adds 250 cents."))

PATCH = "*** Begin Patch\n*** Update File: cart.py\n@@\n-PRICE = 10\n+PRICE = 14\n*** End Patch"
PLAN = {
    "plan": [
        {"step": "Open the cart", "status": "completed"},
        {"step": "Set the price", "status": "in_progress"},
    ]
}
EDIT = (
    "Set the price to 14.",
    call("update_plan", PLAN),
    call("apply_patch", PATCH),
    say("It is 14 now."),
)

INSPECTION_OUTPUT = ["PRICE = 10", "linter is missing"]


def inspection(shell: ShellTool) -> ScriptedTurn:
    """One command that works and one that fails."""
    return (
        "Inspect the cart.",
        think("Read before judging."),
        say("Opening it."),
        shell("cat cart.py"),
        shell("echo linter is missing; exit 3"),
        say("The price is 10, and nothing lints it."),
    )


def subagent_task(shell: ShellTool) -> ScriptedTurn:
    return ("Measure cart.py in lines.", stall(1), shell("wc -l cart.py"), say("It has one line."))
