"""Writes a chat as store.db: a graph of blobs, each named by its SHA-256.

A tool step carries its id and times but an empty typed payload; a real one repeats the
arguments and the result there.
"""

import hashlib
import itertools
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from lab.cursor.chat import Call, Chat, Response, Turn
from lab.cursor.protobuf import message
from lab.kit.composing import put_file, stable_id
from lab.kit.values import Json, compact

MODEL = "composer-2.5"
PAYLOAD_FIELD = {"Shell": 1, "Grep": 5, "Read": 8, "StrReplace": 12, "Task": 19}
SCHEMA = """
    PRAGMA page_size=1024; PRAGMA journal_mode=WAL; PRAGMA user_version=1;
    CREATE TABLE IF NOT EXISTS blobs (id TEXT PRIMARY KEY, data BLOB);
    CREATE TABLE IF NOT EXISTS meta (key TEXT PRIMARY KEY, value TEXT);
"""


def chat_folder(home: Path, chat: Chat) -> Path:
    return home / ".cursor/chats" / hashlib.md5(chat.cwd.encode()).hexdigest() / chat.id


def write_meta(home: Path, chat: Chat) -> None:
    meta = {
        "schemaVersion": 1,
        "createdAtMs": chat.started_ms,
        "hasConversation": bool(chat.turns),
        **({"title": chat.title} if chat.title else {}),
        "updatedAtMs": chat.now_ms,
        "cwd": chat.cwd,
    }
    put_file(chat_folder(home, chat) / "meta.json", compact(meta).encode())


def cursor_options(**options: object) -> Json:
    return {"providerOptions": {"cursor": options}}


def assistant_message(response: Response) -> Json:
    blocks: list[Json] = []
    if response.thought:
        blocks.append(
            {
                "type": "reasoning",
                "text": response.thought,
                "signature": "c2lnbmVk",
                **cursor_options(modelName=MODEL),
            }
        )
    if response.redacted:
        blocks.append({"type": "redacted-reasoning", "data": "aGlkZGVu"})
    blocks += response.odd_blocks
    if response.text:
        blocks.append({"type": "text", "text": response.text})
    blocks += [
        {"type": "tool-call", "toolCallId": call.id, "toolName": call.name, "args": call.arguments}
        for call in response.calls
    ]
    return {"role": "assistant", "id": "1", "content": blocks}


def tool_message(call: Call) -> Json:
    block = {
        "type": "tool-result",
        "toolCallId": call.id,
        "toolName": call.name,
        "result": call.result,
        "experimental_content": [{"type": "text", "text": call.result}],
    }
    outcome = {"output": {call.outcome: {}}, "isError": call.outcome != "success"}
    return {
        "role": "tool",
        "id": call.id,
        "content": [block],
        **cursor_options(highLevelToolCallResult=outcome),
    }


def steps(response: Response, clock: Iterator[int]) -> Iterator[bytes]:
    if response.thought:
        yield message(
            (3, message((1, response.thought), (2, 1000), (3, next(clock)), (4, next(clock))))
        )
    if response.text:
        yield message((1, message((1, response.text), (2, next(clock)), (3, next(clock)))))
    for call in response.calls:
        yield message(
            (
                2,
                message(
                    (PAYLOAD_FIELD[call.name], b""),
                    (57, call.id),
                    (59, next(clock)),
                    (60, next(clock)),
                ),
            )
        )


class Store:
    def __init__(self, home: Path, chat: Chat) -> None:
        self.chat = chat
        self.folder = chat_folder(home, chat)
        self.blobs: dict[str, bytes] = {}
        self.meta: Json = {}
        self.odd_fields = b""
        self.compacted_turns = 0

    def put(self, blob: bytes | Json, lost: bool = False) -> bytes:
        data = blob if isinstance(blob, bytes) else compact(blob).encode()
        digest = hashlib.sha256(data).digest()
        if not lost:
            self.blobs[digest.hex()] = data
        return digest

    def put_messages(self, turns: list[Turn]) -> list[bytes]:
        refs = []
        for turn in turns:
            refs.append(
                self.put(
                    {
                        "role": "user",
                        "content": turn.content(),
                        **cursor_options(requestId=self.request_id(turn)),
                    }
                )
            )
            for response in turn.responses:
                blobs = [assistant_message(response), *map(tool_message, response.calls)]
                refs += [self.put(blob, response.lost) for blob in blobs]
        return refs

    def request_id(self, turn: Turn) -> str:
        return stable_id(f"{self.chat.id} {turn.at_ms}")

    def put_turn(self, turn: Turn) -> bytes:
        request = self.request_id(turn)
        clock = itertools.count(turn.at_ms + 1000, 1000)
        prompt = self.put(message((1, turn.prompt), (2, stable_id(request)), (25, turn.at_ms)))
        refs = [self.put(step, r.lost) for r in turn.responses for step in steps(r, clock)]
        return self.put(
            message((1, message((1, prompt), *((2, ref) for ref in refs), (3, request))))
        )

    def put_root(self) -> bytes:
        chat = self.chat
        archive = b""
        context = (
            f"<user_info>\nWorkspace Path: {chat.cwd}\n</user_info>\n<rules>\nBe brief.\n</rules>"
        )
        refs = [
            self.put({"role": "system", "content": "You help with code."}),
            self.put({"role": "user", "content": context}),
        ]
        if self.compacted_turns:
            text = "Summary of the earlier turns."
            refs.append(
                self.put({"role": "user", "content": text, **cursor_options(isSummary=True)})
            )
            replaced = self.put_messages(chat.turns[: self.compacted_turns])
            archive = message(
                (13, self.put(message(*((1, ref) for ref in replaced), (2, text), (4, refs[-1]))))
            )
        refs += self.put_messages(chat.turns[self.compacted_turns :])
        head = message(
            *((1, ref) for ref in refs), (5, message((1, 700 * len(refs)), (2, 200_000)))
        )
        tail = message(
            *((8, self.put_turn(turn)) for turn in chat.turns),
            (9, "file://" + quote(chat.cwd)),
            (10, 1),
            (22, "cli"),
            (26, chat.started_ms),
        )
        return self.put(head + self.odd_fields + tail + archive)

    def commit(self, leave_in_wal: bool = False) -> None:
        """Add a root for the chat so far. A live or killed CLI leaves its commit in the WAL."""
        meta = {
            "agentId": self.chat.id,
            "latestRootBlobId": self.put_root().hex(),
            "name": self.chat.title or "New Agent",
            "mode": "default",
            "createdAt": self.chat.started_ms,
            "lastUsedModel": MODEL,
            "blobEncryptionKey": "CANARY-blob-key",
            **self.meta,
        }
        self.folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.folder / "store.db")) as database:
            database.executescript(SCHEMA)
            with database:
                # Sorted by hash, so that row order tells a reader nothing.
                database.executemany(
                    "INSERT OR IGNORE INTO blobs VALUES (?, ?)", sorted(self.blobs.items())
                )
                database.execute(
                    "REPLACE INTO meta VALUES ('0', ?)", [compact(meta).encode().hex()]
                )
            names = ["store.db", "store.db-wal"] if leave_in_wal else []
            before_checkpoint = {name: (self.folder / name).read_bytes() for name in names}
        for name, data in before_checkpoint.items():
            put_file(self.folder / name, data)
