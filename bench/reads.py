#!/usr/bin/env -S python3 -B
"""What reading a part of a session costs, in one of 300 MB and in one of 30 MB.

Each session is imported into an archive of its own. A figure is the median of seven runs. The first
tail is shown apart, since a session of under 64 MiB is arranged by its first reader. A page and a
followed line are of a process that goes on running, so their CPU is the mean, and for a line
includes the follower's polling. The floor is `sessions`, which catches up and reads no event.
The sessions are made in FOLDER on first use. Exits 1 if a limit is missed. Linux only.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from history.claude import ClaudeSession
from history.plan import Corpus
from history.session import NEEDLES
from history.values import MB
from host import Host
from measuring import Row, Transcript, largest_transcript, report

SMALL_MB, LARGE_MB = 30, 300
RUNS = 7
MAX_MS, MAX_MB, MAX_RATIO = 100, 80, 2


class Cost(NamedTuple):
    cpu_ms: float
    peak_mb: float


def make_session(home: Path, megabytes: int) -> None:
    with tempfile.TemporaryDirectory(dir=home.parent) as draft:
        corpus = Corpus(Path(draft, "home"), 1)
        corpus.session(ClaudeSession, megabytes * MB, tuple(NEEDLES))
        Path(draft, "home").rename(home)


def cpu_ms(pid: int) -> float:
    """A running process's CPU time, by its own clock, which is finer than `/proc`'s."""
    return 1000 * time.clock_gettime((~pid << 3) | 2)


def peak_mb(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) / 1000 for line in lines if line.startswith("VmHWM"))


class Reader:
    def __init__(self, binary: Path, source: Path, home: Path) -> None:
        self.binary, self.home = binary, home
        subprocess.run(["cp", "-R", source, home], check=True)
        self.path = largest_transcript(home)
        self.id = self.path.stem

    def start(self, *args: str) -> subprocess.Popen[bytes]:
        pipe, variables = subprocess.PIPE, {"HOME": str(self.home)}
        return subprocess.Popen([self.binary, *args], env=variables, stdin=pipe, stdout=pipe)

    def command(self, *args: str, asks: bytes = b"", says: bytes = b"") -> Cost:
        """One run, which must print `says`. Its input is closed once it has."""
        child = self.start(*args)
        assert child.stdin and child.stdout
        child.stdin.write(asks)
        child.stdin.flush()
        has_said = not says or any(says in line for line in child.stdout)
        child.stdin.close()
        while child.stdout.read(1 << 16):
            pass
        _, status, used = os.wait4(child.pid, 0)
        if status or not has_said:
            raise RuntimeError(f"failed, or gave another answer: {args}")
        return Cost(1000 * (used.ru_utime + used.ru_stime), used.ru_maxrss / 1000)

    def median(self, *args: str, asks: bytes = b"", says: bytes = b"") -> Cost:
        runs = [self.command(*args, asks=asks, says=says) for _ in range(RUNS)]
        return Cost(*map(statistics.median, zip(*runs, strict=True)))

    def five_events_over_mcp(self) -> Cost:
        client = {"name": "bench", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        call = {"name": "get_session_detail", "arguments": {"session_id": self.id, "max_events": 5}}
        messages: list[dict[str, object]] = [
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": call},
        ]
        asks = "".join(json.dumps({"jsonrpc": "2.0", **each}) + "\n" for each in messages)
        return self.median("mcp", "--all-projects", asks=asks.encode(), says=b"remaining")

    def page(self) -> Cost:
        host = Host(self.binary, self.home)
        try:
            while host.get("/api/health")["importing"]:
                time.sleep(0.05)
            return mean(host.process.pid, lambda: host.get(f"/api/sessions/{self.id}/events"))
        finally:
            host.process.terminate()
            host.process.wait()

    def followed_line(self) -> Cost:
        follower = self.start("tail", self.id, "--follow", "--json", "-n", "1")
        transcript = Transcript(self.path)

        def append_and_wait() -> None:
            word = f"word{time.time_ns()}"
            with self.path.open("ab") as file:
                file.write(transcript.prompt(word))
            if not any(word.encode() in line for line in follower.stdout or []):
                raise RuntimeError("the follower ended")

        try:
            return mean(follower.pid, append_and_wait)
        finally:
            follower.terminate()
            follower.wait()


def mean(pid: int, step: Callable[[], object]) -> Cost:
    step()
    before = cpu_ms(pid)
    for _ in range(RUNS):
        step()
    return Cost((cpu_ms(pid) - before) / RUNS, peak_mb(pid))


def measure(binary: Path, source: Path, home: Path) -> tuple[dict[str, Cost], dict[str, Cost]]:
    """The costs that have no limit, and those of the partial reads."""
    reader = Reader(binary, source, home)
    others = {
        "import": reader.command("sync", "--json"),
        "first tail": reader.command("tail", reader.id),
        "floor": reader.median("sessions", "--json"),
        "show": reader.command("show", reader.id),
        "export": reader.command("export", reader.id),
    }
    return others, {
        "tail": reader.median("tail", reader.id),
        "passage": reader.median("recall", "obsidianwombat", says=b"obsidianwombat"),
        "five events over MCP": reader.five_events_over_mcp(),
        "page": reader.page(),
        "followed line": reader.followed_line(),
    }


def rows_of(name: str, small: Cost, large: Cost, has_limits: bool) -> list[Row]:
    rows: list[Row] = []
    for unit, limit, of_small, of_large in zip(
        ("CPU ms", "peak MB"), (MAX_MS, MAX_MB), small, large, strict=True
    ):
        rows.append((f"{name}, {SMALL_MB} MB ({unit})", of_small, limit if has_limits else None))
        rows.append((f"{name}, {LARGE_MB} MB ({unit})", of_large, limit if has_limits else None))
        if has_limits:
            rows.append((f"{name}, ratio ({unit})", of_large / of_small, MAX_RATIO))
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("binary", type=Path, help="a release build")
    args = parser.parse_args()
    args.folder.mkdir(exist_ok=True)
    measured = []
    for megabytes in (SMALL_MB, LARGE_MB):
        source = args.folder.resolve() / f"session-of-{megabytes}-mb"
        # A child's peak memory starts from its parent's, so each task gets a fresh process.
        with multiprocessing.Pool(1, maxtasksperchild=1) as pool:
            if not source.exists():
                pool.apply(make_session, (source, megabytes))
            with tempfile.TemporaryDirectory(dir=source.parent) as scratch:
                home = Path(scratch, "home")
                measured.append(pool.apply(measure, (args.binary.resolve(), source, home)))
    rows: list[Row] = []
    for has_limits, small, large in zip((False, True), *measured, strict=True):
        for name in small:
            rows += rows_of(name, small[name], large[name], has_limits)
    return int(not report(rows))


if __name__ == "__main__":
    sys.exit(main())
