#!/usr/bin/env -S python3 -B
"""Measure `longhouse statusline`, from the start of its process to its exit.

    bench/statusline.py target/release/longhouse CORPUS

The corpus is the home folder, and is only read. It is imported first, so that the data folder holds
a full archive. Each report has new figures, so that every run writes them. Exit 1 if the target is
missed.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import report

RUNS = 200
LIMIT_MS = 20


def status(run: int) -> bytes:
    window = {"used_percentage": run / 4, "resets_at": int(time.time()) + 3600}
    return json.dumps(
        {
            "session_id": f"session-{run}",
            "model": {"display_name": "Opus"},
            "workspace": {"current_dir": "/home/dev/shop"},
            "rate_limits": {"five_hour": window, "seven_day": window},
        }
    ).encode()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("corpus", type=Path)
    args = parser.parse_args()
    binary = args.binary.resolve()
    with tempfile.TemporaryDirectory() as data:
        env = {"HOME": str(args.corpus.resolve()), "LONGHOUSE_HOME": data}

        def longhouse(*words: str, given: bytes = b"") -> bytes:
            return subprocess.check_output([binary, *words], input=given, env=env)

        longhouse("sync")
        times = []
        for run in range(1, RUNS + 1):
            given = status(run)
            began = time.perf_counter()
            longhouse("statusline", given=given)
            times.append((time.perf_counter() - began) * 1000)
        quota = json.loads(longhouse("usage", "--json", "--provider", "claude"))["quota"]
    if [window["used_percent"] for window in quota] != [RUNS / 4] * 2:
        sys.exit(f"the last report was not kept: {quota}")
    rows = [
        ("statusline, median (ms)", statistics.median(times), LIMIT_MS),
        ("statusline, 95th percentile (ms)", statistics.quantiles(times, n=20)[-1], LIMIT_MS),
    ]
    return 0 if report(rows) else 1


if __name__ == "__main__":
    sys.exit(main())
