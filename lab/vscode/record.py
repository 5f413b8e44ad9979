"""Composes chats of VS Code, in the shapes that public chat files have."""

from pathlib import Path

from lab.kit.composing import compose, put_file, stable_id
from lab.kit.values import Json, compact, json_line, write_json

STORAGE = ".config/Code/User/workspaceStorage/5f1d0c3a9b7e4d2c8a6f0e1b3d5c7a90"
FOLDER = "/home/dev/shop"
BEGAN = 1_780_000_000_000


def request(number: int, prompt: str) -> Json:
    return {
        "requestId": f"request_{stable_id(prompt)}",
        "timestamp": BEGAN + 60_000 * number,
        "modelId": "copilot/gpt-5-mini",
        "message": {"text": prompt, "parts": [{"kind": "text", "text": prompt}]},
        "response": [],
    }


def uri(name: str) -> Json:
    return {"$mid": 1, "path": f"{FOLDER}/{name}", "scheme": "file"}


def call(name: str, label: str, **arguments: str) -> Json:
    return {"id": f"{label}__vscode-1", "name": name, "arguments": compact(arguments)}


def rendered(*lines: str) -> Json:
    """A result as the tree from which the model's input was rendered."""
    children = [{"type": 2, "text": line, "lineBreakBefore": True} for line in lines]
    return {"content": [{"$mid": 23, "value": {"node": {"type": 1, "children": children}}}]}


def save(home: Path, name: str, data: bytes) -> None:
    write_json(home / STORAGE / "workspace.json", {"folder": f"file://{FOLDER}"})
    put_file(home / STORAGE / "chatSessions" / name, data)


def change_log(home: Path) -> list[Json]:
    """A log of changes: tools, a failed edit, a request that was edited, and a usage limit."""
    chat = stable_id("vscode log")
    path = f"{FOLDER}/postage.py"
    terminal = {
        "kind": "toolInvocationSerialized",
        "toolId": "run_in_terminal",
        "toolCallId": "test",
        "toolSpecificData": {
            "kind": "terminal",
            "commandLine": {"original": "pytest -q"},
            "terminalCommandState": {"exitCode": 1},
        },
    }
    rounds = [
        {
            "response": "Running the tests.",
            "thinking": {"text": ["The bands ", "may overlap."]},
            "toolCalls": [call("run_in_terminal", "test", command="pytest -q")],
        },
        {
            "response": "",
            "toolCalls": [
                call(
                    "replace_string_in_file",
                    label,
                    filePath=path,
                    oldString=old,
                    newString="<= 100",
                )
                for label, old in [("miss", "< 99"), ("hit", "< 100")]
            ],
        },
        {"response": "The boundary in `postage.py` is right now.", "toolCalls": []},
    ]
    results = {
        "test__vscode-1": {"content": [{"$mid": 21, "value": "band 1 != 0"}]},
        "miss__vscode-1": rendered("String replacement failed: no such text."),
        "hit__vscode-1": rendered("The following files were successfully edited:", path),
    }
    metadata = {
        "toolCallRounds": rounds,
        "toolCallResults": results,
        "promptTokens": 2100,
        "outputTokens": 12,
        "resolvedModel": "gpt-5-mini",
    }
    first = ["requests", 0]
    edit = {"kind": "textEditGroup", "uri": uri("postage.py"), "edits": []}
    limit = {"errorDetails": {"code": "quotaExceeded", "message": "The quota is used up."}}
    changes: list[Json] = [
        {"kind": 0, "v": {"version": 3, "creationDate": BEGAN, "sessionId": chat, "requests": []}},
        {"kind": 1, "k": ["inputState"], "v": {"inputText": "Why is"}},
        {
            "kind": 2,
            "k": ["requests"],
            "v": [request(1, "Why is a 100 g parcel in the wrong band?")],
        },
        {"kind": 2, "k": [*first, "response"], "v": [{"value": "Running"}]},
        {"kind": 2, "k": [*first, "response"], "i": 0, "v": [{"value": "Running the tests."}]},
        {"kind": 2, "k": [*first, "response"], "v": [terminal, edit]},
        {"kind": 1, "k": [*first, "completionTokens"], "v": 90},
        {"kind": 1, "k": [*first, "result"], "v": {"metadata": metadata}},
        {"kind": 1, "k": ["customTitle"], "v": "Postage bands"},
        {"kind": 2, "k": ["requests"], "v": [request(2, "Double every price.")]},
        {"kind": 2, "k": ["requests"], "i": 1, "v": [request(3, "Leave the £ prices alone.")]},
        {"kind": 1, "k": ["requests", 1, "result"], "v": limit},
        {"kind": 3, "k": ["inputState"]},
    ]
    save(home, f"{chat}.jsonl", b"".join(map(json_line, changes)))
    save(home, f"{stable_id('vscode empty')}.jsonl", json_line({"kind": 0, "v": {"requests": []}}))
    return [
        {
            "native_id": chat,
            "cwd": FOLDER,
            "title": "Postage bands",
            "prompts": ["Why is a 100 g parcel in the wrong band?", "Leave the £ prices alone."],
            "replies": ["Running the tests.", "The boundary in `postage.py` is right now."],
            "tool_calls": ["run_in_terminal", "replace_string_in_file", "replace_string_in_file"],
            "tool_errors": 2,
            "tool_output_contains": ["band 1 != 0", f"successfully edited:\n{path}"],
            "abandoned": ["Double every price."],
            "usage": {"input": 2100, "output": 90},
        }
    ]


def document(home: Path) -> list[Json]:
    """The earlier JSON document, with only what the chat view showed."""
    chat = stable_id("vscode document")
    turn = request(1, "Where are the labels printed?")
    turn["response"] = [
        {"kind": "progressMessage", "content": {"value": "Searching"}},
        {
            "kind": "toolInvocationSerialized",
            "toolId": "copilot_findFiles",
            "toolCallId": "find",
            "invocationMessage": {"value": "Searching for `label*`"},
        },
        {"value": "They are printed by "},
        {"kind": "inlineReference", "inlineReference": uri("labels.py")},
        {"value": ", once a day."},
        {"kind": "textEditGroup", "uri": uri("labels.py"), "edits": []},
    ]
    stopped = {**request(2, "And the receipts?"), "isCanceled": True}
    whole = {"version": 3, "sessionId": chat, "creationDate": BEGAN, "requests": [turn, stopped]}
    save(home, f"{chat}.json", compact(whole).encode())
    return [
        {
            "native_id": chat,
            "cwd": FOLDER,
            "prompts": ["Where are the labels printed?", "And the receipts?"],
            "replies": ["They are printed by `labels.py`, once a day."],
            "tool_calls": ["copilot_findFiles"],
            "tool_errors": 0,
        }
    ]


if __name__ == "__main__":
    compose("vscode", [change_log, document])
