"""Writes a conversation's files. conversations/<id>.db is left out: its schema is unknown."""

import sqlite3
from contextlib import closing
from pathlib import Path

from lab.antigravity.conversation import START, Conversation
from lab.kit.composing import put_file
from lab.kit.recording import PROJECT
from lab.kit.values import Json, compact, json_line

ROOT = ".gemini/antigravity-cli"
WORKSPACES = [f"file://{PROJECT}"]
LONGEST_TEXT = 4096
CHUNK_BYTES = 102_400
SUMMARIES = """
    PRAGMA page_size=1024; PRAGMA journal_mode=WAL;
    CREATE TABLE IF NOT EXISTS conversation_summaries (
        conversation_id text PRIMARY KEY, title text, preview text, step_count integer,
        workspace_uris text, parent_conversation_id text, nesting_depth integer, agent_name text,
        status text, not_fully_idle numeric, killed numeric, last_modified_time datetime)
"""


def generated(home: Path, conversation: Conversation) -> Path:
    return home / ROOT / "brain" / conversation.id / ".system_generated"


def short_form(step: Json) -> Json:
    """In transcript.jsonl each argument is JSON-encoded once more, and long text loses its
    middle."""
    short = dict(step)
    content = step.get("content", "")
    if "tool_calls" in step:
        short["tool_calls"] = [
            call | {"args": {k: compact(v) for k, v in call["args"].items()}}
            for call in step["tool_calls"]
        ]
    if (excess := len(content) - LONGEST_TEXT) > 0:
        half = LONGEST_TEXT // 2
        short["content"] = f"{content[:half]}\n<truncated {excess} bytes>\n{content[-half:]}"
        short["truncated_fields"] = ["content"]
    return short


def write_logs(
    home: Path, conversation: Conversation, full: bool = True, chunks: bool = False
) -> None:
    logs = {"transcript": [short_form(step) for step in conversation.steps]}
    if full:
        logs["transcript_full"] = conversation.steps
    folder = generated(home, conversation) / "logs"
    for name, steps in logs.items():
        data = b"".join(map(json_line, steps))
        put_file(folder / f"{name}.jsonl", data)
        for n, at in enumerate(range(0, len(data) if chunks else 0, CHUNK_BYTES)):
            put_file(folder / "chunks" / name / f"{n:08}.jsonl", data[at : at + CHUNK_BYTES])


def write_summary(
    home: Path, conversation: Conversation, parent: Conversation | None = None
) -> None:
    row = [
        conversation.id,
        conversation.title,
        "",
        conversation.index,
        compact(WORKSPACES),
        parent.id if parent else "",
        1 if parent else 0,
        "",
        "CASCADE_RUN_STATUS_IDLE",
        0,
        0,
        conversation.now().isoformat(" ", "microseconds"),
    ]
    with closing(sqlite3.connect(home / ROOT / "conversation_summaries.db")) as database, database:
        database.executescript(SUMMARIES)
        database.execute(
            f"INSERT INTO conversation_summaries VALUES ({','.join('?' * len(row))})", row
        )


def write_history(home: Path, conversation: Conversation) -> None:
    """Many real lines lack the id; here the first one does."""
    lines = [
        {
            "display": text,
            "timestamp": 1000 * (int(START.timestamp()) + n),
            "workspace": PROJECT,
            **({"conversationId": conversation.id} if n else {}),
        }
        for n, text in enumerate(conversation.values("prompts"))
    ]
    put_file(home / ROOT / "history.jsonl", b"".join(map(json_line, lines)))


def write_claim(home: Path, parent: Conversation, child: Conversation, step: int) -> None:
    claim = {
        "conversationId": child.id,
        "subagentDescriptor": {"typeName": "self", "role": "Scout"},
        "state": "SUBAGENT_STATE_ALIVE",
        "spawnStepIndex": step,
        "workspaceUris": WORKSPACES,
    }
    put_file(generated(home, parent) / "subagents" / f"{child.id}.json", json_line(claim))
