"""A stand-in for `cursor-agent`, written from public reports. It proves nothing of the real one.

It always has these reported behaviours: `create-chat` never exits; `--resume` and `/clear` fire
no hook; Esc cancels a turn; a cancel fires two `stop` hooks and puts the prompt back in the box;
two Ctrl-C at rest quit; with CI set it opens no UI. SIGUSR1 stands for background work that ends,
and wakes a turn that fires no prompt hook and no `stop`. `persist list` prints the chats that
STAND_IN_PERSISTENT names.

Quirks: `signed-out`; `usage-limit`, which fails `--print`; `untrusted`, which needs `--trust` or an
Enter at its first dialog; `asks`, where each command waits for Enter and no hook says so;
`foreign-store`, whose store names another chat; `late-hooks`, where a subagent's tool hook and the
reply's hook both come after `stop`.
"""

import argparse
import os
import signal
import sys
import threading
import time
import uuid
from collections.abc import Callable

from lab.cursor.chat import Response
from lab.cursor.print_mode import print_turn
from lab.cursor.session import VERSION, Session
from lab.kit.agent import Cancelled, Generation, ModelError, has_quirk, shell
from lab.kit.input_box import CTRL_C, ENTER, InputBox

EXIT_ARMED_SECONDS = 2


class Ui:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.box = InputBox("Plan, search, build anything")
        self.generation: Generation | None = None
        self.exit_armed_until = 0.0
        self.dialog: threading.Event | None = None

    def run(self, trusted: bool) -> None:
        signal.signal(signal.SIGUSR1, lambda *_: self.start(self.woken_turn))
        if not trusted:
            self.ask("Trust this folder?")
        for key in self.box.presses():
            if key != ENTER and self.generation:
                self.generation.cancel()
            if dialog := self.dialog:
                self.dialog = None
                dialog.set()
            elif self.generation:
                continue
            elif key == ENTER and (text := self.box.take()):
                self.submit(text)
            elif key == CTRL_C:
                if time.monotonic() < self.exit_armed_until:
                    return
                self.exit_armed_until = time.monotonic() + EXIT_ARMED_SECONDS

    def submit(self, text: str) -> None:
        if text.startswith("/clear"):
            self.session = Session()
            self.box.say("A new chat.")
        elif text.startswith("!"):
            self.box.say(shell(text[1:]))
        else:
            self.start(lambda generation: self.turn(text, generation))

    def start(self, turn: Callable[[Generation], None]) -> None:
        self.generation = Generation(self.approve if has_quirk("asks") else None)
        self.session.generation_id = str(uuid.uuid4())
        threading.Thread(target=turn, args=(self.generation,), daemon=True).start()

    def ask(self, question: str) -> threading.Event:
        self.dialog = dialog = threading.Event()
        self.box.say(question)
        return dialog

    def approve(self, command: str) -> None:
        self.ask(f"Run `{command}`?").wait()

    def show(self, response: Response) -> None:
        self.box.say(response.text)

    def woken_turn(self, generation: Generation) -> None:
        self.session.hook("afterAgentThought", text="")
        reply = self.session.turn("Background work has ended.", generation, self.show)
        self.generation = None
        self.session.hook("afterAgentResponse", text=reply)

    def turn(self, prompt: str, generation: Generation) -> None:
        session = self.session
        statuses = ["completed"]
        reply = ""
        ours = {"generation_id": session.generation_id}
        session.hook("beforeSubmitPrompt", prompt=prompt, attachments=[])
        try:
            reply = session.turn(prompt, generation, self.show)
            if not has_quirk("late-hooks"):
                session.hook("afterAgentResponse", text=reply)
        except Cancelled:
            self.box.text = prompt + self.box.text
            statuses = ["aborted", "error"]
        except ModelError as error:
            self.box.history.append(str(error))
            statuses = ["error"]
        self.box.hint = "Add a follow-up"
        self.generation = None
        self.box.draw()
        for status in statuses:
            session.hook("stop", **ours, status=status, loop_count=0)
        if has_quirk("late-hooks"):
            Session().hook("preToolUse", tool_name="Shell")
            session.hook("afterAgentResponse", **ours, text=reply)
            self.box.say("The late hooks have run.")


def list_persistent() -> None:
    chats = os.environ.get("STAND_IN_PERSISTENT", "").split()
    count = f"{len(chats)} persistent session{'s' * (len(chats) > 1)}:"
    print(count if chats else "No Cursor-managed persistent sessions.")
    for number, chat in enumerate(chats):
        print(f"\nTask: Task {number}\n  Status: Detached (running in background)")
        print(f"  Session: cursor-shop-{number}\n  Chat ID: {chat}")


def main() -> None:
    parser = argparse.ArgumentParser("cursor-agent", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=VERSION)
    parser.add_argument("-p", "--print", action="store_true")
    parser.add_argument("--mode", choices=["plan", "ask"])
    for flag in ["--trust", "--force", "--approve-mcps"]:
        parser.add_argument(flag, action="store_true")
    for flag in ["--resume", "--new-session-id", "--workspace", "--model", "--output-format"]:
        parser.add_argument(flag)
    parser.add_argument("words", nargs="*")
    args = parser.parse_args()
    os.chdir(args.workspace or ".")

    if args.words == ["persist", "list"]:
        return list_persistent()
    if has_quirk("signed-out"):
        sys.exit("Error: authentication required")
    session = Session(args.resume or args.new_session_id)
    if args.words == ["create-chat"]:
        session.save()
        print(session.chat.id, flush=True)
        return signal.pause()
    session.mode = args.mode or "agent"
    trusted = args.trust or not has_quirk("untrusted")
    if args.print:
        if not trusted:
            sys.exit("Error: this folder is not trusted")
        prompt = " ".join(args.words) or sys.stdin.read()
        return print_turn(session, prompt, args.output_format == "stream-json")
    if "CI" in os.environ:
        sys.exit("Error: there is no terminal")
    if not args.resume:
        session.hook("sessionStart", is_background_agent=False)
    return Ui(session).run(trusted)


if __name__ == "__main__":
    main()
