#!/usr/bin/env python3
"""Stands in for a Claude Code that grants channels, which the real one does only with an account.

It writes a registry entry and a transcript, calls the hooks, and starts the channel's server. In
its folder it keeps each notification in `received.jsonl`, and whatever is typed in `keys`. The
message `hold` leaves the turn open, `drop` is ignored, and `hang up` closes the channel.
"""

import json
import os
import subprocess
import sys
import threading
import tty
from pathlib import Path
from typing import IO

ROOT = Path.home() / ".claude"
TRANSCRIPT = ROOT / "stand-in.jsonl"


def option(flag: str) -> str:
    return sys.argv[sys.argv.index(flag) + 1]


def append(path: Path, record: object) -> None:
    with path.open("a") as file:
        file.write(json.dumps(record) + "\n")


def register(status: str) -> None:
    started = Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19]
    entry = {"sessionId": option("--session-id"), "status": status, "procStart": started}
    draft = ROOT / "sessions/draft"
    draft.parent.mkdir(exist_ok=True)
    draft.write_text(json.dumps(entry))
    draft.replace(draft.with_name(f"{os.getpid()}.json"))


def hook(event: str) -> None:
    settings = json.loads(Path(option("--settings")).read_text())
    payload = {
        "hook_event_name": event,
        "session_id": option("--session-id"),
        "transcript_path": str(TRANSCRIPT),
    }
    subprocess.run(
        ["/bin/sh", "-c", settings["hooks"][event][0]["hooks"][0]["command"]],
        input=json.dumps(payload).encode(),
        env=os.environ | {"CLAUDE_PID": str(os.getpid())},
        stdout=subprocess.DEVNULL,
        check=True,
    )


def log_keys() -> None:
    with Path("keys").open("wb", buffering=0) as keys:
        while typed := os.read(0, 4096):
            keys.write(typed)


def connect() -> tuple[IO[str], IO[str]]:
    name = option("--dangerously-load-development-channels").removeprefix("server:")
    config = json.loads(Path(option("--mcp-config")).read_text())["mcpServers"][name]
    server = subprocess.Popen(
        [config["command"], *config["args"]],
        env=config["env"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    assert server.stdin
    assert server.stdout
    hello = {"id": 1, "method": "initialize", "params": {"protocolVersion": "2025-11-25"}}
    print(json.dumps(hello), file=server.stdin, flush=True)
    capabilities = json.loads(server.stdout.readline())["result"]["capabilities"]
    assert "claude/channel" in capabilities["experimental"]
    print(json.dumps({"method": "notifications/initialized"}), file=server.stdin, flush=True)
    return server.stdin, server.stdout


def converse() -> None:
    tty.setraw(0)
    keyboard = threading.Thread(target=log_keys)
    keyboard.start()
    print("\x1b[?2004h", flush=True)
    register("idle")
    hook("SessionStart")
    requests, notifications = connect()
    for line in notifications:
        message = json.loads(line)
        assert message["method"] == "notifications/claude/channel"
        text = message["params"]["content"]
        meta = message["params"]["meta"]
        append(Path("received.jsonl"), message["params"])
        if text == "drop":
            continue
        register("busy")
        attributes = " ".join(f'{key}="{value}"' for key, value in meta.items())
        wrapped = f"<channel {attributes}>\n{text}\n</channel>"
        append(TRANSCRIPT, {"type": "user", "message": {"content": wrapped}})
        if text != "hold":
            hook("Stop")
            register("idle")
        if text == "hang up":
            requests.close()
    keyboard.join()


if "--version" in sys.argv:
    print("2.1.358 (stand-in)")
elif "auth" in sys.argv:
    print('{"loggedIn": true}')
else:
    converse()
