"""Cuts Codex's own prompts and tool manuals out of a rollout."""

from pathlib import Path
from typing import Any

from lab.kit.trimming import shorten, trim_lines
from lab.kit.values import Json

MANUALS = {"base_instructions", "developer_instructions", "instructions", "tools", "host_skills"}


def without_manuals(value: Any) -> Any:
    if isinstance(value, list):
        return [without_manuals(item) for item in value]
    if not isinstance(value, dict):
        return value
    bulk = MANUALS | ({"content"} if value.get("role") == "developer" else set())
    return {
        key: shorten(item, 1 if key == "tools" else None) if key in bulk else without_manuals(item)
        for key, item in value.items()
    }


def trim_rollout(data: bytes, root: Path) -> bytes:
    def trim_record(record: Json) -> Json:
        trimmed: Json = without_manuals(record)
        # The offset counts bytes of another rollout, which shrinks too.
        if base := trimmed.get("payload", {}).get("history_base"):
            (path,) = root.glob(f"*sessions/**/rollout-*{base['thread_id']}.jsonl")
            base["end_byte_offset"] = len(
                trim_rollout(path.read_bytes()[: base["end_byte_offset"]], root)
            )
        return trimmed

    return trim_lines(data, trim_record)


def trim(path: Path) -> bytes:
    if not path.match("rollout-*.jsonl"):
        return path.read_bytes()
    return trim_rollout(path.read_bytes(), next(p for p in path.parents if p.name == ".codex"))
