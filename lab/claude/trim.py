"""Cuts Claude Code's own prompts and tool manuals out of a transcript."""

from pathlib import Path
from typing import Any

from lab.kit.trimming import shorten, trim_lines
from lab.kit.values import Json

MANUALS = {
    "prompt_snapshot",
    "skill_listing",
    "agent_listing_delta",
    "auto_mode",
    "deferred_tools_record",
    "deferred_tools_delta",
    "remote_session_change",
}


def without_schemas(value: Any) -> Any:
    if isinstance(value, list):
        return [without_schemas(item) for item in value]
    if isinstance(value, dict):
        return {k: {} if k == "input_schema" else without_schemas(v) for k, v in value.items()}
    return value


def trim_record(record: Json) -> Json:
    kind = record.get("type")
    attachment = record.get("attachment", {}).get("type")
    if kind in ("api-request-shape", "api-request-blob"):
        return dict(shorten(without_schemas(record), items=2))
    if attachment in MANUALS:
        bulk = record.keys() & {"attachment", "rendered"}
    elif attachment == "environment":
        bulk = record.keys() & {"rendered"}
    elif kind == "user" and record.get("agentId") == "model-calls":
        bulk = {"message"}
    else:
        return record
    return record | {key: shorten(without_schemas(record[key]), items=2) for key in bulk}


def trim(path: Path) -> bytes:
    data = path.read_bytes()
    return trim_lines(data, trim_record) if ".jsonl" in path.suffixes else data
