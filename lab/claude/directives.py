"""The language that tells the scripted model what to answer.

The prompt says what the model does. Directives, in the order written:

    [[say TEXT]]             a text block
    [[think TEXT]]           a thinking block
    [[tool NAME {JSON}]]     a tool call; several in one response are parallel calls
    [[bash COMMAND]]         short for a Bash call
    [[ask QUESTION|A|B]]     short for an AskUserQuestion call with options A, B
    [[hang SECONDS]]         stall here, keeping the stream open
    [[slow SECONDS TEXT]]    a text block, with this pause after each word
    [[error STATUS]]         answer with an HTTP error
    [[usage INPUT_TOKENS]]   report this input size (to provoke auto-compaction)
    [[then]]                 end this response; the rest answers the tool results

    claude -p 'go [[bash echo hi]] [[then]] [[say done]]'

The JSON of an Agent call may hold directives of its own for the subagent. A prompt
without directives gets "Echo: <prompt>"; a script that has run out gets "Done.".
Directives that arrive mid-turn (a steer) replace the running script.
"""

import json
import re
from typing import Any

Step = tuple[str, Any]
DIRECTIVE = re.compile(r"\[\[(say|think|tool|bash|ask|hang|slow|error|usage|then)\b\s*")


def parse(text: str) -> list[list[Step]]:
    """The responses that a text asks for, each a list of (verb, argument)."""
    responses: list[list[Step]] = [[]]
    arg: Any
    at = 0
    while found := DIRECTIVE.search(text, at):
        verb, start = found[1], found.end()
        try:
            if verb == "tool":
                brace = text.index("{", start)
                value, end = json.JSONDecoder().raw_decode(text, brace)
                arg, at = (text[start:brace].strip(), value), text.index("]]", end) + 2
            else:
                end = text.index("]]", start)
                arg, at = text[start:end], end + 2
        except ValueError:
            return [[("say", f"Malformed {verb} directive.")]]
        if verb == "bash":
            verb, arg = "tool", ("Bash", {"command": arg, "description": "Run a command"})
        elif verb == "ask":
            question, *labels = arg.split("|")
            options = [{"label": label, "description": label} for label in labels]
            verb, arg = (
                "tool",
                (
                    "AskUserQuestion",
                    {
                        "questions": [
                            {
                                "question": question,
                                "header": "Choice",
                                "multiSelect": False,
                                "options": options,
                            }
                        ]
                    },
                ),
            )
        if verb == "then":
            responses.append([])
        else:
            responses[-1].append((verb, arg))
    return responses


def tool(name: str, **arguments: object) -> str:
    return f"[[tool {name} {json.dumps(arguments)}]]"
