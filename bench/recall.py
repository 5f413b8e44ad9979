#!/usr/bin/env -S python3 -B
"""What recall by meaning costs, on a history from corpus.py.

    lab/install-embedding-model
    bench/recall.py target/release/longhouse CORPUS /tmp/embedding-model

It times a first import with the model off and on, in turns, and then `embed`. Each question is
asked three times, by a process that starts afresh, catches up and loads the model. Most are made of
words that are common in the corpus, which is the slow case. Exit 1 if a limit is missed.
"""

import argparse
import json
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import Row, report

RUNS, LIMIT_MS, IMPORT_LIMIT = 3, 400, 1.1
QUESTIONS = [
    "how did we fix the error in the test",
    "why does the parser fail on an empty config file",
    "where do worker threads get told to stop",
    "the socket timed out while reading a header",
    "what did we decide about encoding file names",
    "turning a date into text went wrong",
    "which session mentions obsidianwombat",
    "how do I bake sourdough bread",
]


def children_cpu_s() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("binary", type=Path)
    parser.add_argument("home", type=Path, metavar="CORPUS_HOME")
    parser.add_argument("model", type=Path, metavar="MODEL_FOLDER")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "data")
        variables = {"HOME": str(args.home.resolve()), "LONGHOUSE_HOME": str(data)}

        def run(*arguments: str) -> tuple[float, str]:
            began = time.perf_counter()
            command = [str(args.binary), "--json", *arguments]
            printed = subprocess.check_output(command, env=variables, text=True)
            return time.perf_counter() - began, printed

        def first_import_s(*, with_model: bool) -> float:
            shutil.rmtree(data, ignore_errors=True)
            if with_model:
                run("embed", "--no-sync", "--model", str(args.model))
            return run("sync")[0]

        def recall_ms() -> list[float]:
            times = ([run("recall", question)[0] for _ in range(RUNS)] for question in QUESTIONS)
            return [1000 * statistics.median(runs) for runs in times]

        off, on = [], []
        for _ in range(RUNS):
            off.append(first_import_s(with_model=False))
            on.append(first_import_s(with_model=True))

        cpu_before = children_cpu_s()
        embed_s, printed = run("embed")
        embed_cpu_s, embedded = children_cpu_s() - cpu_before, json.loads(printed)
        with_model = recall_ms()
        shutil.rmtree(data / "model")
        without_model = recall_ms()

    slowdown = statistics.median(on) / statistics.median(off)
    rows: list[Row] = [
        ("first import, s", statistics.median(off), None),
        ("  times as long with the model on", slowdown, IMPORT_LIMIT),
        (f"embedding {embedded['pieces']} pieces, s", embed_s, None),
        ("  CPU, s", embed_cpu_s, None),
        ("  vectors, MB", embedded["bytes"] / 1e6, None),
        ("recall with the model, median ms", statistics.median(with_model), LIMIT_MS),
        ("  slowest question, ms", max(with_model), LIMIT_MS),
        ("recall without it, median ms", statistics.median(without_model), None),
        ("  slowest question, ms ", max(without_model), None),
    ]
    return 0 if report(rows) else 1


if __name__ == "__main__":
    sys.exit(main())
