#!/usr/bin/env -S python3 -B
"""How Longhouse grows: 5 GB against 500 MB, 20,000 sessions, and an append to a session of 200 MB.

The histories are made in FOLDER on first use, which takes some minutes and 8 GB.
Exits 1 if a limit is missed.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from history.claude import ClaudeSession
from history.codex import CodexSession
from history.plan import Corpus
from history.session import NEEDLES
from history.values import MB
from measuring import Row, Transcript, largest_transcript, report

RARE_WORD = "obsidianwombat"


def many_sessions(corpus: Corpus) -> None:
    for number in range(20_000):
        needles = tuple(NEEDLES) if number % 10_000 == 0 else ()
        corpus.session(ClaudeSession if number % 3 else CodexSession, 20_000, needles)


HISTORIES: dict[str, Callable[[Corpus], None]] = {
    "500-mb": lambda corpus: corpus.fill(500 * MB),
    "5-gb": lambda corpus: corpus.fill(5000 * MB),
    "20000-sessions": many_sessions,
    "long-session": lambda corpus: corpus.session(ClaudeSession, 200 * MB),
    "short-session": lambda corpus: corpus.session(ClaudeSession, 20_000),
}


def make_histories(folder: Path) -> None:
    for name, fill in HISTORIES.items():
        if not (folder / name).exists():
            with tempfile.TemporaryDirectory(dir=folder) as draft:
                fill(Corpus(Path(draft, name), 1))
                Path(draft, name).rename(folder / name)


class Run:
    """The binary over one history, with an archive that starts empty and a warm page cache."""

    def __init__(self, binary: Path, home: Path) -> None:
        self.binary, self.home = binary, home
        self.data = tempfile.TemporaryDirectory(dir=home.parent)
        for path in home.rglob("*.jsonl"):
            with path.open("rb") as file:
                while file.read(MB):
                    pass
        os.sync()

    def start(self, *args: str) -> subprocess.Popen[bytes]:
        variables = {"HOME": str(self.home), "LONGHOUSE_HOME": self.data.name}
        return subprocess.Popen(
            [self.binary, *args], env=variables, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )

    def ms(self, *args: str) -> float:
        began = time.perf_counter()
        child = self.start(*args)
        if len(child.communicate()[0]) < len("[]\n") + 1 or child.returncode:
            sys.exit(f"failed, or found nothing: {args}")
        return 1000 * (time.perf_counter() - began)

    def median_ms(self, *args: str) -> float:
        return statistics.median(self.ms(*args) for _ in range(7))

    def first_run(self) -> tuple[float, float, float]:
        """Seconds to the first row and to the end, and peak MB."""
        began, child, peak = time.perf_counter(), self.start(), 0.0
        if not (child.stdout and child.stdout.readline()):
            sys.exit("the first run printed nothing")
        shown = time.perf_counter() - began
        # The peak that `wait4` gives would include this script's, from before the `exec`.
        while child.poll() is None:
            lines = Path(f"/proc/{child.pid}/status").read_text().splitlines()
            peak = max(
                [peak, *(int(line.split()[1]) / 1000 for line in lines if line.startswith("VmHWM"))]
            )
            time.sleep(0.02)
        if child.returncode:
            sys.exit("the first run failed")
        return shown, time.perf_counter() - began, peak

    def append_ms(self) -> float:
        self.ms("sync")
        transcript, times = Transcript(largest_transcript(self.home)), []
        for _ in range(7):
            with transcript.path.open("ab") as file:
                file.write(transcript.prompt(f"word{time.time_ns()}"))
            times.append(self.ms("sync"))
        return statistics.median(times)


def measure(binary: Path, folder: Path) -> list[Row]:
    _, small_s, small_mb = Run(binary, folder / "500-mb").first_run()
    shown_s, large_s, large_mb = Run(binary, folder / "5-gb").first_run()
    many = Run(binary, folder / "20000-sessions")
    many.ms("sync")
    return [
        ("import of 500 MB (s)", small_s, None),
        ("import of 5 GB (s)", large_s, None),
        ("  times as long", large_s / small_s, 11),
        ("peak memory for 500 MB (MB)", small_mb, None),
        ("peak memory for 5 GB (MB)", large_mb, None),
        ("  times as much", large_mb / small_mb, 1.5),
        ("first sessions shown, of 5 GB (s)", shown_s, 2),
        ("listing among 20,000 sessions (ms)", many.median_ms("sessions", "--json"), 150),
        (
            "rare word among 20,000 sessions (ms)",
            many.median_ms("search", RARE_WORD, "--json"),
            150,
        ),
        (
            "append to a session of 20 kB (ms)",
            Run(binary, folder / "short-session").append_ms(),
            None,
        ),
        (
            "append to a session of 200 MB (ms)",
            Run(binary, folder / "long-session").append_ms(),
            None,
        ),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "binary", type=Path, nargs="?", help="a release build; without it, only make the histories"
    )
    args = parser.parse_args()
    args.folder.mkdir(exist_ok=True)
    make_histories(args.folder)
    return int(
        args.binary is not None
        and not report(measure(args.binary.resolve(), args.folder.resolve()))
    )


if __name__ == "__main__":
    sys.exit(main())
