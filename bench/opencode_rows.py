#!/usr/bin/env -S python3 -B
"""Time a sync of one changed row in OpenCode's database: among many sessions, and in one large one.

    bench/opencode_rows.py LONGHOUSE_BINARY [--sessions 2000] [--megabytes 100]

Each database is a recorded fixture, with its session repeated under new ids, or with its turn
repeated in that session. Among many sessions, the median change must sync in under a twentieth of
the first import's time. In the large session it must take at most twice the CPU and the peak memory
that it does in one a tenth of the size. The floor is a sync that finds nothing changed. The sync
after the database has gone quiet, which hashes all of it, is shown too.
Exit 1 if a target is missed.
"""

import argparse
import json
import os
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

from measuring import Row, report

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
PART_BYTES = 20_000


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
    taken, synced = run(binary, home, "sync")
    require_changed(synced, sessions_changed)
    return taken


def require_changed(synced: Any, sessions: int) -> None:
    if synced["sessions_changed"] != sessions or synced["problems"]:
        sys.exit(f"expected {sessions} changed sessions: {synced}")


def require_found(binary: Path, home: Path, word: str) -> None:
    if len(run(binary, home, "search", "--no-sync", word)[1]) != 1:
        sys.exit(f"the change to {word} was not imported")


def sync_cost(binary: Path, home: Path, sessions_changed: int) -> tuple[float, float]:
    """Milliseconds of CPU, and the peak memory in MB. That is never below this script's own."""
    argv: list[str | Path] = [binary, "--json", "sync"]
    with subprocess.Popen(argv, env={"HOME": str(home)}, stdout=subprocess.PIPE) as process:
        assert process.stdout
        require_changed(json.load(process.stdout), sessions_changed)
        usage = os.wait4(process.pid, 0)[2]
    return 1000 * (usage.ru_utime + usage.ru_stime), usage.ru_maxrss / 1000


def open_fixture(case: str, home: Path) -> sqlite3.Connection:
    shutil.copytree(FIXTURES / case / "home", home)
    database = sqlite3.connect(home / DATABASE, isolation_level=None)
    # The fixtures have tiny pages, to be small. OpenCode's own have this size.
    database.executescript("PRAGMA journal_mode=DELETE; PRAGMA page_size=4096; VACUUM")
    return database


def lengthen(database: sqlite3.Connection, megabytes: int) -> None:
    """Repeats the session's messages, with long texts, until it has this size."""
    is_text = "json_extract(data, '$.type') = 'text'"
    (texts,) = database.execute(f"SELECT count(*) FROM part WHERE {is_text}").fetchone()
    copies = "WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < ?)"
    count = [megabytes * 1_000_000 // (PART_BYTES * texts)]
    database.execute(
        f"{copies} INSERT INTO message SELECT id || '_' || n, session_id, "
        "time_created + n * 60000, time_updated, data FROM copies CROSS JOIN message",
        count,
    )
    words = "replace(hex(randomblob(500)), '0', ' ')"
    filler = f"replace(hex(zeroblob({PART_BYTES // 1000})), '00', {words})"
    database.execute(
        f"{copies} INSERT INTO part SELECT id || '_' || n, message_id || '_' || n, session_id, "
        f"time_created, time_updated, iif({is_text}, json_set(data, '$.text', {filler}), data) "
        "FROM copies CROSS JOIN part",
        count,
    )


def measure_session(binary: Path, megabytes: int) -> dict[str, tuple[float, float]]:
    """The cost of a sync: after one row has changed, once all is quiet, and with nothing to do."""
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")
        with closing(open_fixture("plain", home)) as database:
            lengthen(database, megabytes)
            database.execute("PRAGMA journal_mode=WAL")
            timed_sync(binary, home, 1)
            changes = []
            for n in range(CHANGES):
                change_one_row(database, n, f"obsidianwombat{n}")
                changes.append(sync_cost(binary, home, 1))
        require_found(binary, home, f"obsidianwombat{CHANGES - 1}")
        os.utime(home / DATABASE, (time.time() - 60,) * 2)
        time.sleep(0.1)
        quiet, floor = sync_cost(binary, home, 0), sync_cost(binary, home, 0)
    cpu, memory = map(statistics.median, zip(*changes, strict=True))
    return {"changed": (cpu, memory), "quiet": quiet, "floor": floor}


def compare_sessions(binary: Path, megabytes: int) -> list[Row]:
    small, large = measure_session(binary, megabytes // 10), measure_session(binary, megabytes)
    rows: list[Row] = []
    for index, unit in enumerate(("CPU (ms)", "memory (MB)")):
        limit = round(2 * small["changed"][index])
        rows += [
            (f"a row in {megabytes // 10} MB, {unit}", small["changed"][index], None),
            (f"a row in {megabytes} MB, {unit}", large["changed"][index], limit),
            ("  once it is quiet", large["quiet"][index], None),
            ("  the floor: nothing changed", large["floor"][index], None),
        ]
    return rows


def measure(binary: Path, case: str, sessions: int) -> float:
    """Prints a line of figures, and returns the ratio."""
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")
        with closing(open_fixture(case, home)) as database:
            multiply(database, sessions)
            database.execute("PRAGMA journal_mode=WAL")
            (parts,) = database.execute("SELECT count(*) FROM part").fetchone()
            first = timed_sync(binary, home, sessions)
            changes = []
            for n in range(CHANGES):
                change_one_row(database, n, word := f"obsidianwombat{n}")
                changes.append(timed_sync(binary, home, 1))
                require_found(binary, home, word)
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
    parser.add_argument("--megabytes", type=int, default=100, help="of the large session")
    args = parser.parse_args()
    if args.megabytes < 10:
        parser.error("--megabytes must be 10 or more")
    if args.sessions < 2:
        parser.error("--sessions must be 2 or more")
    print(f"{'fixture':8}{'parts':>8}{'MB':>8}{'first ms':>12}{'one row ms':>12}{'ratio':>8}")
    worst = min(measure(args.binary.resolve(), case, args.sessions) for case in CASES)
    print(f"the target ratio of {TARGET} is {'met' if worst > TARGET else 'missed'}")
    is_flat = report(compare_sessions(args.binary.resolve(), args.megabytes))
    return 0 if worst > TARGET and is_flat else 1


if __name__ == "__main__":
    sys.exit(main())
