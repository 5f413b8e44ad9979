"""A scripted Anthropic Messages server. directives.py says how a prompt steers it.

--script is a JSON object {"words in a prompt": "directives"}, read again on every
request, so that recorded prompts can look natural. Its keys "@title" and "@summary"
set the answers to the CLI's own title and compaction requests.

--log gets two JSON lines per request, joined by "n":
    {"event":"request", "n", "time", "kind", "session", "agent", "model", "input"}
    {"event":"response", "n", "time", "id", "blocks", "usage", "outcome"}
"input" lists every text sent since the last assistant message, tool results
included: grep it to prove that something reached the model. "kind" is turn, title,
compact or side. "outcome" is complete, dropped (the client hung up) or error.
Usage differs for every n. --bodies keeps each whole request as DIR/<n>.json.
"""

import json
import re
import uuid
from pathlib import Path

from lab.claude.directives import Step
from lab.claude.planner import classify, exchanges, plan, texts
from lab.kit.loopback import Exchange, Model, command_line
from lab.kit.values import Json, write_json

ERRORS = {
    400: "invalid_request_error",
    401: "authentication_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def usage_for(n: int) -> Json:
    short, long = 300 + 5 * n, 40 + 11 * n
    return {
        "input_tokens": 100 + n,
        "output_tokens": 20 + 3 * n,
        "cache_read_input_tokens": 2000 + 7 * n,
        "cache_creation_input_tokens": short + long,
        "cache_creation": {"ephemeral_5m_input_tokens": short, "ephemeral_1h_input_tokens": long},
        "service_tier": "standard",
    }


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def content_block(step: Step) -> tuple[Json, Json, list[Json]]:
    """A finished block, the fields that start out empty, and the deltas that fill them."""
    verb, arg = step
    if verb == "tool":
        call = {"type": "tool_use", "id": new_id("toolu"), "name": arg[0], "input": arg[1]}
        return (
            call,
            {"input": {}},
            [{"type": "input_json_delta", "partial_json": json.dumps(arg[1])}],
        )
    if verb == "think":
        signature = "c2NyaXB0ZWQ="
        deltas = [
            {"type": "thinking_delta", "thinking": arg},
            {"type": "signature_delta", "signature": signature},
        ]
        return (
            {"type": "thinking", "thinking": arg, "signature": signature},
            {"thinking": "", "signature": ""},
            deltas,
        )
    words = re.findall(r"\s*\S+\s*", arg)
    return (
        {"type": "text", "text": arg},
        {"text": ""},
        [{"type": "text_delta", "text": word} for word in words],
    )


class Messages(Exchange):
    streaming = False

    def do_HEAD(self) -> None:
        self.send_response(200)
        self.end_headers()

    def do_POST(self) -> None:
        raw, path = self.read_body(), self.path.split("?")[0]
        if path == "/v1/messages/count_tokens":
            self.reply(200, {"input_tokens": len(raw) // 4})
        elif path == "/v1/messages":
            self.answer(json.loads(raw), next(self.server.numbers))
        else:
            self.fail(404)

    def answer(self, body: Json, n: int) -> None:
        if bodies := self.server.options.bodies:
            write_json(bodies / f"{n}.json", {"headers": dict(self.headers), **body})
        kind = classify(body)
        self.server.note(
            event="request",
            n=n,
            kind=kind,
            session=self.headers.get("x-claude-code-session-id"),
            agent=self.headers.get("x-claude-code-agent-id"),
            model=body["model"],
            input=texts(exchanges(body["messages"])[0]),
        )
        steps, usage = plan(body, kind, self.server.script()), usage_for(n)
        if status := dict(steps).get("error"):
            self.server.note(event="response", n=n, id=None, blocks=[], usage=None, outcome="error")
            self.fail(int(status))
            return
        if size := dict(steps).get("usage"):
            usage["input_tokens"] = int(size)
        message = {
            "id": new_id("msg"),
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": [],
            "stop_reason": None,
            "stop_sequence": None,
            "usage": usage,
        }
        self.streaming, outcome = bool(body.get("stream")), "complete"
        try:
            self.respond(message, steps)
        except ConnectionError:
            outcome, usage["output_tokens"] = "dropped", 1
        self.server.note(
            event="response",
            n=n,
            id=message["id"],
            blocks=message["content"],
            usage=usage,
            outcome=outcome,
        )

    def respond(self, message: Json, steps: list[Step]) -> None:
        stop, usage = "tool_use" if "tool" in dict(steps) else "end_turn", message["usage"]
        if self.streaming:
            self.open_stream({"request-id": new_id("req")})
        # As with the real API, the true output count comes only at the end.
        self.emit("message_start", message={**message, "usage": {**usage, "output_tokens": 1}})
        for verb, arg in steps:
            if verb == "hang":
                self.pause(float(arg))
            elif verb == "slow":
                gap, text = arg.split(" ", 1)
                self.send_block(message["content"], ("say", text), float(gap))
            elif verb != "usage":
                self.send_block(message["content"], (verb, arg), 0)
        self.emit(
            "message_delta",
            delta={"stop_reason": stop, "stop_sequence": None},
            usage={"output_tokens": usage["output_tokens"]},
        )
        self.emit("message_stop")
        if not self.streaming:
            self.reply(200, {**message, "stop_reason": stop})

    def send_block(self, content: list[Json], step: Step, gap: float) -> None:
        index = len(content)
        block, empty, deltas = content_block(step)
        content.append(block)
        self.emit("content_block_start", index=index, content_block={**block, **empty})
        for delta in deltas:
            self.emit("content_block_delta", index=index, delta=delta)
            self.pause(gap)
        self.emit("content_block_stop", index=index)

    def emit(self, kind: str, **fields: object) -> None:
        if self.streaming:
            self.send_event(kind, **fields)

    def fail(self, status: int) -> None:
        error = {"type": ERRORS.get(status, "api_error"), "message": f"scripted {status}"}
        self.reply(status, {"type": "error", "error": error})


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("--bodies", type=Path)
    Model(Messages, parser.parse_args()).serve_forever()
