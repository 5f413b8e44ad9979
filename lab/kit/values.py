"""JSON objects, and the files that hold them."""

import json
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def write_json(path: Path, value: object, indent: int | None = 2) -> None:
    """Write by rename, since the scripted model may be reading the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(path.name + ".new")
    draft.write_text(json.dumps(value, indent=indent, ensure_ascii=False) + "\n", encoding="utf-8")
    draft.replace(path)


def read_lines(path: Path) -> list[Json]:
    """The finished lines of a JSONL file that may be growing, or not there yet."""
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in lines]


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def json_line(value: object) -> bytes:
    return compact(value).encode() + b"\n"
