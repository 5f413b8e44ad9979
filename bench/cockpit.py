#!/usr/bin/env -S python3 -B
"""Measure the cockpit on a copy of a corpus: how soon it draws, and what it uses at rest.

    bench/corpus.py CORPUS --megabytes 500
    bench/cockpit.py target/release/longhouse CORPUS

It runs on a pseudo-terminal of 140 columns, with `--since` so that the wall is full. A time runs
from starting the program until the output holds the counts and the rows, or the chosen session's
transcript. Before each start a line is added to the largest transcript, so there is always
something to import. Linux only. Exit 1 if a target is missed.
"""

import argparse
import os
import pty
import select
import shutil
import statistics
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

from measuring import Transcript, cpu_s, largest_transcript, report, resident_mb

TIMEOUT_S = 120
# Long enough for the catch-up and each row's last reply, and for the polls to slow down.
SETTLE_S = 20
ROWS = b"RECENT"
TRANSCRIPT = b"\x1b[38;5;5;49mreply"


class Cockpit:
    def __init__(self, binary: Path, home: Path) -> None:
        self.terminal, device = pty.openpty()
        termios.tcsetwinsize(device, (40, 140))
        self.output = b""
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            [binary, "wall", "--live", "--since", "2000-01-01"],
            env={"HOME": str(home), "TERM": "xterm-256color"},
            stdin=device,
            stdout=device,
            stderr=device,
            start_new_session=True,
        )
        os.close(device)

    def read(self, longest_s: float) -> None:
        if select.select([self.terminal], [], [], max(longest_s, 0))[0]:
            self.output += os.read(self.terminal, 1 << 16)

    def ms_until(self, text: bytes) -> float:
        while text not in self.output:
            if time.perf_counter() - self.started > TIMEOUT_S:
                sys.exit(f"the cockpit never showed {text!r}")
            self.read(1)
        return 1000 * (time.perf_counter() - self.started)

    def rest(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            self.read(end - time.perf_counter())

    def close(self) -> None:
        os.close(self.terminal)
        self.process.terminate()
        self.process.wait()


def measure(binary: Path, home: Path, starts: int, idle_s: int) -> bool:
    subprocess.run([binary, "sync"], env={"HOME": str(home)}, check=True, capture_output=True)
    transcript = Transcript(largest_transcript(home))
    rows_ms, transcript_ms = [], []
    for number in range(starts):
        with transcript.path.open("ab") as file:
            file.write(transcript.prompt(f"line{number}"))
        cockpit = Cockpit(binary, home)
        try:
            rows_ms.append(cockpit.ms_until(ROWS))
            transcript_ms.append(cockpit.ms_until(TRANSCRIPT))
        finally:
            cockpit.close()

    cockpit = Cockpit(binary, home)
    try:
        cockpit.ms_until(TRANSCRIPT)
        cockpit.rest(SETTLE_S)
        before = cpu_s(cockpit.process.pid)
        cockpit.rest(idle_s)
        idle = 100 * (cpu_s(cockpit.process.pid) - before) / idle_s
        resident = resident_mb(cockpit.process.pid)
    finally:
        cockpit.close()
    return report(
        [
            ("wall drawn, median ms", statistics.median(rows_ms), 100),
            ("wall drawn, slowest ms", max(rows_ms), 100),
            ("transcript drawn, median ms", statistics.median(transcript_ms), None),
            (f"idle, % of a core over {idle_s} s", idle, 0.5),
            ("idle, resident MB", resident, None),
        ]
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("binary", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--starts", type=int, default=9, help="how often to start it")
    parser.add_argument("--idle", type=int, default=65, help="seconds; 65 spans a rescan")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(shutil.copytree(args.corpus, Path(scratch, "home")))
        os.sync()
        return 0 if measure(args.binary.resolve(), home, args.starts, args.idle) else 1


if __name__ == "__main__":
    sys.exit(main())
