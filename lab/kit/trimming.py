"""Cuts a vendor's own prompts and tool manuals out of a record, and leaves its shape."""

import json
from collections.abc import Callable
from typing import Any

from lab.kit.values import Json, json_line

KEPT_CHARACTERS = 80


def shorten(value: Any, items: int | None = None) -> Any:
    """Cut every long string, and every list to `items`."""
    if isinstance(value, str) and len(value) > KEPT_CHARACTERS:
        return value[:KEPT_CHARACTERS] + "[cut]"
    if isinstance(value, list):
        return [shorten(item, items) for item in value[:items]]
    if isinstance(value, dict):
        return {key: shorten(item, items) for key, item in value.items()}
    return value


def trim_lines(data: bytes, trim: Callable[[Json], Json]) -> bytes:
    """A line that `trim` does not change stays byte for byte."""
    lines = []
    for line in data.splitlines(keepends=True):
        trimmed = trim(json.loads(line))
        lines.append(line if trimmed == json.loads(line) else json_line(trimmed))
    return b"".join(lines)
