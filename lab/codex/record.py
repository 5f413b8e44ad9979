"""Records the Codex fixtures from the real CLI. An earlier release is installed on first use."""

import os
import subprocess
import tempfile
from pathlib import Path

from lab.codex import cases, old_cases
from lab.codex.drive import Served
from lab.codex.trim import trim
from lab.codex.truth import THREADS
from lab.kit.recording import HOME, TRUTH, case_name, keep, main, played, sealed, write_truth

CASES = {case_name(case): case for case in [*cases.CASES, *old_cases.CASES]}
KEPT = [".codex/*sessions/**/rollout-*", ".codex/session_index.jsonl", ".codex/history.jsonl"]


def play(name: str) -> None:
    CASES[name]()
    for server in {thread.server for thread in THREADS if isinstance(thread, Served)}:
        server.close()
    version = subprocess.check_output(["codex", "--version"], text=True).split()[-1]
    write_truth(HOME, "codex", version, CASES[name].__doc__, [t.expected() for t in THREADS])


def install(release: str) -> Path:
    pinned = os.environ.get("PROVIDER_CLIS", Path(tempfile.gettempdir(), "provider-clis"))
    prefix = Path(f"{pinned}-codex-{release}")
    if not (prefix / "node_modules").exists():
        subprocess.run(["npm", "install", "--prefix", prefix, f"@openai/codex@{release}"], check=True)
    return prefix


def make(name: str, fixture: Path) -> None:
    prepare, clis = "/opt/lab/codex/prepare && cd shop", None
    if old := old_cases.CASES.get(CASES[name]):
        prepare, clis = f"MODEL={old[1]} {prepare}", install(old[0])
    with played("codex", name, prepare, clis) as home:
        if CASES[name] is old_cases.migrated:
            keep(home, KEPT, fixture / "before", trim)
            sealed(home, "codex migrate-rollouts --apply")
        keep(home, KEPT, fixture / "home", trim)
        keep(home, [TRUTH], fixture)


if __name__ == "__main__":
    main("codex", CASES, make, play)
