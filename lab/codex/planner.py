"""Reads a Responses request and decides what the scripted model answers.

The newest prompt steers the model with {{directives}}, run in order:

    {{say TEXT}}          an assistant message
    {{slow N TEXT}}       the same, streamed over N seconds
    {{think TEXT}}        a reasoning item with TEXT as its summary
    {{hang N}}            keep the response open and silent for N seconds
    {{sh COMMAND}}        run COMMAND through whichever shell tool is on offer
    {{escalate COMMAND}}  the same, asking to leave the sandbox (raises an approval)
    {{ask QUESTION}}      request_user_input, options Yes and No (Plan mode only)
    {{call NAME JSON}}    any function tool; NAME may be NAMESPACE.NAME
    {{custom NAME TEXT}}  any freeform tool: apply_patch, or exec (JavaScript)
    {{fail STATUS}}       answer with that HTTP error

A tool directive ends one response; the rest run when its result comes back.
With nothing left to do the model says "Echo: PROMPT" or, after a tool, "Done."
In a tool's arguments $AGENT stands for the newest agent_id seen in a result.
Codex's own requests get fixed answers: a compaction summary, the title "Scripted title".

    Delegate {{call collaboration.spawn_agent {"task_name": "kid", "message": "Count the files."}}}
"""

import json
import re

from lab.kit.values import Json

Step = tuple[str, str]
DIRECTIVE = re.compile(r"\{\{(\w+) ?(.*?)\}\}(?!\})", re.S)
TOOL_VERBS = {"sh", "escalate", "ask", "call", "custom"}
INJECTED = re.compile(
    r"\s*(<(environment_context|turn_aborted|subagent_notification|user_instructions)>"
    r"|# AGENTS\.md|Message Type: FINAL_ANSWER)"
)


def text_of(item: Json) -> str:
    content = item.get("content") or []
    if isinstance(content, str):
        return content
    return "\n".join(part.get("text") or part.get("encrypted_content") or "" for part in content)


def newest_prompt(items: list[Json]) -> tuple[str, int]:
    """The newest prompt, and how many tool calls have followed it."""
    calls = 0
    for item in reversed(items):
        if item.get("type") in ("function_call", "custom_tool_call"):
            calls += 1
        addressed = item.get("role") == "user" or item.get("type") == "agent_message"
        if addressed and not INJECTED.match(text_of(item)):
            return text_of(item), calls
    return "", calls


def next_steps(prompt: str, calls: int, kind: str, script: dict[str, str]) -> list[Step]:
    """The (verb, argument) pairs that make up this response."""
    if kind == "compaction":
        return [("say", "Summary of the work so far.")]
    if kind != "turn":
        return [("say", '{"title": "Scripted title"}')]
    source = next(
        (script[key] for key in sorted(script, key=len, reverse=True) if key in prompt), prompt
    )
    responses: list[list[Step]] = [[]]
    for verb, argument in DIRECTIVE.findall(source):
        responses[-1].append((verb, argument))
        if verb in TOOL_VERBS:
            responses.append([])
    steps = responses[calls] if calls < len(responses) else []
    if not any(verb in TOOL_VERBS or verb in ("say", "slow") for verb, _ in steps):
        steps.append(("say", "Done." if calls else "Echo: " + DIRECTIVE.sub("", prompt).strip()))
    return steps


def tool_item(verb: str, argument: str, body: Json, tag: str) -> Json:
    offered = {tool.get("name") for tool in body.get("tools") or []}
    agents = re.findall(r'agent_id\\":\\"([\w-]+)', json.dumps(body["input"]))
    argument = argument.replace("$AGENT", agents[-1] if agents else "")
    if verb in ("sh", "escalate"):
        extra = (
            {"sandbox_permissions": "require_escalated", "justification": "May I?"}
            if verb == "escalate"
            else {}
        )
        if "shell" in offered:
            verb, argument = (
                "call",
                "shell " + json.dumps({"command": ["bash", "-lc", argument], **extra}),
            )
        elif "shell_command" in offered:
            verb, argument = "call", "shell_command " + json.dumps({"command": argument, **extra})
        elif "exec_command" in offered:
            verb, argument = "call", "exec_command " + json.dumps({"cmd": argument, **extra})
        else:  # Code mode: the shell is reached from JavaScript.
            verb, argument = (
                "custom",
                f"exec text(await tools.exec_command({json.dumps({'cmd': argument, **extra})}))",
            )
    elif verb == "ask":
        choices = [{"label": label, "description": label + "."} for label in ("Yes", "No")]
        question = {"id": "q1", "header": "Question", "question": argument, "options": choices}
        verb, argument = "call", "request_user_input " + json.dumps({"questions": [question]})
    name, _, payload = argument.partition(" ")
    namespace, _, name = name.rpartition(".")
    item: Json = {
        "call_id": f"call_{tag}",
        "name": name,
        **({"namespace": namespace} if namespace else {}),
    }
    if verb == "custom":
        return {
            "type": "custom_tool_call",
            "id": f"ctc_{tag}",
            "status": "completed",
            "input": payload,
            **item,
        }
    if namespace == "collaboration" and "gAAAA" not in payload:
        item["encrypted_function_args"] = []  # Without this Codex stores the message as ciphertext.
    return {"type": "function_call", "id": f"fc_{tag}", "arguments": payload, **item}


def classify(body: Json, headers: dict[str, str], prompt: str) -> str:
    if "CONTEXT CHECKPOINT COMPACTION" in prompt:  # Older versions send no request_kind.
        return "compaction"
    if "title" in json.dumps((body.get("text") or {}).get("format", "")):
        return "title"
    return str(json.loads(headers.get("x-codex-turn-metadata", "{}")).get("request_kind", "turn"))
