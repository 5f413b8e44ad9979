#!/usr/bin/env -S python3 -B
"""How long `blame` takes for a file of 1,000 lines, on a history from corpus.py.

The file is the one that most Claude Code sessions edited. Up to 40 of them each get a commit, a
minute after their edit: the lines that they added, and then lines that no session wrote. Each run
starts afresh and catches up first. Exits 1 if the limit is missed, or if an answer is wrong.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from measuring import Row, report

LINES, COMMITS, RUNS, LIMIT_MS = 1000, 40, 7, 500


@dataclass(frozen=True)
class Edit:
    at: datetime
    session: str
    lines: list[str]


def edits_by_file(home: Path) -> dict[str, dict[str, Edit]]:
    """For each file, each session's last edit of it that added five lines or more."""
    found: dict[str, dict[str, Edit]] = defaultdict(dict)
    for transcript in sorted(home.glob(".claude/projects/*/*.jsonl")):
        for line in transcript.read_bytes().splitlines():
            if b'"newString"' not in line:
                continue
            record = json.loads(line)
            result = record["toolUseResult"]
            old = set(result["oldString"].split("\n"))
            added = [text for text in result["newString"].split("\n") if text not in old]
            if len(added) >= 5:
                at = datetime.fromisoformat(record["timestamp"].replace("Z", "+00:00"))
                found[result["filePath"]][transcript.stem] = Edit(at, transcript.stem, added)
    return found


def make_repository(folder: Path, name: str, edits: list[Edit], variables: dict[str, str]) -> None:
    def git(*arguments: str, at: str = "") -> None:
        person = ["-c", "user.name=dev", "-c", "user.email=dev@example.test"]
        dates = {"GIT_AUTHOR_DATE": at, "GIT_COMMITTER_DATE": at}
        subprocess.run(["git", *person, *arguments], cwd=folder, env=variables | dates, check=True)

    folder.mkdir()
    git("init", "--quiet", "--initial-branch=main")
    lines: list[str] = []
    for number, edit in enumerate(edits, 1):
        end = LINES * number // len(edits)
        lines = (lines + edit.lines)[:end]
        lines += [f"typed_by_hand_{index} = {index}" for index in range(len(lines), end)]
        (folder / name).write_text("\n".join(lines) + "\n")
        git("add", "--all")
        at = (edit.at + timedelta(minutes=1)).strftime("%Y-%m-%dT%H:%M:%S%z")
        git("commit", "--quiet", "-m", f"Rework the parser, part {number}", at=at)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("binary", type=Path)
    parser.add_argument("home", type=Path, metavar="CORPUS_HOME")
    args = parser.parse_args()
    path, by_session = max(edits_by_file(args.home).items(), key=lambda item: len(item[1]))
    edits = sorted(by_session.values(), key=lambda edit: edit.at)[-COMMITS:]
    name = Path(path).name

    with tempfile.TemporaryDirectory() as scratch:
        repository = Path(scratch, "repository")
        variables = {
            "HOME": str(args.home.resolve()),
            "LONGHOUSE_HOME": str(Path(scratch, "data")),
            "PATH": os.environ["PATH"],
        }
        make_repository(repository, name, edits, variables)

        def run(*arguments: str) -> tuple[float, str]:
            command = [str(args.binary.resolve()), "--json", *arguments]
            began = time.perf_counter()
            printed = subprocess.check_output(command, cwd=repository, env=variables, text=True)
            return (time.perf_counter() - began) * 1000, printed

        def median_ms(*arguments: str) -> float:
            return statistics.median(run(*arguments)[0] for _ in range(RUNS))

        run("sync")
        blamed = [line for line in json.loads(run("blame", name)[1]) if line["session"]]
        named = {line["session"]["native_id"] for line in blamed}
        missed = sum(edit.session not in named for edit in edits)
        rows: list[Row] = [
            (f"{LINES} lines from {len(edits)} sessions, ms", median_ms("blame", name), LIMIT_MS),
            ("one line, ms", median_ms("blame", f"{name}:1"), None),
            ("one commit, ms", median_ms("blame", "--commit", "HEAD"), None),
            ("sessions that were not named", missed, 1),
            ("typed lines put on a session", sum("by_hand" in line["text"] for line in blamed), 1),
        ]
    return 0 if report(rows) else 1


if __name__ == "__main__":
    sys.exit(main())
