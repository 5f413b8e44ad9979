#!/usr/bin/env -S python3 -B
"""Print the licences of all that a `longhouse` binary can hold: notices.py TARGET_TUPLE"""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

NAMES = ("licen", "copying", "notice", "unlicense", "ofl")


def cargo(*args: str) -> str:
    return subprocess.check_output(["cargo", *args, "--locked", "--all-features"], text=True)


def main(target: str) -> None:
    tree = ["tree", "-p", "longhouse-cli", "--edges", "normal,no-proc-macro", "--prefix", "none"]
    linked = {tuple(line.split()[:2]) for line in cargo(*tree, "--target", target).splitlines()}
    metadata = json.loads(cargo("metadata", "--format-version", "1", "--filter-platform", target))
    holders: defaultdict[str, list[str]] = defaultdict(list)
    for package in metadata["packages"]:
        if (package["name"], f"v{package['version']}") not in linked:
            continue
        name, folder = (
            f"{package['name']} {package['version']}",
            Path(package["manifest_path"]).parent,
        )
        print(f"{name}: {package['license']}")
        for path in sorted(folder.rglob("*")):
            if path.name.lower().startswith(NAMES) and path.is_file() and path.suffix != ".rs":
                holders[path.read_text(errors="replace").strip()].append(name)
    for text, names in holders.items():
        print(f"\n{'=' * 80}\n{', '.join(dict.fromkeys(names))}\n\n{text}")


if __name__ == "__main__":
    main(sys.argv[1])
