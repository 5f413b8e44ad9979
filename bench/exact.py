#!/usr/bin/env -S python3 -B
"""Import a corpus, and compare sessions, tokens and search results with its truth.json.

bench/corpus.py CORPUS --megabytes 500
bench/exact.py CORPUS LONGHOUSE_BINARY
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any


def comparisons(
    ask: Callable[..., Any], truth: dict[str, Any]
) -> Iterator[tuple[str, object, object]]:
    """What is compared, what is true, and what was found."""
    yield "problems", [], ask("sync")["problems"]
    yield "sessions", truth["sessions"], len(ask("sessions", "--limit", "0"))
    everything = ask("sessions", "--all", "--limit", "0")
    yield "with subagents", truth["sessions"] + truth["subagents"], len(everything)
    for kind, count in truth["usage"].items():
        yield f"{kind} tokens", count, sum(s["usage"][kind] for s in everything if s["usage"])
    for by in ("day", "week", "month", "project", "model", "provider", "session"):
        report = ask("usage", "--by", by)
        summed = {
            kind: sum(row["usage"][kind] for row in report["rows"]) for kind in truth["usage"]
        }
        yield f"usage by {by}", [truth["usage"]] * 2, [report["total"]["usage"], summed]
    for row in ask("usage", "--by", "provider")["rows"]:
        true = truth["providers"][row["key"]]
        yield (
            f"usage of {row['key']}",
            (true["usage"], true["responses"]),
            (row["usage"], row["responses"]),
        )
    for name, needle in truth["needles"].items():
        hits = ask("search", needle["query"])
        yield (
            f"needle in {name}",
            sorted(needle["sessions"]),
            sorted(hit["session"]["native_id"] for hit in hits),
        )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("binary", type=Path)
    args = parser.parse_args()
    truth = json.loads((args.corpus / "truth.json").read_text())
    with tempfile.TemporaryDirectory() as data:
        env = {"HOME": str(args.corpus.resolve()), "LONGHOUSE_HOME": data}

        def ask(*words: str) -> Any:
            return json.loads(
                subprocess.check_output([args.binary.resolve(), "--json", *words], env=env)
            )

        results = list(comparisons(ask, truth))
    wrong = [
        f"{what}: expected {true}, found {found}" for what, true, found in results if true != found
    ]
    print(*wrong, f"{len(results) - len(wrong)} of {len(results)} checks match", sep="\n")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
