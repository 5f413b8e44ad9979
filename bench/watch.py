#!/usr/bin/env -S python3 -B
"""Measure `longhouse watch` on a copy of a corpus: what it uses at rest, and how soon a line is in.

    bench/corpus.py CORPUS --megabytes 500
    bench/watch.py CORPUS target/release/longhouse

The watcher makes the first import itself, so what that leaves in memory counts. A delay runs from
the write until the watcher says that it has committed; a search that does not sync must then find
the line. Linux only. Exit 1 if a target is missed.
"""

import argparse
import json
import os
import queue
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import IO, Any

from measuring import Transcript, cpu_s, largest_transcript, report, resident_mb

PATIENCE_S = 600
# Longer than the watcher's rest after a sync, so that each line finds it idle.
PAUSE_S = 1.1


class Watcher:
    def __init__(self, binary: Path, home: Path) -> None:
        self.binary, self.env = binary, {"HOME": str(home)}
        self.process = subprocess.Popen(
            [binary, "watch", "--json"], env=self.env, stdout=subprocess.PIPE
        )
        self.news: queue.Queue[tuple[float, dict[str, Any]]] = queue.Queue()
        threading.Thread(target=self.listen, daemon=True).start()

    def listen(self) -> None:
        for line in self.process.stdout or []:
            self.news.put((time.perf_counter(), json.loads(line)))

    def next_import(self) -> float:
        """When the watcher next reports new bytes."""
        while True:
            at, news = self.news.get(timeout=PATIENCE_S)
            if news["report"]["new_bytes"]:
                return at

    def finds(self, word: str) -> bool:
        search = [str(self.binary), "search", "--no-sync", "--json", word]
        return bool(json.loads(subprocess.check_output(search, env=self.env)))


def delay_ms(watcher: Watcher, transcript: Transcript, word: str, held: IO[bytes] | None) -> float:
    time.sleep(PAUSE_S)
    line, start = transcript.prompt(word), time.perf_counter()
    if held:
        held.write(line)
    else:
        with transcript.path.open("ab") as file:
            file.write(line)
    end = watcher.next_import()
    if not watcher.finds(word):
        sys.exit(f"the watcher reported an import, but {word} is not in the archive")
    return 1000 * (end - start)


def measure(watcher: Watcher, home: Path, idle_s: int, lines: int) -> bool:
    watcher.next_import()
    largest = largest_transcript(home)
    transcript = Transcript(largest)
    closed = [delay_ms(watcher, transcript, f"closedline{n}", None) for n in range(lines)]
    with largest.open("ab", buffering=0) as held:
        kept = [delay_ms(watcher, transcript, f"openline{n}", held) for n in range(lines)]
    pid = watcher.process.pid
    before = cpu_s(pid)
    time.sleep(idle_s)
    rows = [
        ("idle, resident MB", resident_mb(pid), 30),
        (f"idle, % of a core over {idle_s} s", 100 * (cpu_s(pid) - before) / idle_s, 0.1),
        ("line, median ms", statistics.median(closed), 250),
        ("line, slowest ms", max(closed), 250),
        ("line with the file open, median ms", statistics.median(kept), 250),
        ("line with the file open, slowest ms", max(kept), 250),
    ]
    return report(rows)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--idle", type=int, default=125, help="seconds; 125 spans two rescans")
    parser.add_argument("--lines", type=int, default=15, help="lines to append in each way")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(shutil.copytree(args.corpus, Path(scratch, "home")))
        os.sync()
        watcher = Watcher(args.binary.resolve(), home)
        try:
            return 0 if measure(watcher, home, args.idle, args.lines) else 1
        finally:
            watcher.process.terminate()
            watcher.process.wait()


if __name__ == "__main__":
    sys.exit(main())
