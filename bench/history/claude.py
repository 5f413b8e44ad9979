"""Writes a session as a Claude Code transcript."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING, Any

from history.session import Project, Session, ToolCall, diff_lines
from history.values import MB, Json, encode

if TYPE_CHECKING:
    from history.plan import Corpus


class ClaudeSession(Session):
    provider = "claude"

    def __init__(
        self, corpus: Corpus, project: Project, start: float, parent: ClaudeSession | None = None
    ) -> None:
        super().__init__(corpus, project, start)
        self.session_id: str = parent.session_id if parent else self.text.uuid()
        self.agent_id = "a" + self.text.hex(16) if parent else ""
        self.native_id = self.session_id + (f"/agent-{self.agent_id}" if parent else "")
        folder = corpus.home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", project.cwd)
        self.path = folder / (self.native_id.replace("/", "/subagents/") + ".jsonl")
        self.model = self.rng.choice(("claude-opus-4-6", "claude-sonnet-4-6"))
        self.last_uuid: str | None = None
        self.prompt_id = self.last_prompt = ""
        self.title = self.text.prose(20)[:60]

    def note(self, kind: str, **body: Any) -> None:
        self.emit({"type": kind, **body, "sessionId": self.session_id})

    def entry(self, kind: str, **body: Any) -> None:
        record: Json = {"parentUuid": self.last_uuid, "isSidechain": bool(self.agent_id)}
        if kind == "user":
            record["promptId"] = self.prompt_id
        if self.agent_id:
            record["agentId"] = self.agent_id
        self.last_uuid = self.text.uuid()
        record.update(type=kind, **body, uuid=self.last_uuid, timestamp=self.tick(6))
        record.update(userType="external", entrypoint="cli", cwd=self.project.cwd)
        record.update(sessionId=self.session_id, version="2.1.161", gitBranch="main")
        self.emit(record)

    def write_prompt(self, prompt: str) -> None:
        self.prompt_id, self.last_prompt = self.text.uuid(), prompt[:200]
        first = not self.lines
        self.entry("user", message={"role": "user", "content": prompt}, permissionMode="default")
        if first:
            skills = {"type": "skill_listing", "content": self.corpus.instructions[:6_000]}
            self.entry("attachment", attachment=skills)
        if not self.agent_id:
            ids = {"messageId": self.last_uuid}
            snapshot: Json = {**ids, "trackedFileBackups": {}, "timestamp": self.tick(0)}
            self.emit({"type": "file-history-snapshot", **ids, "snapshot": snapshot})

    def write_response(self, thought: str, reply: str, calls: list[ToolCall]) -> None:
        text = self.text
        tools = [self.describe(call) for call in calls]
        if calls and not self.agent_id and self.rng.random() < 0.008:
            tools.append(self.delegate())
        call_ids = [text.token("toolu_01") for _ in tools]
        blocks: list[Json] = []
        if thought:
            signature = text.base64(300 + len(thought) * 4 // 3)
            blocks.append({"type": "thinking", "thinking": thought, "signature": signature})
        if reply:
            blocks.append({"type": "text", "text": reply})
        for call_id, (name, arguments, _, _) in zip(call_ids, tools, strict=True):
            blocks.append({"type": "tool_use", "id": call_id, "name": name, "input": arguments})

        new, cached, output = self.spend(len(thought + reply) + sum(len(c.new) for c in calls))
        short, long = (new, 0) if self.agent_id else (0, new)
        self.totals.update(responses=1, input=3, output=output, cache_read=cached)
        self.totals.update(cache_write_5m=short, cache_write_1h=long)
        usage = {
            "input_tokens": 3,
            "cache_creation_input_tokens": new,
            "cache_read_input_tokens": cached,
            "cache_creation": {
                "ephemeral_5m_input_tokens": short,
                "ephemeral_1h_input_tokens": long,
            },
            "output_tokens": output,
            "service_tier": "standard",
        }
        head = {
            "model": self.model,
            "id": text.token("msg_01"),
            "type": "message",
            "role": "assistant",
        }
        tail = {
            "stop_reason": "tool_use" if tools else "end_turn",
            "stop_sequence": None,
            "usage": usage,
        }
        request_id = text.token("req_011")
        for block in blocks:  # one line per block, each repeating the response's usage
            self.entry(
                "assistant", message={**head, "content": [block], **tail}, requestId=request_id
            )
        asked_by = self.last_uuid
        for call_id, (_, _, content, detail) in zip(call_ids, tools, strict=True):
            result = {"tool_use_id": call_id, "type": "tool_result", "content": content}
            if isinstance(detail, str):
                result["is_error"] = True
            message = {"role": "user", "content": [result]}
            self.entry(
                "user", message=message, toolUseResult=detail, sourceToolAssistantUUID=asked_by
            )
        if not tools and not self.agent_id:
            self.entry(
                "system", subtype="turn_duration", durationMs=self.text.size(40_000, 1.0, MB)
            )
            self.note("last-prompt", lastPrompt=self.last_prompt, leafUuid=self.last_uuid)
            self.note("ai-title", aiTitle=self.title)
            self.note("permission-mode", permissionMode="default")

    def describe(self, call: ToolCall) -> tuple[str, Json, Any, Any]:
        """Return the tool's name, input, result content and toolUseResult."""
        path = f"{self.project.cwd}/{call.path}"
        if call.kind == "read":
            lines = call.output.split("\n")
            numbered = "\n".join([f"{n}\t{line}" for n, line in enumerate(lines, 1)])
            file = {
                "filePath": path,
                "content": call.output,
                "numLines": len(lines),
                "startLine": 1,
            }
            return "Read", {"file_path": path}, numbered, {"type": "text", "file": file}
        if call.kind == "image":
            source = {"type": "base64", "data": call.output, "media_type": "image/png"}
            detail: Json = {"type": "image", "file": {"base64": call.output, "type": "image/png"}}
            return "Read", {"file_path": path}, [{"type": "image", "source": source}], detail
        if call.kind == "write":
            detail = {
                "type": "create",
                "filePath": path,
                "content": call.new,
                "structuredPatch": [],
            }
            arguments = {"file_path": path, "content": call.new}
            return "Write", arguments, f"File created successfully at: {path}", detail
        if call.kind == "edit":
            detail = {"filePath": path, "oldString": call.old, "newString": call.new}
            detail.update(originalFile=call.output, structuredPatch=[{"lines": diff_lines(call)}])
            arguments = {"file_path": path, "old_string": call.old, "new_string": call.new}
            return "Edit", arguments, f"The file {path} has been updated successfully.", detail
        arguments = {"command": call.command, "description": self.text.prose(20)}
        if call.failed:
            content = f"Exit code 1\n{call.output}"
            return "Bash", arguments, content, f"Error: {content}"
        detail = {"stdout": call.output, "stderr": "", "interrupted": False, "isImage": False}
        return "Bash", arguments, call.output, detail

    def delegate(self) -> tuple[str, Json, Any, Any]:
        child = ClaudeSession(self.corpus, self.project, self.clock, parent=self)
        child.turn(MB, counter="subagent_prompts")
        child.save()
        child.path.with_suffix(".meta.json").write_text(encode({"agentType": "Explore"}))
        self.totals.update(subagents=1, tool_calls=1)
        self.clock = child.clock
        task, answer = (json.loads(child.lines[n])["message"]["content"] for n in (0, -1))
        arguments = {"description": task[:30], "prompt": task, "subagent_type": "Explore"}
        detail = {
            "status": "completed",
            "prompt": task,
            "agentId": child.agent_id,
            "content": answer,
        }
        return "Agent", arguments, answer, detail
