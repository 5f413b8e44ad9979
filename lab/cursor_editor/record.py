"""Composes the database of Cursor's editor, in the shapes that public ones have."""

import sqlite3
from contextlib import closing
from pathlib import Path

from lab.kit.composing import compose, stable_id
from lab.kit.values import Json, compact, write_json

USER = ".config/Cursor/User"
FOLDER = "/home/dev/shop"
BEGAN = 1_780_000_000_000
# Nothing that holds this text may reach the archive.
SECRET = "made-up-secret"


def save(path: Path, items: dict[str, object], rows: dict[str, Json | None]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA page_size = 512")
        tables: dict[str, dict[str, object]] = {"ItemTable": items, "cursorDiskKV": {**rows}}
        for table, values in tables.items():
            database.execute(
                f"CREATE TABLE {table} (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)"
            )
            stored = [
                (key, None if value is None else compact(value)) for key, value in values.items()
            ]
            database.executemany(f"INSERT INTO {table} VALUES (?, ?)", stored)


def said(kind: int, minute: int, text: str = "", **more: object) -> Json:
    return {
        "type": kind,
        "bubbleId": stable_id(f"bubble {minute} {text}"),
        "createdAt": f"2026-05-28T20:{30 + minute}:00.000Z",
        "text": text,
        "tokenCount": {"inputTokens": 0, "outputTokens": 0},
        **more,
    }


def tool(minute: int, name: str, params: Json, result: Json, **more: object) -> Json:
    call = {"name": name, "toolCallId": f"tool_{minute}", "status": "completed", **more}
    return said(
        2, minute, toolFormerData={**call, "params": compact(params), "result": compact(result)}
    )


def plain(home: Path) -> list[Json]:
    """A chat with tools, edits and a prompt that was taken back, beside made-up credentials."""
    chat = stable_id("cursor editor chat")
    file = {"relativeWorkspacePath": "postage.py"}
    lines = {"oldStart": 4, "oldLines": 2, "newStart": 4, "newLines": 2}
    chunk = {
        "diffString": "  def band(grams):\n- return grams < 100\n+ return grams <= 100",
        **lines,
    }
    review = {"precomputedDiff": {"lines": [{"type": "added", "content": "# Grams."}]}}
    index = {"query": "bands", "repositoryInfo": {"pathEncryptionKey": SECRET}}
    undone = said(1, 7, "Double every price.")
    messages = [
        said(1, 0, "Why is a 100 g parcel in the wrong band?"),
        said(2, 1, "Running the tests.", thinking={"text": "The bands may overlap."}),
        tool(2, "codebase_search", index, {"file": "postage.py"}, toolCallBinary=SECRET),
        tool(
            3, "run_terminal_cmd", {"command": "pytest"}, {"output": "band 1 != 0", "exitCodeV2": 1}
        ),
        tool(4, "search_replace", file, {"diff": {"chunks": [chunk]}}),
        tool(
            5, "edit_file_v2", file, {"afterContentId": "composer.content.1"}, additionalData=review
        ),
        said(
            2, 6, "The boundary is right now.", tokenCount={"inputTokens": 2100, "outputTokens": 90}
        ),
        said(1, 8, "Leave the £ prices alone."),
        said(2, 9, errorDetails={"error": {"details": {"title": "The usage limit is reached"}}}),
    ]
    rows: dict[str, Json | None] = {
        f"composerData:{chat}": {
            "_v": 16,
            "composerId": chat,
            "name": "Postage bands",
            "createdAt": BEGAN,
            "modelConfig": {"modelName": "composer-2.5"},
            "workspaceIdentifier": {"uri": {"scheme": "file", "fsPath": FOLDER}},
            "blobEncryptionKey": SECRET,
            "speculativeSummarizationEncryptionKey": SECRET,
            "fullConversationHeadersOnly": [{"bubbleId": it["bubbleId"]} for it in messages],
        },
        f"composerData:{stable_id('empty')}": {"fullConversationHeadersOnly": []},
        f"composerData:{stable_id('deleted')}": None,
        "agentKv:blob:00": {"content": SECRET},
    }
    rows.update({f"bubbleId:{chat}:{it['bubbleId']}": it for it in [*messages, undone]})
    save(home / USER / "globalStorage/state.vscdb", {"cursorAuth/accessToken": SECRET}, rows)
    return [
        {
            "native_id": chat,
            "cwd": FOLDER,
            "title": "Postage bands",
            "prompts": ["Why is a 100 g parcel in the wrong band?", "Leave the £ prices alone."],
            "replies": ["Running the tests.", "The boundary is right now."],
            "tool_calls": ["codebase_search", "run_terminal_cmd", "search_replace", "edit_file_v2"],
            "tool_errors": 1,
            "tool_output_contains": ["band 1 != 0"],
            "abandoned": ["Double every price."],
            "usage": {"input": 2100, "output": 90},
        }
    ]


def inline(home: Path) -> list[Json]:
    """An early chat, with its messages in its own row and its folder in a workspace's list."""
    chat = stable_id("cursor editor inline")
    prompt, reply = "Where are the labels printed?", "In the back room, once a day."
    conversation = [{"type": 1, "text": prompt}, {"type": 2, "text": reply}]
    row = {"composerId": chat, "createdAt": BEGAN, "conversation": conversation}
    save(home / USER / "globalStorage/state.vscdb", {}, {f"composerData:{chat}": row})
    storage = home / USER / "workspaceStorage/5f1d0c3a9b7e4d2c8a6f0e1b3d5c7a90"
    listed: dict[str, object] = {"composer.composerData": {"allComposers": [{"composerId": chat}]}}
    save(storage / "state.vscdb", listed, {})
    write_json(storage / "workspace.json", {"folder": f"file://{FOLDER}"})
    return [{"native_id": chat, "cwd": FOLDER, "prompts": [prompt], "replies": [reply]}]


if __name__ == "__main__":
    compose("cursor_editor", [plain, inline])
