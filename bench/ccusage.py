#!/usr/bin/env -S python3 -B
"""Compare each session's tokens and dollars with ccusage's, on any home folder.

npm install --prefix peer ccusage@20.0.24
bench/ccusage.py HOME peer/node_modules/.bin/ccusage LONGHOUSE_BINARY

Both run offline, and the home is only read. A session is compared together with its subagents.
The status is 1 if any session differs by more than the tolerance.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

# A provider and its id for a session.
Key = tuple[str, str]
Figures = dict[str, float]

THEIR_NAMES = {
    "input": "inputTokens",
    "output": "outputTokens",
    "cache_read": "cacheReadTokens",
    "cache_write": "cacheCreationTokens",
    "usd": "totalCost",
}
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$")


def run(command: list[str | Path], home: Path, scratch: str) -> Any:
    """Neither program gets the person's own settings, which could change its prices."""
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "TZ": "UTC"}
    env |= dict.fromkeys(("LONGHOUSE_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"), scratch)
    return json.loads(subprocess.check_output(command, env=env, cwd=scratch))


def roots(sessions: list[Any]) -> dict[Key, Key]:
    """For each session, the one that it is a subagent of at any depth, or else itself."""
    by_id = {session["id"]: session for session in sessions}
    found = {}
    for session in sessions:
        root = session
        while root["relation"] == "subagent" and root["parent_id"] in by_id:
            root = by_id[root["parent_id"]]
        found[session["provider"], session["native_id"]] = (root["provider"], root["native_id"])
    return found


def add(totals: dict[Key, Figures], key: Key, figures: Figures) -> None:
    before = totals.get(key, {})
    totals[key] = {kind: before.get(kind, 0) + figure for kind, figure in figures.items()}


def ours(report: Any, root_of: dict[Key, Key]) -> dict[Key, Figures]:
    totals: dict[Key, Figures] = {}
    for row in report["rows"]:
        usage, session = row["usage"], row["session"]
        figures = {kind: usage[kind] for kind in ("input", "output", "cache_read")}
        figures["cache_write"] = usage["cache_write_5m"] + usage["cache_write_1h"]
        figures["usd"] = row["cost"]["tracked_usd"] or 0
        key = (session["provider"], session["native_id"])
        add(totals, root_of.get(key, key), figures)
    return totals


def theirs(report: Any, root_of: dict[Key, Key]) -> dict[Key, Figures]:
    totals: dict[Key, Figures] = {}
    for row in report["session"]:
        # It names some sessions by the path of their file, which ends with the id.
        found = UUID.search(row["period"])
        key = (row["agent"], found[0] if found else row["period"])
        add(totals, root_of.get(key, key), {kind: row[name] for kind, name in THEIR_NAMES.items()})
    return totals


def differing(mine: Figures, other: Figures, tolerance: float) -> list[str]:
    pairs = {kind: (mine.get(kind, 0), other.get(kind, 0)) for kind in THEIR_NAMES}
    return [kind for kind, (a, b) in pairs.items() if abs(a - b) > tolerance * max(a, b)]


def describe(kind: str, mine: Figures, other: Figures) -> str:
    form = ",.4f" if kind == "usd" else ",.0f"
    return f"{kind} {mine.get(kind, 0):{form}} / {other.get(kind, 0):{form}}"


def print_totals(mine: dict[Key, Figures], other: dict[Key, Figures]) -> None:
    print("Longhouse / ccusage")
    for provider in sorted({provider for provider, _ in [*mine, *other]}):
        sums: list[dict[Key, Figures]] = [{}, {}]
        for side, sessions in zip(sums, (mine, other), strict=True):
            for key, figures in sessions.items():
                add(side, (key[0], ""), figures)
        a, b = (side.get((provider, ""), {}) for side in sums)
        print(f"{provider}: " + "; ".join(describe(kind, a, b) for kind in THEIR_NAMES))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("home", type=Path)
    parser.add_argument("ccusage", type=Path)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--percent", type=float, default=1, help="the tolerance (default: 1)")
    args = parser.parse_args()
    home, binary = args.home.resolve(), args.binary.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        sessions = run([binary, "--json", "sessions", "--all", "--limit", "0"], home, scratch)
        report = run([binary, "--json", "usage", "--by", "session"], home, scratch)
        peer = run([args.ccusage.resolve(), "session", "--json", "--offline"], home, scratch)
    root_of = roots(sessions)
    mine, other = ours(report, root_of), theirs(peer, root_of)
    print_totals(mine, other)
    print("Unpriced by Longhouse:", ", ".join(map(str, report["unpriced_models"])) or "none")

    groups: defaultdict[str, list[str]] = defaultdict(list)
    keys = sorted({*mine, *other})
    for key in keys:
        a, b = mine.get(key, {}), other.get(key, {})
        if kinds := differing(a, b, args.percent / 100):
            group = "Only dollars differ" if kinds == ["usd"] else "Tokens differ"
            if not (a and b):
                group = f"Only {'Longhouse' if a else 'ccusage'} counts any"
            groups[group].append(
                f"  {' '.join(key)}  " + "; ".join(describe(k, a, b) for k in kinds)
            )
    for group, lines in sorted(groups.items()):
        print(f"\n{group} ({len(lines)})", *lines, sep="\n")
    different = sum(map(len, groups.values()))
    print(f"\n{len(keys) - different} of {len(keys)} sessions agree within {args.percent:g}%")
    return 1 if different else 0


if __name__ == "__main__":
    sys.exit(main())
