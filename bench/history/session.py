"""What happens in a session, whichever provider writes it."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from history.values import MB, Json, encode, stamp

if TYPE_CHECKING:
    from history.plan import Corpus


# kind: (where it is planted, the query, the text around it)
NEEDLES = {
    "prompt": ("prompt", "quokkaflume", "why does the {} job stall"),
    "reply": ("reply", "marzipanotter", "The cause is the {} cache."),
    "tool_input": ("tool_input", "vexillogrep", "{} --all"),
    "deep_tool_output": ("tool_output", "obsidianwombat", "fatal: {} refused the lease"),
    "cjk_phrase": ("prompt", "连接池泄漏", "请检查数据库{}的问题并修复"),
    "snake_case": ("tool_output", "reconcile_zephyr_ledger", "    total = {}(rows)"),
    "camel_case": ("tool_output", "hydrateNarwhalManifest", "  await client.{}(id);"),
    "file_path": ("tool_input", "src/billing/tamarind_gateway.rs", "wc -l {}"),
}


@dataclass
class Project:
    cwd: str
    paths: list[str]
    files: dict[str, str] = field(default_factory=dict)


@dataclass
class ToolCall:
    kind: str  # read, edit, write, shell or image
    path: str = ""
    command: str = ""
    output: str = ""  # what the tool returned, or the file as it was before an edit
    old: str = ""
    new: str = ""
    failed: bool = False


class Session:
    """One transcript: decides what happens; a subclass decides how it is written."""

    provider = ""

    def __init__(self, corpus: Corpus, project: Project, start: float) -> None:
        self.corpus, self.project, self.clock = corpus, project, start
        self.text, self.rng = corpus.text, corpus.text.rng
        self.totals = corpus.totals[self.provider]
        self.lines: list[bytes] = []
        self.size = 0
        self.context_tokens = 15_000
        self.working_set = [self.text.zipf(project.paths) for _ in range(3)]
        self.needles: list[str] = []
        self.native_id = ""
        self.path = Path()

    def write_prompt(self, prompt: str) -> None:
        raise NotImplementedError

    def write_response(self, thought: str, reply: str, calls: list[ToolCall]) -> None:
        raise NotImplementedError

    def emit(self, record: Json) -> None:
        line = encode(record).encode() + b"\n"
        self.lines.append(line)
        self.size += len(line)

    def tick(self, seconds: float = 2.0) -> str:
        self.clock += self.rng.random() * seconds
        return stamp(self.clock)

    def spend(self, output_chars: int) -> tuple[int, int, int]:
        """Return the (new, cached, output) tokens of the next response."""
        new, cached = self.text.size(900, 1.0, 30_000), self.context_tokens
        self.context_tokens = cached + new if cached < 160_000 else 20_000
        return new, cached, 20 + output_chars // 4

    def plant(self, place: str) -> str:
        """Return the text of a waiting needle that belongs in this place, or nothing."""
        for kind in self.needles:
            where, query, frame = NEEDLES[kind]
            if where == place:
                self.needles.remove(kind)
                self.corpus.planted[kind].append(self.native_id)
                return " " + frame.format(query)
        return ""

    def tool_call(self) -> ToolCall:
        text, rng, project = self.text, self.rng, self.project
        if needle := self.plant("tool_input"):
            return ToolCall("shell", command=needle.strip(), output=text.log(300, project.paths))
        if needle := self.plant("tool_output"):
            before, after = (text.log(n, project.paths)[:n] for n in (24_000, 3_000))
            return ToolCall("shell", command="make check", output=f"{before}\n{needle}\n{after}")

        if rng.random() < 0.2:
            self.working_set = [*self.working_set[-7:], text.zipf(project.paths)]
        path, roll = rng.choice(self.working_set), rng.random()
        if roll < 0.04 or path not in project.files:
            project.files[path] = text.code(text.size(6_500, 0.9, 90_000))
        content = project.files[path]
        if roll < 0.04:
            return ToolCall("write", path, new=content)
        if roll < 0.36:
            if len(content) > 6_000 and rng.random() < 0.5:
                start = content.find("\n", rng.randrange(len(content) - 5_000)) + 1
                content = content[start : start + text.size(3_500, 0.5, 20_000)]
            return ToolCall("read", path, output=content)
        if roll < 0.56:
            start = content.rfind("\n", 0, rng.randrange(len(content) + 1)) + 1
            old = content[start : start + text.size(250, 0.9, 4_000)]
            new = old[: len(old) // 2] + text.code(text.size(150, 1.0, 4_000))
            project.files[path] = content[:start] + new + content[start + len(old) :]
            return ToolCall("edit", path, output=content, old=old, new=new)
        if roll < 0.563:
            return ToolCall(
                "image", "screenshot.png", output=text.base64(text.size(130_000, 0.7, MB))
            )

        length = text.size(800, 1.5, 30_000)
        if roll < 0.72:
            found = text.code(length).splitlines()
            output = "\n".join(f"{path}:{3 * n + 7}:{line}" for n, line in enumerate(found) if line)
            return ToolCall("shell", command=f"rg -n -C3 {text.name()} src", output=output)
        command = rng.choice(("pytest -v -k", "make", "git log --grep", "docker compose logs"))
        output = text.log(length, project.paths)
        return ToolCall("shell", "", f"{command} {text.name()}", output, failed=rng.random() < 0.1)

    def turn(self, budget: int, counter: str = "prompts") -> None:
        text, rng = self.text, self.rng
        self.tick(400)
        self.totals[counter] += 1
        self.write_prompt(text.prose(text.size(140, 1.1, 8_000)) + self.plant("prompt"))
        for _ in range(text.size(6, 1.0, 80)):
            calls = [self.tool_call() for _ in range(rng.choice((1, 1, 1, 1, 2, 3)))]
            self.totals["tool_calls"] += len(calls)
            thought = text.prose(text.size(300, 1.0, 8_000)) if rng.random() < 0.55 else ""
            remark = text.prose(text.size(90, 0.6, 1_000)) if rng.random() < 0.4 else ""
            self.write_response(thought, remark, calls)
            if self.size >= budget:
                break
        self.write_response("", text.prose(text.size(700, 0.8, 8_000)) + self.plant("reply"), [])

    def run(self, budget: int) -> None:
        while self.size < budget or self.needles:
            self.turn(budget)
        self.totals["sessions"] += 1
        self.save()

    def save(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(b"".join(self.lines))
        os.utime(self.path, (self.clock, self.clock))
        self.totals.update(bytes=self.size, files=1, lines=len(self.lines))
        self.corpus.saved.append((self.size, self.provider, self.native_id, self.path))


def diff_lines(call: ToolCall) -> list[str]:
    removed = ["-" + line for line in call.old.splitlines()]
    return removed + ["+" + line for line in call.new.splitlines()]
