"""The Cursor stand-in's `--print`."""

import sys

from lab.cursor.chat import Response
from lab.cursor.session import Session, now_ms
from lab.kit.agent import Generation, ModelError, has_quirk
from lab.kit.values import compact

USAGE = {"inputTokens": 900, "outputTokens": 40, "cacheReadTokens": 8000, "cacheWriteTokens": 7}


def print_turn(session: Session, prompt: str, streams: bool) -> None:
    """It fires no prompt hook and no `stop`. A failure shows only on stderr."""

    def emit(kind: str, **fields: object) -> None:
        if streams or kind == "result":
            print(compact({"type": kind, **fields, "session_id": session.chat.id}), flush=True)

    def say(role: str, text: str) -> None:
        emit(role, message={"role": role, "content": [{"type": "text", "text": text}]})

    def show(response: Response) -> None:
        if response.text:
            say("assistant", response.text)
        for call in response.calls:
            result = {"result": {"success": {"stdout": call.result}}}
            for subtype, body in [("started", {"args": call.arguments}), ("completed", result)]:
                tool_call = {"shellToolCall": body}
                emit("tool_call", subtype=subtype, call_id=call.id, tool_call=tool_call)

    started = now_ms()
    session.hook("sessionStart", is_background_agent=False)
    emit("system", subtype="init", cwd=session.chat.cwd, model="Auto", permissionMode="default")
    say("user", prompt)
    if has_quirk("usage-limit"):
        sys.exit("You have reached your usage limit.")
    try:
        reply = session.turn(prompt, Generation(), show)
    except ModelError as error:
        sys.exit(f"Error: {error}")
    took = now_ms() - started
    emit("result", subtype="success", is_error=False, duration_ms=took, result=reply, usage=USAGE)
    session.hook("sessionEnd", reason="completed")
