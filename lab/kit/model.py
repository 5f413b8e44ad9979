"""Writes the scripted model's scripts and reads its log. lab/README.md describes both files."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from lab.kit.values import Json, read_lines, write_json
from lab.kit.waiting import wait

Step = Json
SCRIPTS: dict[str, tuple[Step, ...]] = {}


def script(marker: str, *steps: Step) -> str:
    """Play these steps when `marker` appears in a conversation. Returns the marker."""
    SCRIPTS[marker] = steps
    # No indentation, because the model sends a call's input as it is written.
    write_json(Path.home() / "lab/script.json", SCRIPTS, indent=None)
    return marker


def say(text: str) -> Step:
    return {"say": text}


def think(text: str) -> Step:
    return {"think": text}


def call(name: str, arguments: Json | str, **item_fields: object) -> Step:
    return {"calls": [{"name": name, "input": arguments, "item_fields": item_fields}]}


def parallel(*calls: Step) -> Step:
    return {"calls": [one for step in calls for one in step["calls"]]}


def stall(seconds: float) -> Step:
    return {"stall": seconds}


def pace(seconds_per_word: float) -> Step:
    return {"pace": seconds_per_word}


def input_tokens(count: int) -> Step:
    return {"input_tokens": count}


def fail(status: int) -> Step:
    return {"fail": status}


def texts_in(steps: Iterable[Step]) -> list[str]:
    return [step["say"] for step in steps if "say" in step]


def tools_in(steps: Iterable[Step]) -> list[str]:
    return [one["name"] for step in steps for one in step.get("calls", [])]


@dataclass
class Exchange:
    """A request, and its response once that has ended."""

    id: str
    kind: str
    marker: str | None
    headers: dict[str, str]
    input: list[str]
    outcome: str | None = None
    blocks: list[Json] = field(default_factory=list)
    usage: dict[str, int] = field(default_factory=dict)


def exchanges() -> list[Exchange]:
    """Everything in the log, oldest first."""
    merged: dict[str, Json] = {}
    for entry in read_lines(Path.home() / "lab/model.log"):
        del entry["event"]
        merged.setdefault(entry["id"], {}).update(entry)
    return [Exchange(**fields) for fields in merged.values()]


def requests_for(marker: str) -> list[Exchange]:
    """The requests that this marker's script has answered."""
    return [exchange for exchange in exchanges() if exchange.marker == marker]


def wait_for_request(marker: str) -> Exchange:
    """The first request that this marker's script answers."""
    return wait(marker, lambda: requests_for(marker))[0]


def total_usage(usages: list[dict[str, int]]) -> Json:
    """The `usage` of expected.json."""
    keys = ["input", "output", "cache_read", "cache_write_5m", "cache_write_1h"]
    return {key: sum(usage[key] for usage in usages) for key in keys}
