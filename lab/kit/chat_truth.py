"""What a reader must find after a conversation with chat_model.py, from its script and log."""

from collections.abc import Sequence
from dataclasses import dataclass

from lab.kit.recording import HOME
from lab.kit.values import Json, read_lines, write_json
from lab.kit.waiting import wait

SCRIPT: dict[str, Sequence[Json]] = {}


@dataclass
class Turn:
    prompt: str  # Empty if nobody typed one.
    steps: Sequence[Json]
    errors: int = 0
    holds: Sequence[str] = ()


def script(match: str, *steps: Json) -> None:
    SCRIPT[match] = steps
    write_json(HOME / "lab/script.json", SCRIPT)


def logged(event: str) -> list[Json]:
    return [entry for entry in read_lines(HOME / "lab/model.log") if entry["event"] == event]


def asked(prompt: str) -> None:
    wait(
        prompt,
        lambda: any(r["kind"] == "turn" and prompt in r["prompt"] for r in logged("request")),
    )


def replies(turns: Sequence[Turn]) -> list[str]:
    return [step["say"] for turn in turns for step in turn.steps if "say" in step]


def thread_truth(live: Sequence[Turn], abandoned: Sequence[Turn], responses: list[Json]) -> Json:
    spent = [response["usage"] for response in responses]
    return {
        "prompts": [turn.prompt for turn in live if turn.prompt],
        "replies": replies(live),
        "tool_calls": [
            name for turn in live for step in turn.steps for name, _ in step.get("tools", [])
        ],
        "tool_errors": sum(turn.errors for turn in live),
        "tool_output_contains": [text for turn in live for text in turn.holds],
        "abandoned": [text for turn in abandoned for text in [turn.prompt, *replies([turn])]],
        "usage": {
            "input": sum(usage["prompt"] - usage["cached"] for usage in spent),
            "output": sum(usage["completion"] for usage in spent),
            "cache_read": sum(usage["cached"] for usage in spent),
            "cache_write_5m": 0,
            "cache_write_1h": 0,
        },
    }
