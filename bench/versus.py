#!/usr/bin/env -S python3 -B
"""Time `longhouse` beside agentsview on one corpus, in one run, with no network.

    python3 -m venv PEER && PEER/bin/pip install agentsview==0.46.1
    bench/corpus.py CORPUS --megabytes 500
    bench/versus.py CORPUS PEER [LONGHOUSE_BINARY] [--aim] [--skip usage]

The peer gets its best case: imports without its daemon, queries with the daemon warm.
Longhouse runs as a user would run it, catch-up included. With --aim the targets are higher,
and its watcher runs during the queries. Exit 1 if a target is missed.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# How many times smaller than the peer's figure ours must be.
TARGETS = {
    "import, wall s": 6,
    "import, CPU s": 4,
    "import, peak MB": 3,
    "archive MB": 1.6,
    "no-change sync ms": 15,
    "one-line sync ms": 10,
    "rare search ms": 15,
    "common search ms": 6,
    "list ms": 5,
    "usage ms": 10,
}
AIMS = TARGETS | {
    "import, wall s": 10,
    "import, CPU s": 7,
    "common search ms": 15,
    "list ms": 15,
    "usage ms": 15,
}
# Among the rows to measure, it has the watcher started.
WATCHER = "watcher"
SEARCH_FLAGS = "--limit 20 --json --include-one-shot --include-automated --include-children"
TOOLS = {
    "agentsview": {
        "data": ".agentsview",
        "sync": "env AGENTSVIEW_NO_DAEMON=1 agentsview sync",
        "rare search ms": f"agentsview session search obsidianwombat {SEARCH_FLAGS}",
        "common search ms": f"agentsview session search error {SEARCH_FLAGS}",
        "list ms": "agentsview session list --limit 20 --json",
        "usage ms": "agentsview usage daily --all --offline --json",
    },
    "longhouse": {
        "data": ".local/share/longhouse",
        "sync": "longhouse sync",
        "rare search ms": "longhouse search obsidianwombat --limit 20 --json",
        "common search ms": "longhouse search error --limit 20 --json",
        "list ms": "longhouse sessions --limit 20 --json",
        "usage ms": "longhouse usage --by day --json",
    },
}


def timed(command: str) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak MB of one successful run."""
    start = time.perf_counter()
    child = subprocess.Popen(command.split(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, used = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1000


def append_prompt(transcript: Path, n: int) -> None:
    last = next(
        r for r in map(json.loads, reversed(transcript.read_bytes().splitlines())) if "uuid" in r
    )
    record = {key: last[key] for key in ("sessionId", "cwd", "timestamp")}
    record |= {
        "type": "user",
        "uuid": f"appended-{n}",
        "parentUuid": last["uuid"],
        "message": {"role": "user", "content": f"One more thing, number {n}."},
    }
    with transcript.open("a") as out:
        out.write(json.dumps(record) + "\n")


def measure(tool: dict[str, str], rows: list[str]) -> dict[str, float]:
    """Runs inside `sealed`."""
    figures = dict(
        zip(
            ("import, wall s", "import, CPU s", "import, peak MB"), timed(tool["sync"]), strict=True
        )
    )
    figures["archive MB"] = (
        sum(p.stat().st_size for p in Path(tool["data"]).rglob("*") if p.is_file()) / 1e6
    )
    figures["no-change sync ms"] = 1000 * statistics.median(
        timed(tool["sync"])[0] for _ in range(7)
    )
    largest = max(Path(".claude/projects").glob("*/*.jsonl"), key=lambda p: p.stat().st_size)
    appends = []
    for n in range(7):
        append_prompt(largest, n)
        appends.append(timed(tool["sync"])[0])
    figures["one-line sync ms"] = 1000 * statistics.median(appends)
    if WATCHER in rows:
        # It ends with the sandbox.
        subprocess.Popen(
            ["longhouse", "watch"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
    for row in filter(tool.__contains__, rows):
        timed(tool[row])
        time.sleep(3)  # lets a daemon that this call started settle
        figures[row] = 1000 * statistics.median(timed(tool[row])[0] for _ in range(7))
    return figures


def run_sealed(name: str, binary: Path, corpus: Path, rows: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        home, programs = Path(scratch, "home"), Path(scratch, "bin")
        shutil.copytree(corpus, home)
        programs.mkdir()
        shutil.copy(binary, programs / name)
        (programs / name).chmod(0o755)
        shutil.copy(__file__, programs)
        os.sync()
        sealed = Path(__file__).resolve().parent.parent / "lab" / "sealed"
        env = {
            **os.environ,
            "SEALED_BIN": str(programs),
            "PROVIDER_CLIS": str(Path(scratch, "none")),
        }
        inside = ["python3", "/opt/bin/versus.py", "--measure", name, *rows]
        return dict(json.loads(subprocess.check_output([sealed, home, *inside], env=env)))


def main() -> int:
    if sys.argv[1:2] == ["--measure"]:
        print(json.dumps(measure(TOOLS[sys.argv[2]], sys.argv[3:])))
        return 0
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("peer", type=Path)
    parser.add_argument("binary", type=Path, nargs="?")
    parser.add_argument("--skip", help="leave out the rows that start with this")
    parser.add_argument("--aim", action="store_true", help="higher targets, with the watcher")
    args = parser.parse_args()
    targets = AIMS if args.aim else TARGETS
    rows = [row for row in TARGETS if not (args.skip and row.startswith(args.skip))]
    peer_binary = next(args.peer.glob("lib/*/site-packages/agentsview/bin/agentsview"))
    peer = run_sealed("agentsview", peer_binary, args.corpus, rows)
    if not args.binary:
        print("\n".join(f"{row:20}{peer[row]:12.1f}" for row in rows))
        return 0
    ours = run_sealed("longhouse", args.binary, args.corpus, rows + [WATCHER] * args.aim)
    print(f"{'':20}{'agentsview':>12}{'longhouse':>12}{'ratio':>8}{'target':>8}")
    missed = []
    for row in rows:
        ratio = peer[row] / ours[row]
        print(f"{row:20}{peer[row]:12.1f}{ours[row]:12.1f}{ratio:8.1f}{targets[row]:8}")
        if ratio < targets[row]:
            missed.append(f"{row} {ratio:.1f}x")
    print(
        f"{len(rows) - len(missed)} of {len(rows)} targets met" + "".join(f"; {m}" for m in missed)
    )
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
