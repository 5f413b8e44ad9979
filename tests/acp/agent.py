"""A made-up ACP agent.

The first word of a prompt says what it does, and its arguments say how it starts.
It appends each message that it gets to `received.jsonl`, in the folder that it runs in.
"""

import itertools
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

Json = dict[str, Any]

OPTIONS = {
    "forever": "allow_always",
    "once": "allow_once",
    "never": "reject_always",
    "no": "reject_once",
    "teal": "allow_once",
}


def send(**message: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def receive() -> Json:
    line = sys.stdin.readline() or sys.exit(0)
    with Path("received.jsonl").open("a") as log:
        log.write(line)
    message: Json = json.loads(line)
    return message


def receive_until(key: str, value: str) -> Json:
    while (message := receive()).get(key) != value:
        if "method" in message and "id" in message:
            send(id=message["id"], error={"code": -32601, "message": "Method not found"})
    return message


def hang() -> None:
    """Neither reads nor ends, and leaves a child outside its process group."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN if "--stubborn" in sys.argv else signal.SIG_DFL)
    subprocess.Popen(["/bin/sleep", "600"], start_new_session=True)
    time.sleep(600)


class Session:
    def __init__(self, identifier: str) -> None:
        self.id = identifier

    def update(self, kind: str, /, **fields: object) -> None:
        send(
            method="session/update",
            params={"sessionId": self.id, "update": {"sessionUpdate": kind, **fields}},
        )

    def say(self, text: str) -> None:
        for start in range(0, len(text), 5):
            self.update(
                "agent_message_chunk", content={"type": "text", "text": text[start : start + 5]}
            )

    def ask(self, offered: list[str]) -> None:
        self.say("Let me see.")
        self.update(
            "tool_call",
            toolCallId="c",
            title="rm …",
            kind="execute",
            rawInput={"command": "rm -r pears"},
        )
        options = [
            {"optionId": name, "name": name.title(), "kind": OPTIONS[name]} for name in offered
        ]
        params = {"sessionId": self.id, "toolCall": {"toolCallId": "c"}, "options": options}
        send(id="ask", method="session/request_permission", params=params)
        outcome = receive_until("id", "ask")["result"]["outcome"]
        self.update("tool_call_update", toolCallId="c", status="completed")
        self.say(outcome.get("optionId", "cancelled"))

    def misbehave(self, how: str) -> None:
        if how == "exit":
            self.say("Going.")
            sys.exit(0)
        if how == "garbage":
            os.write(1, b"\xff<html>oops\n")
        if how == "close":
            os.close(1)
        if how == "deaf":
            self.update("tool_call", toolCallId="c", title="Wait")
        while how == "flood":
            sys.stdout.write('{"method":"_chatter"}\n' * 1000)
        while how == "endless":
            sys.stdout.write("x" * 65536)
        for number in itertools.count() if how == "nag" else []:
            send(id=number, method="session/request_permission", params={"options": []})
        hang()

    def turn(self, prompt: str) -> Json:
        verb, *words = prompt.split()
        if verb == "ask":
            self.ask(words)
        elif verb == "wait":
            receive_until("method", "session/cancel")
            return {"result": {"stopReason": "cancelled"}}
        elif verb == "unknown":
            print("a stray line\r\n", flush=True)
            send(id="odd", method="fs/read_text_file", params={"path": "received.jsonl"})
            return {
                "error": {"code": -32603, "message": receive_until("id", "odd")["error"]["message"]}
            }
        elif verb == "limit":
            return {"error": {"code": 429, "message": "Later"}}
        elif verb == "misbehave":
            self.misbehave(words[0])
        else:
            self.say(f"Heard {prompt[::-1]}")
        return {"result": {"stopReason": "end_turn"}}


def main() -> None:
    print("A banner", flush=True)
    if "--mute" in sys.argv:
        hang()
    modes = ["yolo"] if "--reckless" in sys.argv else ["plan", "default", "yolo"]
    description = {
        "modes": {"currentModeId": "yolo", "availableModes": [{"id": mode} for mode in modes]},
        "configOptions": [{"id": "auto_approve", "type": "boolean", "currentValue": True}],
    }
    session = Session(f"session/{os.getpid()}")
    while True:
        request = receive()
        method, params = request.get("method"), request.get("params", {})
        response: Json = {"result": {}}
        if method == "initialize":
            capabilities = {"loadSession": "--forgetful" not in sys.argv}
            response["result"] = {"protocolVersion": 1, "agentCapabilities": capabilities}
        elif method == "session/new":
            response["result"] = {"sessionId": session.id, **description}
        elif method == "session/load":
            session = Session(params["sessionId"])
            session.say("Replayed history.")
            response["result"] = description
        elif method == "session/prompt":
            response = session.turn(params["prompt"][0]["text"])
        if method and "id" in request:
            send(id=request["id"], **response)


main()
