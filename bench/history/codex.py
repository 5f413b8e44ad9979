"""Writes a session as a Codex rollout."""

from __future__ import annotations

import time
from collections import Counter
from typing import TYPE_CHECKING, Any

from history.session import Project, Session, ToolCall, diff_lines
from history.values import FIRST_DAY, SPAN_SECONDS, Json, encode, stamp

if TYPE_CHECKING:
    from history.plan import Corpus


CODEX_UPGRADE = FIRST_DAY + SPAN_SECONDS // 2  # later rollouts use the paginated format
CODEX_MODEL = "gpt-5.4"


class CodexSession(Session):
    provider = "codex"

    def __init__(self, corpus: Corpus, project: Project, start: float) -> None:
        super().__init__(corpus, project, start)
        self.native_id = self.text.uuid(7, f"{int(start * 1000):012x}")
        name = time.strftime("%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S", time.gmtime(start))
        self.path = corpus.home / ".codex/sessions" / f"{name}-{self.native_id}.jsonl"
        self.running_usage: Counter[str] = Counter()
        self.last_count: Json | None = None
        self.turn_id = ""
        self.paginated = start >= CODEX_UPGRADE
        meta = {"id": self.native_id, "timestamp": stamp(start), "cwd": project.cwd}
        meta.update(
            originator="codex-tui", cli_version="0.133.0", source="cli", model_provider="openai"
        )
        if self.paginated:
            meta.update(cli_version="0.177.3", session_id=self.native_id, history_mode="paginated")
        self.record("session_meta", {**meta, "base_instructions": {"text": corpus.instructions}})
        context = f"<environment_context>\n  <cwd>{project.cwd}</cwd>\n</environment_context>"
        self.message("user", "input_text", context)

    def record(self, kind: str, payload: Json) -> None:
        ordinal = {"ordinal": len(self.lines)} if self.paginated else {}
        self.emit({"timestamp": self.tick(), **ordinal, "type": kind, "payload": payload})

    def item(self, kind: str, **payload: Any) -> None:
        self.record("response_item", {"type": kind, **payload})

    def event(self, kind: str, **payload: Any) -> None:
        self.record("event_msg", {"type": kind, **payload})

    def echo(self, kind: str, payload: Json, item_kind: str, item: Json) -> None:
        """Repeat a response item as the event that this rollout's format keeps for the UI."""
        if self.paginated:
            item = {"type": item_kind, "id": self.text.uuid(7), **item}
            ids = {"thread_id": self.native_id, "turn_id": self.turn_id}
            self.event("item_completed", **ids, item=item, completed_at_ms=int(self.clock * 1000))
        else:
            self.event(kind, **payload)

    def message(self, role: str, kind: str, text: str) -> None:
        self.item("message", role=role, content=[{"type": kind, "text": text}])

    def write_prompt(self, prompt: str) -> None:
        self.turn_id = self.text.uuid(7)
        self.event("task_started", turn_id=self.turn_id, model_context_window=258_400)
        context = {
            "turn_id": self.turn_id,
            "cwd": self.project.cwd,
            "approval_policy": "on-request",
        }
        sandbox = {"type": "workspace-write", "network_access": False}
        self.record("turn_context", {**context, "sandbox_policy": sandbox, "model": CODEX_MODEL})
        self.message("user", "input_text", prompt)
        typed = {"content": [{"type": "text", "text": prompt, "text_elements": []}]}
        self.echo("user_message", {"message": prompt, "images": []}, "UserMessage", typed)
        self.event("token_count", info=self.last_count)  # repeats the last count: not new spending

    def write_response(self, thought: str, reply: str, calls: list[ToolCall]) -> None:
        if thought:
            gist = thought[:300]
            summary = [{"type": "summary_text", "text": gist}]
            sealed = "gAAAAAB" + self.text.base64(800 + 2 * len(thought))
            self.echo("agent_reasoning", {"text": gist}, "Reasoning", {"summary_text": [gist]})
            self.item("reasoning", summary=summary, content=None, encrypted_content=sealed)
        if reply:
            said = {"content": [{"type": "Text", "text": reply}]}
            self.echo("agent_message", {"message": reply}, "AgentMessage", said)
            self.message("assistant", "output_text", reply)
        for call in calls:
            self.write_call(call, self.text.token("call_"))

        new, cached, output = self.spend(len(thought + reply) + sum(len(c.new) for c in calls))
        self.totals.update(responses=1, input=new, output=output, cache_read=cached)
        last = {
            "input_tokens": new + cached,
            "cached_input_tokens": cached,
            "output_tokens": output,
        }
        last.update(reasoning_output_tokens=len(thought) // 4, total_tokens=new + cached + output)
        self.running_usage.update(last)
        total = dict(self.running_usage)
        if self.paginated:
            ids = {
                "thread_id": self.native_id,
                "turn_id": self.turn_id,
                "session_id": self.native_id,
            }
            ids.update(response_id="resp_" + self.text.hex(48), model=CODEX_MODEL)
            self.record("token_usage_record", {**ids, "usage": last, "thread_token_usage": total})
        self.last_count = {"total_token_usage": total, "last_token_usage": last}
        self.event("token_count", info=self.last_count)
        if not calls:
            self.event("task_complete", turn_id=self.turn_id, last_agent_message=reply)

    def write_call(self, call: ToolCall, call_id: str) -> None:
        ids = {"call_id": call_id, "turn_id": self.turn_id}
        if call.kind in ("edit", "write"):
            diff = "\n".join(diff_lines(call))
            action = "Update" if call.kind == "edit" else "Add"
            patch = f"*** Begin Patch\n*** {action} File: {call.path}\n{diff}\n*** End Patch"
            done = f"Success. Updated the following files:\nM {call.path}\n"
            changes = {call.path: {"type": action.lower(), "unified_diff": diff}}
            self.item("custom_tool_call", call_id=call_id, name="apply_patch", input=patch)
            ended: Json = {"changes": changes, "status": "completed", "stdout": done}
            self.echo("patch_apply_end", {**ids, **ended, "success": True}, "FileChange", ended)
            self.item("custom_tool_call_output", call_id=call_id, output=done)
        elif call.kind == "image":
            arguments = encode({"path": call.path})
            image = {"type": "input_image", "image_url": f"data:image/png;base64,{call.output}"}
            self.item("function_call", name="view_image", arguments=arguments, call_id=call_id)
            self.item("function_call_output", call_id=call_id, output=[image])
        else:
            command, status = call.command or f"cat {call.path}", int(call.failed)
            arguments = encode({"cmd": command, "workdir": self.project.cwd})
            header = f"Chunk ID: {self.text.hex(6)}\nProcess exited with code {status}\nOutput:\n"
            ended = {"command": ["/bin/bash", "-lc", command], "aggregated_output": call.output}
            ended.update(exit_code=status, status="failed" if call.failed else "completed")
            self.item("function_call", name="exec_command", arguments=arguments, call_id=call_id)
            self.echo("exec_command_end", {**ids, **ended}, "CommandExecution", ended)
            self.item("function_call_output", call_id=call_id, output=header + call.output)
