"""A live chat of the Cursor stand-in: its turns, its files and its hooks."""

import json
import sqlite3
import time
import uuid
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from lab.cursor.chat import Call, Chat, Response, Turn
from lab.cursor.store import MODEL, Store, chat_folder, write_meta
from lab.cursor.transcript import write_transcript
from lab.kit.agent import Generation, call_hooks, has_quirk, read_json
from lab.kit.values import Json

VERSION = "2026.10.22-0000000"


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class Session:
    def __init__(self, chat_id: str | None = None) -> None:
        self.chat = Chat("", cwd=str(Path.cwd()))
        self.chat.id = chat_id or str(uuid.uuid4())
        self.chat.started_ms = self.chat.now_ms = now_ms()
        self.generation_id = ""
        self.mode = "agent"
        if (store := chat_folder(Path.home(), self.chat) / "store.db").exists():
            self.load(store)

    def load(self, store: Path) -> None:
        """The stand-in keeps its turns under a key of its own in the store's metadata."""
        with closing(sqlite3.connect(store)) as database:
            [(head,)] = database.execute("SELECT value FROM meta WHERE key = '0'")
        meta = json.loads(bytes.fromhex(head))
        self.chat.started_ms = meta["createdAt"]
        for turn in meta["standInTurns"]:
            responses = [
                Response(it["text"], [Call(**call) for call in it["calls"]])
                for it in turn["responses"]
            ]
            self.chat.turns.append(Turn(**turn | {"responses": responses}))

    def save(self) -> None:
        self.chat.now_ms = now_ms()
        write_meta(Path.home(), self.chat)
        if self.chat.turns:
            store = Store(Path.home(), self.chat)
            store.meta = {"standInTurns": [asdict(turn) for turn in self.chat.turns]}
            if has_quirk("foreign-store"):
                store.meta["agentId"] = str(uuid.uuid4())
            store.commit()
            write_transcript(Path.home(), self.chat)

    def hook(self, event: str, **fields: object) -> None:
        folder = Path.home() / ".cursor"
        payload = {
            "hook_event_name": event,
            "conversation_id": self.chat.id,
            "generation_id": self.generation_id,
            "model": MODEL,
            "cursor_version": VERSION,
            "workspace_roots": [self.chat.cwd],
            "transcript_path": None,
        }
        hooks = read_json(folder / "hooks.json").get("hooks", {}).get(event, [])
        call_hooks(hooks, payload | fields, folder)

    def messages(self) -> list[Json]:
        messages: list[Json] = [{"role": "system", "content": f"Mode: {self.mode}"}]
        for turn in self.chat.turns:
            messages.append({"role": "user", "content": turn.prompt})
            for response in turn.responses:
                messages.append({"role": "assistant", "content": response.text or "..."})
                messages += [{"role": "tool", "content": call.result} for call in response.calls]
        return messages

    def turn(self, prompt: str, generation: Generation, show: Callable[[Response], None]) -> str:
        """Returns the reply. A turn that is cancelled or fails raises, and stays in the store."""
        turn = Turn(prompt, [], now_ms(), aborted=True)
        self.chat.turns.append(turn)
        self.save()
        while turn.aborted:
            reply = generation.ask(self.messages())
            response = Response(reply.text)
            if reply.command is not None:
                call = Call("Shell", {"command": reply.command}, id=f"call-{uuid.uuid4()}\nfc_0")
                tool = {"tool_name": "Shell", "tool_input": call.arguments, "tool_use_id": call.id}
                self.hook("preToolUse", **tool)
                call.result = generation.run(reply.command)
                self.hook("postToolUse", **tool, tool_output=json.dumps(call.result))
                response.calls.append(call)
            turn.responses.append(response)
            turn.aborted = bool(response.calls)
            self.save()
            show(response)
        return turn.responses[-1].text
