"""Reads a Messages request and decides what the scripted model answers."""

import json

from lab.claude.directives import DIRECTIVE, Step, parse
from lab.kit.values import Json

Content = str | list[Json] | None


def blocks(content: Content) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def texts(content: Content) -> list[str]:
    found = []
    for block in blocks(content):
        if block["type"] == "tool_result":
            found += texts(block.get("content"))
        else:
            found.append(block.get("text", f"<{block['type']}>"))
    return found


def exchanges(messages: list[Json]) -> list[list[Json]]:
    """The runs of input blocks between assistant messages, newest first."""
    runs: list[list[Json]] = [[]]
    for message in messages:
        if message["role"] == "assistant":
            runs.append([])
        else:
            runs[-1] += [{**block, "role": message["role"]} for block in blocks(message["content"])]
    return runs[::-1]


def classify(body: Json) -> str:
    system = " ".join(texts(body.get("system")))
    latest = " ".join(texts(exchanges(body["messages"])[0]))
    if "create a detailed summary of" in latest:
        return "compact"
    if not body.get("tools") and "title" in system and len(system) < 8000:
        return "title"
    if "[SUGGESTION MODE" in latest or (not body.get("tools") and len(system) < 2000):
        return "side"
    return "turn"


def plan(body: Json, kind: str, script: dict[str, str]) -> list[Step]:
    """The steps of the response to this request. Depends on the request alone."""
    if kind == "title":
        return [("say", json.dumps({"title": script.get("@title", "Scripted session")}))]
    if kind == "compact":
        return [
            ("say", f"<summary>{script.get('@summary', 'Earlier work, summarised.')}</summary>")
        ]
    if kind == "side":
        return [("say", "")]
    for depth, run in enumerate(exchanges(body["messages"])):
        for text in reversed(texts(run)):
            if text.startswith("[Request interrupted"):
                break
            keys = [key for key in script if key in text and not key.startswith("@")]
            source = script[max(keys, key=text.rindex)] if keys else text
            if DIRECTIVE.search(source):
                responses = parse(source)
                return responses[depth] if depth < len(responses) else [("say", "Done.")]
        else:
            if any(block["type"] == "tool_result" for block in run):
                continue
        typed = [
            block["text"]
            for block in run
            if block["type"] == "text"
            and block["role"] == "user"
            and not block["text"].startswith("<system-reminder>")
        ]
        return [("say", f"Echo: {typed[-1].strip()[:200]}" if typed and not depth else "Done.")]
    return [("say", "Done.")]
