#!/usr/bin/env -S python3 -B
"""Three inputs that must cost no more than their size, each at two sizes ten times apart.

subagents   list the subagents of a hidden session, then forget it: CPU. The floor is the listing
            before the session is hidden.
compressed  sync a Codex rollout of a header and then newlines, as zstd: CPU. It must be refused.
            The floor is a sync of the header alone.
title       the supervisor's peak memory once a stand-in for Claude Code has printed a title that
            never ends. The floor is that with no title.

Linux only. Exits 1 if a limit is missed.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import Row, report

SESSION = "0199aaaa-bbbb-7ccc-8ddd-eeeeffff0000"
BLOCK_BYTES = 128 << 10
STAND_IN = """#!/bin/sh
[ "$1" != --version ] || exec echo "2.1.300 (Claude Code)"
printf '\\033]0;'
head -c {bytes} /dev/zero | tr '\\0' x
grep VmHWM /proc/$PPID/status >"$HOME/peak"
"""


def run(binary: Path, home: Path, *args: str, check: bool = True) -> tuple[float, str]:
    """Milliseconds of CPU, and what was printed."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment = {"HOME": str(home), "PATH": f"{home}/bin:/usr/bin:/bin"}
    ran = subprocess.run(
        [binary, *args], env=environment, cwd=home, capture_output=True, text=True, check=check
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime), ran.stdout


def write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def subagents(binary: Path, home: Path, count: int) -> tuple[float, float, float]:
    """The CPU of listing them in sight, of listing them hidden, and of forgetting them."""
    folder = home / ".claude/projects/-home-dev-shop"
    paths = [folder / f"s1/subagents/agent-a{number}.jsonl" for number in range(count)]
    for path in [folder / "s1.jsonl", *paths]:
        record = {
            "type": "user",
            "sessionId": "s1",
            "uuid": path.stem,
            "cwd": "/home/dev/shop",
            "timestamp": "2026-03-01T09:00:00Z",
            "message": {"role": "user", "content": f"Check shelf {path.stem}."},
        }
        write(path, json.dumps(record).encode() + b"\n")
    listing = ("--json", "sessions", "--all", "--limit", "0")
    run(binary, home, "sync")
    floor, _ = run(binary, home, *listing)
    run(binary, home, "hide", "s1")
    hidden, listed = run(binary, home, *listing, "--hidden")
    forget, forgotten = run(binary, home, "--json", "forget", "s1", "--yes")
    if not len(json.loads(listed)) == len(json.loads(forgotten)["sessions"]) == count + 1:
        sys.exit("some subagents were not listed, or not forgotten")
    return floor, hidden, forget


def zstd_of_newlines(start: bytes, count: int) -> bytes:
    """One frame: `start` as a raw block, run-length blocks, and an empty last block."""

    def block(kind: int, length: int, content: bytes, last: bool = False) -> bytes:
        return (length << 3 | kind << 1 | last).to_bytes(3, "little") + content

    runs = block(1, BLOCK_BYTES, b"\n") * (count // BLOCK_BYTES)
    return b"\x28\xb5\x2f\xfd\x00\x58" + block(0, len(start), start) + runs + block(0, 0, b"", True)


def compressed(binary: Path, home: Path, newlines: int) -> float:
    at = "2026-03-01T09:00:00.000Z"
    payload = {"id": SESSION, "timestamp": at, "cwd": "/home/dev/shop"}
    header = json.dumps({"timestamp": at, "type": "session_meta", "payload": payload}) + "\n"
    path = home / f".codex/sessions/2026/03/01/rollout-2026-03-01T09-00-00-{SESSION}.jsonl.zst"
    write(path, zstd_of_newlines(header.encode(), newlines))
    taken, printed = run(binary, home, "--json", "sync")
    if ("unpack to more than" in printed) != (newlines > 0):
        sys.exit(f"with {newlines} newlines: {printed}")
    return taken


def title(binary: Path, home: Path, length: int) -> float:
    write(home / "bin/claude", STAND_IN.format(bytes=length).encode())
    (home / "bin/claude").chmod(0o755)
    # The stand-in ends without opening a session, so the launch fails.
    run(binary, home, "claude", "--detach", check=False)
    return int((home / "peak").read_text().split()[1]) / 1000


def measure(binary: Path, root: Path) -> list[Row]:
    def home() -> Path:
        return Path(tempfile.mkdtemp(dir=root))

    few, many = (subagents(binary, home(), count) for count in (200, 2000))
    header, short, long = (compressed(binary, home(), count) for count in (0, 10**8, 10**9))
    untitled, small, large = (title(binary, home(), length) for length in (0, 10**7, 10**8))
    return [
        ("list 200 hidden subagents (ms)", few[1], None),
        ("list 2,000 (ms)", many[1], round(15 * few[1])),
        ("  the floor: 2,000 in sight (ms)", many[0], None),
        ("forget 200 (ms)", few[2], None),
        ("forget 2,000 (ms)", many[2], round(15 * few[2])),
        ("refuse a hundred million newlines (ms)", short, 500),
        ("refuse a billion (ms)", long, 500),
        ("  the floor: the header alone (ms)", header, None),
        ("supervisor, a title of 10 MB (MB)", small, round(untitled + 5)),
        ("supervisor, a title of 100 MB (MB)", large, round(untitled + 5)),
        ("  the floor: no title (MB)", untitled, None),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("binary", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        return 0 if report(measure(args.binary.resolve(), Path(root))) else 1


if __name__ == "__main__":
    sys.exit(main())
