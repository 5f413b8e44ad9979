#!/usr/bin/env -S python3 -B
"""Time a listing among 50,000 sessions, with the watcher running and without it.

    bench/listing.py target/release/longhouse

Each session is a short Claude Code transcript, in one of 200 projects. A figure is the median of 15
whole commands, from their start to their exit. The floor is `--version`, which only starts the
program. After each of five appends, a search must find the line at once. Linux only. Exit 1 if a
target is missed.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

from measuring import Row, Transcript, cpu_s, report, resident_mb

PROJECTS = 200
TARGET_MS = 30
PATIENCE_S = 120


def write_session(home: Path, number: int) -> Path:
    session = str(uuid.uuid5(uuid.NAMESPACE_OID, str(number)))
    project = f"project{number % PROJECTS}"
    at = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=number)
    shared = {"sessionId": session, "cwd": f"/srv/{project}", "timestamp": at.isoformat()}
    prompt = {"role": "user", "content": f"Look at case {number}."}
    reply = {
        "id": f"msg_{number}",
        "role": "assistant",
        "model": "claude-sonnet-4-5",
        "content": [{"type": "text", "text": "It passes."}],
        "usage": {"input_tokens": 100, "output_tokens": 10},
    }
    records = [
        {**shared, "type": "user", "uuid": "prompt", "parentUuid": None, "message": prompt},
        {**shared, "type": "assistant", "uuid": "reply", "parentUuid": "prompt", "message": reply},
    ]
    path = home / f".claude/projects/-srv-{project}/{session}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


class Program:
    def __init__(self, binary: Path, home: Path) -> None:
        self.binary, self.env = binary, {"HOME": str(home)}

    def output(self, *args: str) -> bytes:
        return subprocess.check_output([self.binary, *args], env=self.env, stderr=subprocess.PIPE)

    def median_ms(self, *args: str) -> float:
        times = []
        for _ in range(15):
            began = time.perf_counter()
            if len(self.output(*args)) <= len("[]\n"):
                sys.exit(f"printed nothing: {args}")
            times.append(1000 * (time.perf_counter() - began))
        return statistics.median(times)


def wait_until_idle(pid: int) -> None:
    """Returns after a second in which the process has used no CPU."""
    deadline, before = time.monotonic() + PATIENCE_S, -1.0
    while (used := cpu_s(pid)) != before:
        if time.monotonic() > deadline:
            sys.exit("the watcher never came to rest")
        before = used
        time.sleep(1)


def with_watcher(program: Program, pid: int, transcript: Transcript) -> list[Row]:
    wait_until_idle(pid)
    rows: list[Row] = [
        ("watcher, CPU until at rest (s)", cpu_s(pid), None),
        ("watcher, resident MB", resident_mb(pid), None),
        ("listing as JSON (ms)", program.median_ms("sessions", "--json"), TARGET_MS),
        ("listing for a person (ms)", program.median_ms("sessions"), TARGET_MS),
    ]
    for number in range(5):
        with transcript.path.open("ab") as file:
            file.write(transcript.prompt(f"appended{number}"))
        if not json.loads(program.output("search", "--json", f"appended{number}")):
            sys.exit("a search missed a line that was written before it")
        wait_until_idle(pid)
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("binary", type=Path)
    parser.add_argument("--sessions", type=int, default=50_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        paths = [write_session(Path(scratch), number) for number in range(args.sessions)]
        program = Program(args.binary.resolve(), Path(scratch))
        program.output("sync")
        rows: list[Row] = [
            ("floor: starting the program (ms)", program.median_ms("--version"), None),
            ("listing with --no-sync (ms)", program.median_ms("sessions", "--no-sync"), None),
            ("listing with no watcher (ms)", program.median_ms("sessions", "--json"), None),
        ]
        watcher = subprocess.Popen(
            [program.binary, "watch"], env=program.env, stderr=subprocess.DEVNULL
        )
        try:
            rows += with_watcher(program, watcher.pid, Transcript(paths[-1]))
        finally:
            watcher.terminate()
            watcher.wait()
    return 0 if report(rows) else 1


if __name__ == "__main__":
    sys.exit(main())
