"""Records the OpenCode fixtures from the real CLI."""

import time
from pathlib import Path

from lab.kit.recording import (
    HOME,
    TRUTH,
    case_name,
    install_release,
    keep,
    main,
    played,
    write_truth,
)
from lab.opencode import cases
from lab.opencode.drive import DATA, SESSIONS, sql
from lab.opencode.server import Server

CASES = {case_name(case): case for case in cases.CASES}
KEPT = [
    f"{DATA}/{name}" for name in ("opencode.db", "opencode.db-wal", "tool-output/*", "storage/**/*")
]
LAST_JSON_RELEASE = "1.1.65"
# Small pages shrink the many empty tables and indexes, and change no row.
REPACK = "PRAGMA journal_mode=DELETE; PRAGMA page_size=512; VACUUM; PRAGMA journal_mode=WAL"


def play(name: str) -> None:
    case, server = CASES[name], Server()
    case(server)
    time.sleep(1.5)  # Summaries are written after the turn ends.
    version = server.get("/global/health")["version"]
    server.process.kill()
    server.process.wait()
    if case not in (cases.wal_only, cases.legacy_json):
        sql(REPACK)
    write_truth(HOME, "opencode", version, case.__doc__, [s.expected() for s in SESSIONS])


def make(name: str, fixture: Path) -> None:
    legacy = CASES[name] is cases.legacy_json
    clis = install_release("opencode-ai", LAST_JSON_RELEASE) if legacy else None
    with played("opencode", name, ". /opt/lab/opencode/prepare", clis) as home:
        keep(home, KEPT, fixture / "home")
        keep(home, [TRUTH], fixture)


if __name__ == "__main__":
    main("opencode", CASES, make, play)
