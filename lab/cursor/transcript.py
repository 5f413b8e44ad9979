"""Writes a chat as the lossy JSONL copy under projects/."""

import re
from collections.abc import Iterator
from pathlib import Path

from lab.cursor.chat import Chat
from lab.kit.composing import put_file
from lab.kit.values import Json, json_line


def records(chat: Chat) -> Iterator[Json]:
    for turn in chat.turns:
        yield {"role": "user", "message": {"content": turn.content()}}
        for response in turn.responses:
            hidden = "\n\n[REDACTED]" if response.thought or response.redacted else ""
            text = (response.text + hidden).strip()
            blocks: list[Json] = [{"type": "text", "text": text}] if text else []
            blocks += [
                {"type": "tool_use", "name": c.name, "input": c.arguments} for c in response.calls
            ]
            yield {"role": "assistant", "message": {"content": blocks}}
    # The CLI overwrites this marker at each new turn, so only the last one stays.
    if chat.turns[-1].aborted:
        yield {"type": "turn_ended", "status": "aborted", "error": "User aborted request"}
    else:
        yield {"type": "turn_ended", "status": "success"}


def write_transcript(home: Path, chat: Chat, folder: str | None = None) -> None:
    """`folder` lies under agent-transcripts/, and is the chat's id unless given."""
    slug = "-".join(re.findall("[A-Za-z0-9]+", chat.cwd))
    root = home / ".cursor/projects" / slug / "agent-transcripts"
    put_file(
        root / (chat.id if folder is None else folder) / f"{chat.id}.jsonl",
        b"".join(map(json_line, records(chat))),
    )
