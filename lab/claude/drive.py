"""Drives Claude Code inside `sealed`, after `prepare`."""

import json
import subprocess
import time

from lab.claude.truth import said
from lab.kit.model import requests_for
from lab.kit.recording import HOME
from lab.kit.terminal import Terminal
from lab.kit.waiting import wait

COMMAND = [
    "claude",
    "--permission-mode",
    "manual",
    "--allowedTools",
    "Bash,Read,Edit,Write,Agent,Workflow",
]


def headless(prompt: str, *flags: str) -> None:
    """The exit status is not checked, since a scripted API error is a failure."""
    subprocess.run(
        [*COMMAND, *flags, "-p", prompt], stdin=subprocess.DEVNULL, capture_output=True, timeout=180
    )
    if not requests_for(prompt):
        raise RuntimeError(f"the model never received {prompt!r}")


class Tui(Terminal):
    def __init__(self, *flags: str) -> None:
        super().__init__(*COMMAND, *flags)
        self.idle()
        self.see("\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT}")

    def status(self) -> str | None:
        try:
            return str(
                json.loads((HOME / f".claude/sessions/{self.pid}.json").read_bytes()).get("status")
            )
        except (OSError, ValueError):
            return None

    def idle(self) -> None:
        time.sleep(0.7)  # The status lags behind a key press.
        wait("idle", lambda: self.status() == "idle")
        time.sleep(0.5)

    def ask(self, prompt: str, until: str | None = None) -> None:
        """`until` is the last reply, for work that goes on in the background."""
        self.submit(prompt)
        wait(prompt, lambda: said(until) if until else bool(requests_for(prompt)))
        self.idle()

    def command(self, line: str) -> None:
        self.submit(line)
        self.idle()

    def compact(self) -> None:
        self.command("/compact")
        self.see("Compacted")

    def interrupt(self) -> None:
        self.keys("Escape")
        self.idle()

    def rewind(self, turns: int) -> None:
        """Go back to before the last prompts, and empty the refilled input box."""
        self.submit("/rewind")
        self.see("Rewind")
        self.keys(*["Up"] * turns, "Enter")
        self.see("Restore conversation")
        self.keys("Enter")
        time.sleep(1)
        self.keys("C-u")

    def exit(self) -> None:
        self.submit("/exit")
        self.wait_for_exit()
