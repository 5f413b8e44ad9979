"""Units, dates and encodings that the generator shares."""

from __future__ import annotations

import json
import time
from typing import Any

Json = dict[str, Any]

MB = 1_000_000
FIRST_DAY = 1_767_225_600  # 2026-01-01T00:00:00Z
SPAN_SECONDS = 181 * 86_400


encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def stamp(seconds: float) -> str:
    whole = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))
    return f"{whole}.{int(seconds % 1 * 1000):03d}Z"
