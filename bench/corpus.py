#!/usr/bin/env -S python3 -B
"""Write a synthetic Claude Code and Codex history, and the truth about it.

    corpus.py HOME_DIR --megabytes N [--seed S]

Fills HOME_DIR/.claude/projects and HOME_DIR/.codex/sessions, and writes
HOME_DIR/truth.json. Text is drawn from the running Python's standard library,
so one seed gives the same bytes only on the same Python version: compare
programs on one generated corpus, and read expected values from its truth.json.

In truth.json, `sessions` leaves out subagents; `prompts` counts what a person
typed (a subagent's task is in `subagent_prompts`); `usage` counts each model
response once, with cached tokens left out of `input`. Each needle occurs in
exactly the sessions listed for it.
"""

import argparse
import json
from pathlib import Path

from history.plan import Corpus
from history.values import MB


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("home", type=Path, metavar="HOME_DIR")
    parser.add_argument("--megabytes", type=int, required=True, metavar="N")
    parser.add_argument("--seed", type=int, default=1, metavar="S")
    args = parser.parse_args()
    if args.megabytes < 1:
        parser.error("--megabytes must be at least 1")
    if any((args.home / name).exists() for name in (".claude", ".codex")):
        parser.error(f"{args.home} already holds .claude or .codex; name a new folder")

    corpus = Corpus(args.home, args.seed)
    corpus.fill(args.megabytes * MB)
    truth = corpus.truth()
    (args.home / "truth.json").write_text(
        json.dumps(truth, indent=2, ensure_ascii=False) + "\n", "utf-8"
    )
    print(
        f"{truth['bytes'] / MB:.1f} MB, {truth['sessions']} sessions, {truth['files']} transcripts"
    )


if __name__ == "__main__":
    main()
