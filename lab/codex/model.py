"""A scripted Responses API server. planner.py says how a prompt steers it.

--script names a JSON object {"words in a prompt": "{{directives}}"}, read anew on
every request, so that prompts can stay natural and a subagent can be scripted.

The log has two JSON lines per request, joined by "n":
    {"event": "request", "thread", "kind", "prompt", "headers", "body"}
    {"event": "response", "thread", "kind", "items", "usage"}  usage is null if cut off
Usage differs on every response, and numbering continues from an existing log.
"""

import json
import re
from contextlib import suppress

from lab.codex.planner import TOOL_VERBS, Step, classify, newest_prompt, next_steps, tool_item
from lab.kit.loopback import Exchange, Model, command_line
from lab.kit.values import Json


def usage_for(n: int) -> Json:
    tokens_in, tokens_out = 1000 + 137 * n, 40 + 7 * n
    return {
        "input_tokens": tokens_in,
        "input_tokens_details": {"cached_tokens": 200 + 31 * n},
        "output_tokens": tokens_out,
        "output_tokens_details": {"reasoning_tokens": 10 + n},
        "total_tokens": tokens_in + tokens_out,
    }


class Responses(Exchange):
    items: list[Json]

    def do_POST(self) -> None:
        body = json.loads(self.read_body())
        headers = {name.lower(): value for name, value in self.headers.items()}
        prompt, calls = newest_prompt(body.get("input", []))
        kind, n = classify(body, headers, prompt), next(self.server.numbers)
        thread = headers.get("thread-id") or headers.get("thread_id") or headers.get("session_id")
        label = {"n": n, "kind": kind, "thread": thread}
        self.server.note(event="request", **label, prompt=prompt, headers=headers, body=body)
        self.items, usage = [], None
        with suppress(OSError):  # Codex hangs up on an interrupt.
            usage = self.respond(next_steps(prompt, calls, kind, self.server.script()), body, n)
        self.server.note(event="response", **label, items=self.items, usage=usage)

    def respond(self, steps: list[Step], body: Json, n: int) -> Json | None:
        if status := dict(steps).get("fail"):
            self.reply(int(status), {"error": {"message": "Scripted failure."}})
            return None
        self.open_stream()
        self.send_event("response.created", response={"id": f"resp_{n}"})
        phase = "commentary" if steps[-1][0] in TOOL_VERBS else "final_answer"
        for index, (verb, argument) in enumerate(steps):
            tag = f"{n}_{index}"
            if verb == "hang":
                self.pause(float(argument))
            elif verb == "think":
                self.think(argument, tag)
            elif verb == "say":
                self.say(argument, tag, phase, 0)
            elif verb == "slow":
                seconds, text = argument.split(" ", 1)
                self.say(text, tag, phase, float(seconds))
            else:
                self.done(tool_item(verb, argument, body, tag))
        self.send_event("response.completed", response={"id": f"resp_{n}", "usage": usage_for(n)})
        return usage_for(n)

    def think(self, text: str, tag: str) -> None:
        item = {"type": "reasoning", "id": f"rs_{tag}", "summary": []}
        self.send_event("response.output_item.added", item=item)
        self.send_event(
            "response.reasoning_summary_text.delta", item_id=item["id"], summary_index=0, delta=text
        )
        self.done(
            {
                **item,
                "summary": [{"type": "summary_text", "text": text}],
                "encrypted_content": "b3BhcXVl",
            }
        )

    def say(self, text: str, tag: str, phase: str, seconds: float) -> None:
        item = {
            "type": "message",
            "id": f"msg_{tag}",
            "role": "assistant",
            "content": [],
            "phase": phase,
        }
        self.send_event("response.output_item.added", item=item)
        words = re.findall(r"\s*\S+", text)
        for word in words:
            self.send_event("response.output_text.delta", item_id=item["id"], delta=word)
            self.pause(seconds / len(words))
        self.done({**item, "content": [{"type": "output_text", "text": text}]})

    def done(self, item: Json) -> None:
        self.send_event("response.output_item.done", item=item)
        self.items.append(item)


if __name__ == "__main__":
    Model(Responses, command_line(__doc__).parse_args()).serve_forever()
