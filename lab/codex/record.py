"""Records the Codex fixtures from the real CLI. An earlier release is installed on first use."""

import json
from pathlib import Path

from lab.codex import cases, old_cases
from lab.codex.drive import ServerThread, version
from lab.codex.trim import trim
from lab.codex.truth import THREADS
from lab.kit.recording import (
    HOME,
    TRUTH,
    case_name,
    install_release,
    keep,
    main,
    recorded_home,
    sealed,
    write_truth,
)
from lab.kit.values import write_json

CASES = {case_name(case): case for case in [*cases.CASES, *old_cases.CASES]}
KEPT = [".codex/*sessions/**/rollout-*", ".codex/session_index.jsonl", ".codex/history.jsonl"]


def play(name: str) -> None:
    CASES[name]()
    for server in {thread.server for thread in THREADS if isinstance(thread, ServerThread)}:
        server.close()
    write_truth(HOME, "codex", version(), CASES[name].__doc__, [t.expected() for t in THREADS])


def migrate(home: Path, fixture: Path) -> None:
    """Keep what the earlier release wrote, then let the pinned one rewrite it."""
    keep(home, KEPT, fixture / "before", trim)
    (fixture / "expected-before.json").write_bytes((home / "before" / TRUTH).read_bytes())
    sealed(home, "codex migrate-rollouts --apply && codex --version >version")
    rewriter = (home / "version").read_text().split()[-1]
    write_json(home / TRUTH, json.loads((home / TRUTH).read_bytes()) | {"cli_version": rewriter})


def make(name: str, fixture: Path) -> None:
    prepare = "/opt/lab/codex/prepare && cd shop"
    clis = None
    if old := old_cases.CASES.get(CASES[name]):
        release, model = old
        prepare = f"MODEL={model} {prepare}"
        clis = install_release("@openai/codex", release)
    with recorded_home("codex", name, prepare, clis) as home:
        if CASES[name] is old_cases.migrated:
            migrate(home, fixture)
        keep(home, KEPT, fixture / "home", trim)
        keep(home, [TRUTH], fixture)


if __name__ == "__main__":
    main("codex", CASES, make, play)
