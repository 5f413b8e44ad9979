"""Decides which sessions a corpus holds, and totals the truth about them."""

from __future__ import annotations

import sysconfig
from collections import Counter
from pathlib import Path

from history.claude import ClaudeSession
from history.codex import CodexSession
from history.session import NEEDLES, Project, Session
from history.text import Text
from history.values import FIRST_DAY, MB, SPAN_SECONDS, Json

PROJECTS = 40
MEDIAN_SESSION_BYTES = 200_000
BYTES_PER_GIANT = 160 * MB  # one session of 20 MB or more for this much corpus
CODEX_SHARE = 0.35
COMMON_TERM = "error"
USAGE_KEYS = ("input", "output", "cache_read", "cache_write_5m", "cache_write_1h")


class Corpus:
    def __init__(self, home: Path, seed: int) -> None:
        self.home, self.seed = home, seed
        self.text = Text(seed)
        self.instructions = self.text.prose(21_000)
        self.projects = [self.new_project(number) for number in range(PROJECTS)]
        self.totals: dict[str, Counter[str]] = {"claude": Counter(), "codex": Counter()}
        self.planted: dict[str, list[str]] = {kind: [] for kind in NEEDLES}
        self.saved: list[tuple[int, str, str, Path]] = []

    def new_project(self, number: int) -> Project:
        text = self.text
        folders = [text.zipf(text.words) for _ in range(12)]
        paths = [f"src/{text.zipf(folders)}/{text.new_name()}.py" for _ in range(400)]
        return Project(f"/home/dev/code/{text.words[100 + number]}", paths)

    def written(self) -> int:
        return sum(totals["bytes"] for totals in self.totals.values())

    def session(self, kind: type[Session], budget: int, needles: tuple[str, ...] = ()) -> None:
        start = FIRST_DAY + self.text.rng.random() * SPAN_SECONDS
        session = kind(self, self.text.zipf(self.projects), start)
        session.needles = list(needles)
        session.run(budget)

    def fill(self, target: int) -> None:
        text, rng = self.text, self.text.rng
        kinds = (ClaudeSession, CodexSession)
        for needle in NEEDLES:
            for kind in kinds:
                self.session(kind, min(MEDIAN_SESSION_BYTES, target // 100), (needle,))
        for number in range(target // BYTES_PER_GIANT):
            self.session(kinds[number % 2], rng.randrange(20 * MB, 32 * MB))
        while (left := target - self.written()) > 0:
            budget = text.size(MEDIAN_SESSION_BYTES, 1.45, min(left, 20 * MB))
            self.session(kinds[rng.random() < CODEX_SHARE], budget)

    def truth(self) -> Json:
        counts = ["bytes", "files", "lines", "sessions", "subagents", "prompts"]
        counts += ["subagent_prompts", "responses", "tool_calls"]

        def summary(totals: Counter[str]) -> Json:
            return {**{k: totals[k] for k in counts}, "usage": {k: totals[k] for k in USAGE_KEYS}}

        size, provider, native_id, path = max(self.saved)
        return {
            "seed": self.seed,
            "python": sysconfig.get_python_version(),
            **summary(sum(self.totals.values(), Counter())),
            "providers": {name: summary(totals) for name, totals in self.totals.items()},
            "largest_session": {
                "provider": provider,
                "native_id": native_id,
                "bytes": size,
                "path": path.relative_to(self.home).as_posix(),
            },
            "common_term": COMMON_TERM,
            "needles": {
                kind: {"query": query, "place": place, "sessions": self.planted[kind]}
                for kind, (place, query, _) in NEEDLES.items()
            },
        }
