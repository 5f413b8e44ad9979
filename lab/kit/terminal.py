"""Types into a terminal UI and reads its screen, through tmux."""

import subprocess
import time
import uuid
from pathlib import Path

from lab.kit.waiting import wait


def tmux(*arguments: str, stdin: str = "") -> str:
    return subprocess.run(["tmux", *arguments], input=stdin, capture_output=True, text=True).stdout


class Terminal:
    def __init__(self, *command: str) -> None:
        self.name = uuid.uuid4().hex[:6]
        # `env` keeps tmux from putting a shell between itself and the command.
        session = ["-s", self.name, "-x", "120", "-y", "50", "-c", str(Path.cwd())]
        self.pid = int(tmux("new", "-dP", "-F", "#{pane_pid}", *session, "env", *command))

    def screen(self) -> str:
        return tmux("capture-pane", "-p", "-t", self.name)

    def see(self, text: str) -> None:
        try:
            wait(text, lambda: text in self.screen())
        except TimeoutError:
            raise TimeoutError(f"{text!r} is not on the screen:\n{self.screen()}") from None

    def keys(self, *keys: str) -> None:
        for key in keys:
            tmux("send-keys", "-t", self.name, key)
            time.sleep(0.4)

    def submit(self, text: str) -> None:
        tmux("load-buffer", "-", stdin=text)
        tmux("paste-buffer", "-pr", "-t", self.name)
        time.sleep(0.5)  # An Enter that follows at once is taken as part of the paste.
        self.keys("Enter")

    def wait_for_exit(self) -> None:
        wait("exit", lambda: not self.screen())
