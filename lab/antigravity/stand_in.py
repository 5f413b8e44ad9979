"""A stand-in for `agy`, written from public reports. It proves nothing of the real one.

It fires no hook while idle, so no hook can start a turn. Esc cancels a turn, `/new` starts another
conversation and Ctrl-C quits. `PreToolUse` fails closed.

Quirks: `deaf`, whose hooks never fire; `racing-hooks`, which runs each hook twice at once;
`subagent`, which has a child go through its hooks before each stop; `background`, where a command
leaves work behind until SIGUSR1 ends it and so starts another turn.
"""

import argparse
import json
import signal
import threading
import uuid
from datetime import UTC, datetime
from pathlib import Path

from lab.antigravity.conversation import Conversation
from lab.antigravity.files import generated, write_logs
from lab.kit.agent import Cancelled, Generation, ModelError, call_hooks, has_quirk, read_json, shell
from lab.kit.input_box import CTRL_C, ENTER, InputBox
from lab.kit.values import Json, read_lines

ROLES = {"USER_INPUT": "user", "SYSTEM_MESSAGE": "user", "PLANNER_RESPONSE": "assistant"}


class LiveConversation(Conversation):
    def __init__(self, conversation_id: str | None = None) -> None:
        super().__init__("")
        self.id = conversation_id or str(uuid.uuid4())
        self.log = generated(Path.home(), self) / "logs/transcript_full.jsonl"
        self.steps = read_lines(self.log)
        self.index = len(self.steps)
        self.has_background_work = False

    def now(self) -> datetime:
        return datetime.now(UTC)

    def step(self, source: str, kind: str, **fields: object) -> None:
        super().step(source, kind, **fields)
        write_logs(Path.home(), self)

    def messages(self) -> list[Json]:
        return [
            {"role": ROLES.get(step["type"], "tool"), "content": step.get("content", "...")}
            for step in self.steps
        ]

    def hook(self, event: str, **fields: object) -> list[Json]:
        folder = Path.home() / ".gemini/config"
        groups = [] if has_quirk("deaf") else read_json(folder / "hooks.json").values()
        payload = {
            "conversationId": self.id,
            "workspacePaths": [str(Path.cwd())],
            "transcriptPath": str(self.log),
            "artifactDirectoryPath": str(self.log.parents[2]),
        }
        copies = 2 if has_quirk("racing-hooks") else 1
        return [
            reply
            for group in groups
            if group.get("enabled", True)
            for entry in group.get(event, [])
            for hook in entry.get("hooks", [entry])
            for reply in call_hooks([hook] * copies, payload | fields, folder)
        ]

    def before_model(self, number: int) -> None:
        for reply in self.hook("PreInvocation", invocationNum=number, initialNumSteps=self.index):
            for step in reply.get("injectSteps", []):
                self.prompt(step["userMessage"], "SYSTEM_SDK")

    def stops(self, reason: str) -> bool:
        replies = self.hook(
            "Stop", terminationReason=reason, fullyIdle=not self.has_background_work
        )
        objections = [reply["reason"] for reply in replies if reply.get("decision") == "continue"]
        if objections:
            self.message("system", objections[0])
        return not objections

    def run(self, command: str) -> None:
        call = {"name": "run_command", "args": {"CommandLine": command}}
        if not all("decision" in reply for reply in self.hook("PreToolUse", toolCall=call)):
            return self.result("A hook blocked the tool.")
        self.result(shell(command))
        self.has_background_work = has_quirk("background")
        self.hook("PostToolUse", toolCall=call)
        return None

    def turn(self, prompt: str | None, generation: Generation) -> str:
        """With no prompt, it is the turn that follows background work."""
        if prompt is None:
            self.has_background_work = False
            self.message("task", "Background work has ended.")
        else:
            if not self.steps:
                self.hook("SessionStart")
            self.prompt(prompt)
        number = 0
        while True:
            self.before_model(number)
            try:
                reply = generation.ask(self.messages())
            except (Cancelled, ModelError) as error:
                self.stops("USER_CANCELED" if isinstance(error, Cancelled) else "ERROR")
                return "The turn was cut short."
            commands = [] if reply.command is None else [reply.command]
            self.respond(reply.text, *(("run_command", {"CommandLine": it}) for it in commands))
            self.hook("PostInvocation", invocationNum=number)
            number += 1
            for command in commands:
                self.run(command)
            if not commands and has_quirk("subagent"):
                child = LiveConversation()
                child.before_model(0)
                if not child.stops("NO_TOOL_CALL"):
                    child.before_model(1)
            if not commands and self.stops("NO_TOOL_CALL"):
                return reply.text


def interact(conversation: LiveConversation) -> None:
    box = InputBox("Ask anything")
    generation = Generation()
    one_at_a_time = threading.Lock()

    def turn(conversation: LiveConversation, prompt: str | None, generation: Generation) -> None:
        with one_at_a_time:
            box.say(conversation.turn(prompt, generation))

    def start(prompt: str | None) -> None:
        nonlocal generation
        generation = Generation()
        threading.Thread(target=turn, args=(conversation, prompt, generation), daemon=True).start()

    signal.signal(signal.SIGUSR1, lambda *_: start(None))
    for key in box.presses():
        if key == CTRL_C:
            return
        if key != ENTER:
            generation.cancel()
        elif (text := box.take()) == "/new":
            conversation = LiveConversation()
            box.say("A new conversation.")
        elif text:
            start(text)


def main() -> None:
    parser = argparse.ArgumentParser("agy")
    parser.add_argument("--version", action="version", version="1.5.16")
    for flag in ["--conversation", "--model", "--print"]:
        parser.add_argument(flag)
    args = parser.parse_args()
    conversation = LiveConversation(args.conversation)
    if args.print is None:
        return interact(conversation)
    response = conversation.turn(args.print, Generation())
    result = {"conversation_id": conversation.id, "status": "SUCCESS", "response": response}
    return print(json.dumps(result))


if __name__ == "__main__":
    main()
