"""The terminal UI of a stand-in: a few lines of history over an input box.

Every byte that it reads is also appended to ~/stand-in-keys, for tests to inspect.
"""

import codecs
import os
import re
import sys
import termios
import threading
import tty
from collections.abc import Iterator
from pathlib import Path

ENTER = "\r"
ESCAPE = "\x1b"
CTRL_C = "\x03"
PASTE_START = "\x1b[200~"
PASTE_END = "\x1b[201~"
KEY = re.compile(r"\x1b\[[0-9;?]*[@-~]|.", re.DOTALL)


class InputBox:
    def __init__(self, hint: str) -> None:
        self.hint = hint
        self.text = ""
        self.history: list[str] = []
        self.drawing = threading.Lock()

    def say(self, line: str) -> None:
        self.history.append(line)
        self.draw()

    def draw(self) -> None:
        with self.drawing:
            lines = [*(line[:100] for line in self.history[-8:]), f"> {self.text or self.hint}"]
            sys.stdout.write("\x1b[2J\x1b[H" + "\n".join(lines).replace("\n", "\r\n"))
            sys.stdout.flush()

    def take(self) -> str:
        text = self.text
        self.text = ""
        return text

    def presses(self) -> Iterator[str]:
        """Edits the box, and yields Enter, Esc and Ctrl-C.

        An Enter that is read together with the text before it is part of a paste, and is dropped.
        """
        before = termios.tcgetattr(0)
        pasting = False
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        tty.setraw(0)
        sys.stdout.write("\x1b[?2004h")
        try:
            self.draw()
            while data := os.read(0, 1 << 16):
                with (Path.home() / "stand-in-keys").open("ab") as log:
                    log.write(data)
                after_text = False
                for key in KEY.findall(decoder.decode(data)):
                    if key in (PASTE_START, PASTE_END):
                        pasting = key == PASTE_START
                    elif pasting or key.isprintable():
                        self.text = self.text + key
                        after_text = True
                    elif key in ("\x7f", "\x15"):
                        self.text = self.text[:-1] if key == "\x7f" else ""
                    elif key in (ESCAPE, CTRL_C) or (key == ENTER and not after_text):
                        after_text = False
                        yield key
                self.draw()
        finally:
            sys.stdout.write("\x1b[?2004l\r\n")
            termios.tcsetattr(0, termios.TCSANOW, before)
