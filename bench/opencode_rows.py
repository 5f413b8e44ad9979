#!/usr/bin/env -S python3 -B
"""Time a sync of one changed row in an OpenCode database of many sessions.

    bench/opencode_rows.py LONGHOUSE_BINARY [--sessions 2000]

Each database is a recorded fixture with its session repeated under new ids. Exit 1 unless the
median change syncs in under a twentieth of the first import's time, in every one of them.
"""

import argparse
import json
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

FIXTURES = Path(__file__).resolve().parent.parent / "tests/fixtures/opencode"
CASES = ("plain", "tools")
DATABASE = ".local/share/opencode/opencode.db"
ID_COLUMNS = {
    "session": {"id"},
    "message": {"id", "session_id"},
    "part": {"id", "message_id", "session_id"},
    "event_sequence": {"aggregate_id"},
}
CHANGES = 7
TARGET = 20


def multiply(database: sqlite3.Connection, sessions: int) -> None:
    for table, ids in ID_COLUMNS.items():
        columns = [column[1] for column in database.execute(f"PRAGMA table_info({table})")]
        values = ", ".join(
            f"`{name}` || '_' || n" if name in ids else f"`{name}`" for name in columns
        )
        database.execute(
            "WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < ?) "
            f"INSERT INTO {table} SELECT {values} FROM copies CROSS JOIN {table}",
            [sessions - 1],
        )


def change_one_row(database: sqlite3.Connection, n: int, word: str) -> None:
    texts = database.execute(
        "SELECT id FROM part WHERE json_extract(data, '$.type') = 'text'"
    ).fetchall()
    database.execute(
        "UPDATE part SET data = json_set(data, '$.text', ?), time_updated = time_updated + 1 "
        "WHERE id = ?",
        [word, texts[len(texts) * n // CHANGES][0]],
    )


def run(binary: Path, home: Path, *args: str) -> tuple[float, Any]:
    """Milliseconds taken, and what was printed."""
    start = time.perf_counter()
    printed = subprocess.check_output([binary, "--json", *args], env={"HOME": str(home)})
    return 1000 * (time.perf_counter() - start), json.loads(printed)


def timed_sync(binary: Path, home: Path, sessions_changed: int) -> float:
    taken, report = run(binary, home, "sync")
    if report["sessions_changed"] != sessions_changed or report["problems"]:
        sys.exit(f"expected {sessions_changed} changed sessions: {report}")
    return taken


def measure(binary: Path, case: str, sessions: int) -> float:
    """Prints a line of figures, and returns the ratio."""
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(shutil.copytree(FIXTURES / case / "home", Path(scratch, "home")))
        with closing(sqlite3.connect(home / DATABASE, isolation_level=None)) as database:
            # The fixtures have tiny pages, to be small. OpenCode's own have this size.
            database.executescript("PRAGMA journal_mode=DELETE; PRAGMA page_size=4096; VACUUM")
            multiply(database, sessions)
            database.execute("PRAGMA journal_mode=WAL")
            (parts,) = database.execute("SELECT count(*) FROM part").fetchone()
            first = timed_sync(binary, home, sessions)
            changes = []
            for n in range(CHANGES):
                change_one_row(database, n, word := f"obsidianwombat{n}")
                changes.append(timed_sync(binary, home, 1))
                if len(run(binary, home, "search", "--no-sync", word)[1]) != 1:
                    sys.exit(f"the change to {word} was not imported")
        megabytes = (home / DATABASE).stat().st_size / 1e6
    changed = statistics.median(changes)
    print(f"{case:8}{parts:8}{megabytes:8.0f}{first:12.0f}{changed:12.1f}{first / changed:8.1f}")
    return first / changed


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("binary", type=Path)
    parser.add_argument("--sessions", type=int, default=2000)
    args = parser.parse_args()
    if args.sessions < 2:
        parser.error("--sessions must be 2 or more")
    print(f"{'fixture':8}{'parts':>8}{'MB':>8}{'first ms':>12}{'one row ms':>12}{'ratio':>8}")
    worst = min(measure(args.binary.resolve(), case, args.sessions) for case in CASES)
    print(f"the target ratio of {TARGET} is {'met' if worst > TARGET else 'missed'}")
    return 0 if worst > TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
