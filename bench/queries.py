#!/usr/bin/env -S python3 -B
"""The slowest queries that we know how to ask of a corpus. Exit 1 if one takes over 500 ms.

    bench/corpus.py CORPUS --megabytes 500
    bench/queries.py CORPUS target/release/longhouse

Each figure is the median of three runs of the whole command, catch-up included. A run before them
is shown apart where it is slower, as when it stores the arrangements of large sessions. The floor
is a word that is in two sessions.
"""

import argparse
import shlex
import statistics
import string
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import Row, report

MAX_MS = 500
QUERIES = {
    "floor: a rare word": "search obsidianwombat",
    "a common word": "search the",
    "every session that has it": "search the --limit 0",
    "a phrase that is common": "search '\"self return\"'",
    "common words, as a rare phrase": "search '\"the the the\"'",
    "common words, as no phrase": "search '\"error return self the if\"'",
    "four such phrases": 'search \'"the the the" "if the self" "to in is" "self the of"\'',
    "six common words": "search the of and to in is",
    "any of four": "search --any the error self return",
    "but not a phrase": "search the --not '\"self return\"'",
    "26 prefixes": "search " + " ".join(f"{letter}*" for letter in string.ascii_lowercase),
    "64 words": "search " + "if self is not none return the error " * 8,
    "in edits": "search error --in edits",
    "three hits a session": "search error --hits 3",
    "a question of common words": "recall why does the error return self",
    "files": "files src",
    "usage": "usage --by day",
}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("binary", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as data:
        variables = {"HOME": str(args.corpus.resolve()), "LONGHOUSE_HOME": data}

        def ms(arguments: str) -> float:
            command = [str(args.binary.resolve()), "--json", *shlex.split(arguments)]
            began = time.perf_counter()
            ran = subprocess.run(command, env=variables, capture_output=True)
            if not ran.stdout.startswith((b"[", b"{")) or b'"error":' in ran.stdout[:20]:
                sys.exit(f"{arguments}: {ran.stderr.decode()}")
            return 1000 * (time.perf_counter() - began)

        ms("sync")
        rows: list[Row] = []
        for name, query in QUERIES.items():
            first, median = ms(query), statistics.median(ms(query) for _ in range(3))
            rows.append((f"{name} (ms)", median, MAX_MS))
            if first > 2 * median:
                rows.append((f"{name}, the first time", first, MAX_MS))
    return int(not report(rows))


if __name__ == "__main__":
    sys.exit(main())
