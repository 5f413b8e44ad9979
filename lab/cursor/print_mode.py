"""A stand-in for `create-chat` and `--print` of Cursor's CLI, made from public reports.

    python3 -m lab.cursor.print_mode ARGUMENTS

No model answers: the reply counts the earlier turns and names the mode. A prompt with `{{fail}}`
fails on standard error alone, as the real CLI is reported to.
"""

import argparse
import json
import sys
import time
import uuid
from pathlib import Path

from lab.cursor.chat import Call, Chat, Response
from lab.cursor.store import Store, chat_folder, write_meta
from lab.cursor.transcript import write_transcript
from lab.kit.values import Json

VERSION = "2026.10.22-27dcf5f"
USAGE = {"inputTokens": 900, "outputTokens": 40, "cacheReadTokens": 8000, "cacheWriteTokens": 7}
HISTORY = "stand-in-turns.json"


def create_chat() -> None:
    print(uuid.uuid4(), flush=True)
    time.sleep(600)  # Some builds do not exit.


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--print", action="store_true", required=True)
    parser.add_argument("--output-format", choices=["stream-json"], required=True)
    parser.add_argument("--trust", action="store_true", required=True)
    parser.add_argument("--workspace", required=True)
    parser.add_argument("--resume", required=True)
    parser.add_argument("--mode", choices=["plan", "ask"])
    parser.add_argument("--model", default="Auto")
    return parser.parse_args(arguments)


def keep(chat: Chat, turns: list[list[str]]) -> None:
    home = Path.home()
    for prompt, reply in turns:
        listing = Call("Shell", {"command": "ls"}, "prices.txt")
        chat.turn(prompt, Response(calls=[listing]), Response(reply))
    Store(home, chat).commit()
    write_meta(home, chat)
    write_transcript(home, chat)
    (chat_folder(home, chat) / HISTORY).write_text(json.dumps(turns))


def run_turn(options: argparse.Namespace, prompt: str) -> None:
    chat = Chat("", cwd=options.workspace)
    chat.id = options.resume

    def emit(kind: str, **fields: object) -> None:
        print(json.dumps({"type": kind, **fields, "session_id": chat.id}), flush=True)

    def message(role: str, text: str) -> Json:
        return {"role": role, "content": [{"type": "text", "text": text}]}

    emit("system", subtype="init", cwd=chat.cwd, model=options.model, permissionMode="default")
    emit("user", message=message("user", prompt))
    if "{{fail}}" in prompt:
        sys.exit("You have reached your usage limit.")

    history = chat_folder(Path.home(), chat) / HISTORY
    earlier: list[list[str]] = json.loads(history.read_text()) if history.exists() else []
    reply = f"{len(earlier)} earlier, as {options.mode or 'agent'}."
    emit("tool_call", subtype="started", tool_call={"shellToolCall": {"args": {"command": "ls"}}})
    emit("tool_call", subtype="completed", tool_call={"shellToolCall": {"result": {"success": {}}}})
    emit("assistant", message=message("assistant", reply))
    keep(chat, [*earlier, [prompt, reply]])
    emit("result", subtype="success", is_error=False, result=reply, usage=USAGE)


def main(arguments: list[str]) -> None:
    if arguments == ["--version"]:
        print(VERSION)
    elif arguments == ["create-chat"]:
        create_chat()
    else:
        run_turn(parse(arguments), sys.stdin.read())


if __name__ == "__main__":
    main(sys.argv[1:])
