"""A scripted Chat Completions server. The newest user message picks the script.

Put `@@` and JSON anywhere in a prompt:

    hello @@{"think": "hm", "say": "hi"}
    list  @@[{"tools": [["bash", {"command": "ls"}]]}, {"say": "done"}]

A list is one step per response: the second step answers the first one's tool results.
To keep prompts natural, put {"words in a prompt": [steps]} in the --script file, or
POST /script {"match": "words in a prompt", "steps": [...]}. The newest match wins.

Keys of a step, all optional, applied in this order:

    fail    HTTP status to answer with
    times   with `fail`: fail only this often, then play the rest of the step
    think   reasoning text
    say     answer text
    slow    seconds between words
    hang    seconds to hold the stream open after the text
    tools   [[name, arguments], ...]
    usage   overrides for prompt, cached, completion, reasoning

With no script, or past its end, the answer is `ok N`. Usage differs for every request.

The log has two lines per request, joined by "n". The event `request` has the kind, session,
prompt, tool names and messages; `done` (with usage), `failed` or `dropped` says how it ended.
"""

import json
import math
import re
from collections import Counter

from lab.kit.loopback import Exchange, Model, command_line
from lab.kit.values import Json, write_json

FAILURES: Counter[str] = Counter()


def text_of(message: Json) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(p.get("text", "") for p in content)


def steps_for(prompt: str, script: dict[str, list[Json]]) -> list[Json]:
    for match in reversed(script):
        if match in prompt:
            return script[match]
    try:
        steps, _ = json.JSONDecoder().raw_decode(prompt.partition("@@")[2])
    except ValueError:
        return []
    return steps if isinstance(steps, list) else [steps]


class Chat(Exchange):
    def own_request(self, request: Json) -> tuple[str, str] | None:
        """The kind and the fixed answer of a request that the CLI makes for itself."""
        return None

    def session(self) -> str | None:
        """The session that a request belongs to, if the CLI says."""
        return None

    def do_POST(self) -> None:
        request = json.loads(self.read_body())
        if self.path == "/script":
            with self.server.lock:
                script = self.server.script()
                script.pop(request["match"], None)
                write_json(
                    self.server.options.script, script | {request["match"]: request["steps"]}
                )
            self.reply(200, {})
        else:
            self.answer(request, next(self.server.numbers))

    def answer(self, request: Json, n: int) -> None:
        messages = request["messages"]
        last = max(i for i, message in enumerate(messages) if message["role"] == "user")
        prompt = text_of(messages[last])
        played = sum(message["role"] == "assistant" for message in messages[last:])
        remaining = steps_for(prompt, self.server.script())[played:]
        kind = "turn"
        step: Json = remaining[0] if remaining else {"say": f"ok {n}"}
        if own := self.own_request(request):
            kind, step = own[0], {"say": own[1]}
        about = {"n": n, "kind": kind, "session": self.session(), "prompt": prompt}
        tools = [tool["function"]["name"] for tool in request.get("tools", [])]
        self.server.note(event="request", **about, tools=tools, messages=messages)
        if "fail" in step and FAILURES[prompt] < step.get("times", math.inf):
            FAILURES[prompt] += 1
            self.server.note(event="failed", **about, status=step["fail"])
            self.reply(step["fail"], {"error": {"message": "scripted failure"}})
            return
        try:
            self.play(step, n, about)
        except ConnectionError:
            self.server.note(event="dropped", **about)

    def play(self, step: Json, n: int, about: Json) -> None:
        def send(delta: Json, finish: str | None = None, **more: object) -> None:
            choice = {"index": 0, "delta": delta, "finish_reason": finish}
            chunk = {"id": f"chatcmpl-{n}", "model": "scripted", "choices": [choice], **more}
            self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

        self.open_stream()
        send({"role": "assistant"})
        for key, field in ("think", "reasoning_content"), ("say", "content"):
            for word in re.findall(r"\s*\S+\s*", step.get(key, "")):
                send({field: word})
                self.pause(step.get("slow", 0))
        self.pause(step.get("hang", 0))
        for i, (name, arguments) in enumerate(step.get("tools", [])):
            function = {"name": name, "arguments": json.dumps(arguments)}
            send(
                {
                    "tool_calls": [
                        {
                            "index": i,
                            "id": f"call_{n}_{i}",
                            "type": "function",
                            "function": function,
                        }
                    ]
                }
            )
        usage = {
            "prompt": 1000 + 10 * n,
            "cached": 200 + n,
            "completion": 50 + n,
            "reasoning": 10 + n if "think" in step else 0,
            **step.get("usage", {}),
        }
        self.server.note(event="done", **about, usage=usage)
        send(
            {},
            "tool_calls" if step.get("tools") else "stop",
            usage={
                "prompt_tokens": usage["prompt"],
                "completion_tokens": usage["completion"],
                "total_tokens": usage["prompt"] + usage["completion"],
                "prompt_tokens_details": {"cached_tokens": usage["cached"]},
                "completion_tokens_details": {"reasoning_tokens": usage["reasoning"]},
            },
        )
        self.wfile.write(b"data: [DONE]\n\n")


def serve(handler: type[Chat]) -> None:
    Model(handler, command_line(__doc__).parse_args()).serve_forever()
