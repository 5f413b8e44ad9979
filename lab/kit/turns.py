"""What a reader must find after some scripted turns, from their steps and the model's log."""

from collections.abc import Sequence
from dataclasses import dataclass

from lab.kit.model import Exchange, Step, exchanges, texts_in, tools_in, total_usage
from lab.kit.values import Json


@dataclass
class Turn:
    prompt: str  # Empty if nobody typed one.
    steps: Sequence[Step]
    errors: int = 0  # How many of its tool calls fail.
    outputs: Sequence[str] = ()  # Texts that its tool results contain.


def completed() -> list[Exchange]:
    """The responses that were sent whole. Only these report their usage."""
    return [exchange for exchange in exchanges() if exchange.outcome == "complete"]


def thread_truth(live: Sequence[Turn], abandoned: Sequence[Turn], paid: list[Exchange]) -> Json:
    steps = [step for turn in live for step in turn.steps]
    return {
        "prompts": [turn.prompt for turn in live if turn.prompt],
        "replies": texts_in(steps),
        "tool_calls": tools_in(steps),
        "tool_errors": sum(turn.errors for turn in live),
        "tool_output_contains": [text for turn in live for text in turn.outputs],
        "abandoned": [text for turn in abandoned for text in [turn.prompt, *texts_in(turn.steps)]],
        "usage": total_usage([exchange.usage for exchange in paid]),
    }
