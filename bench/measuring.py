"""What the benchmarks of long-running commands share."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

# A name, what was measured, and the limit if there is one.
Row = tuple[str, float, float | None]


class Transcript:
    """Composes further prompts for a Claude Code transcript."""

    def __init__(self, path: Path) -> None:
        self.path = path
        records = map(json.loads, reversed(path.read_bytes().splitlines()))
        self.last = next(record for record in records if "uuid" in record)

    def prompt(self, word: str) -> bytes:
        self.last = {key: self.last[key] for key in ("sessionId", "cwd", "timestamp")} | {
            "type": "user",
            "uuid": word,
            "parentUuid": self.last["uuid"],
            "message": {"role": "user", "content": f"One more thing: {word}."},
        }
        return json.dumps(self.last).encode() + b"\n"


def largest_transcript(home: Path) -> Path:
    return max(home.glob(".claude/projects/*/*.jsonl"), key=lambda path: path.stat().st_size)


def resident_mb(pid: int) -> float:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def cpu_s(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def report(rows: Sequence[Row]) -> bool:
    """Prints the rows, and says whether each is under its limit."""
    missed = [name for name, figure, limit in rows if limit is not None and figure >= limit]
    print(f"{'':44}{'measured':>10}{'limit':>8}")
    for name, figure, limit in rows:
        print(f"{name:44}{figure:10.2f}{limit or '':>8}{'  missed' if name in missed else ''}")
    return not missed
