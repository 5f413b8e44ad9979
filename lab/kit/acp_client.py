"""A client of the Agent Client Protocol, for recording. It allows each tool call once."""

import json
import subprocess
from contextlib import suppress
from pathlib import Path

from lab.kit.model import wait_for_request
from lab.kit.values import Json


class AcpClient:
    def __init__(self, *command: str) -> None:
        # Node makes a stream that it shares with us non-blocking, so its errors go to a file.
        with (Path.home() / "lab/agent.err").open("a") as errors:
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True
            )
        self.last_id = 0
        self.place: Json = {"cwd": str(Path.cwd()), "mcpServers": []}
        self.call("initialize", protocolVersion=1, clientCapabilities={})

    def send(self, **message: object) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def begin(self, method: str, **params: object) -> None:
        self.last_id += 1
        self.send(id=self.last_id, method=method, params=params)

    def receive(self) -> Json:
        """The next message that is not a request."""
        assert self.process.stdout
        for line in self.process.stdout:
            message: Json = json.loads(line) if line.startswith("{") else {}
            if "method" not in message or "id" not in message:
                return message
            if message["method"] == "session/request_permission":
                options = message["params"]["options"]
                once = next(one["optionId"] for one in options if one["kind"] == "allow_once")
                outcome = {"outcome": "selected", "optionId": once}
                self.send(id=message["id"], result={"outcome": outcome})
            else:
                self.send(id=message["id"], error={"code": -32601, "message": "Method not found"})
        raise EOFError("the agent has exited; see ~/lab/agent.err")

    def response(self) -> Json:
        """The response to the last request, with its `result` or `error`."""
        while (message := self.receive()).get("id") != self.last_id:
            pass
        return message

    def call(self, method: str, **params: object) -> Json:
        self.begin(method, **params)
        response = self.response()
        if "error" in response:
            raise RuntimeError(f"{method}: {response['error']}")
        return dict(response["result"] or {})

    def new_session(self) -> str:
        return str(self.call("session/new", **self.place)["sessionId"])

    def load(self, session: str) -> None:
        self.call("session/load", sessionId=session, **self.place)

    def begin_prompt(self, session: str, text: str) -> None:
        self.begin("session/prompt", sessionId=session, prompt=[{"type": "text", "text": text}])

    def prompt(self, session: str, text: str) -> None:
        """Runs a turn, which may fail."""
        self.begin_prompt(session, text)
        self.response()

    def prompt_and_cancel(self, session: str, text: str) -> None:
        """Cancels the turn as soon as its reply has begun."""
        self.begin_prompt(session, text)
        wait_for_request(text)
        update = None
        while update != "agent_message_chunk":
            update = self.receive().get("params", {}).get("update", {}).get("sessionUpdate")
        self.send(method="session/cancel", params={"sessionId": session})
        self.response()

    def close(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(10)
        self.process.terminate()
        self.process.wait()
