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
    recorded_home,
    write_truth,
)
from lab.opencode import cases, cases_v2
from lab.opencode.drive import DATA, SESSIONS, sql
from lab.opencode.server import OPENCODE_2, Server

CASES = {case_name(case): case for case in [*cases.CASES, *cases_v2.CASES]}
KEPT = [
    f"{DATA}/{name}"
    for name in ("opencode.db", "opencode.db-wal", "tool-output/*", "storage/**/*", "shell/*/*")
]
LAST_JSON_RELEASE = "1.1.65"
# Small pages shrink the many empty tables and indexes, and change no row.
REPACK = "PRAGMA journal_mode=DELETE; PRAGMA page_size=512; VACUUM; PRAGMA journal_mode=WAL"


def play(name: str) -> None:
    case = CASES[name]
    is_v2 = case in cases_v2.CASES
    if case is cases_v2.v2_upgraded:
        cases_v2.before_the_upgrade()
    server = Server(OPENCODE_2) if is_v2 else Server()
    case(server)
    time.sleep(1.5)  # Summaries are written after the turn ends.
    version = server.get("/api/info" if is_v2 else "/global/health")["version"]
    server.kill()
    if case not in (cases.wal_only, cases.legacy_json):
        sql(REPACK)
    write_truth(HOME, "opencode", version, case.__doc__, [s.expected() for s in SESSIONS])


def make(name: str, fixture: Path) -> None:
    legacy = CASES[name] is cases.legacy_json
    clis = install_release("opencode-ai", LAST_JSON_RELEASE) if legacy else None
    with recorded_home("opencode", name, ". /opt/lab/opencode/prepare", clis) as home:
        keep(home, KEPT, fixture / "home")
        keep(home, [TRUTH], fixture)


if __name__ == "__main__":
    main("opencode", CASES, make, play)
