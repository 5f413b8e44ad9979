"""Records the Claude Code fixtures from the real CLI."""

import subprocess
from pathlib import Path

from lab.claude import cases
from lab.claude.trim import trim
from lab.claude.truth import THREADS
from lab.kit.recording import HOME, TRUTH, case_name, keep, main, recorded_home, write_truth

CASES = {case_name(case): case for case in cases.CASES}
KEPT = [".claude/projects/**/*", ".claude/history.jsonl", ".claude/agents/*"]


def play(name: str) -> None:
    CASES[name]()
    version = subprocess.check_output(["claude", "--version"], text=True).split()[0]
    write_truth(HOME, "claude", version, CASES[name].__doc__, [t.expected() for t in THREADS])


def make(name: str, fixture: Path) -> None:
    with recorded_home("claude", name, ". /opt/lab/claude/prepare") as home:
        keep(home, KEPT, fixture / "home", trim)
        keep(home, [TRUTH], fixture)


if __name__ == "__main__":
    main("claude", CASES, make, play)
