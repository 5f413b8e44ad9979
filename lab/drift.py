#!/usr/bin/env python3
"""Run the newest release of each CLI through `longhouse qualify`, and list what has drifted.

The exit status is 1 if a CLI does not install, a check does not pass, or a record is not
understood.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

LAB = Path(__file__).resolve().parent
NOT_UNDERSTOOD = "records are not understood: "


class Lab:
    def __init__(self, longhouse: Path, prefix: Path) -> None:
        self.longhouse = longhouse.resolve()
        self.environment = os.environ | {
            "PROVIDER_CLIS": str(prefix.resolve()),
            "SEALED_BIN": str(self.longhouse.parent),
        }

    def install(self, provider: str) -> bool:
        command = [str(LAB / "install-clis"), "--latest", provider]
        return subprocess.run(command, env=self.environment, stdout=sys.stderr).returncode == 0

    def run(self, *arguments: str) -> Any:
        """What `longhouse --json` prints in an empty home with no network."""
        with tempfile.TemporaryDirectory() as home:
            command = [str(LAB / "sealed"), home, self.longhouse.name, "--json", *arguments]
            ran = subprocess.run(command, env=self.environment, stdout=subprocess.PIPE)
        if not ran.stdout:
            sys.exit(f"drift: `longhouse {arguments[0]}` printed nothing (status {ran.returncode})")
        return json.loads(ran.stdout)


def findings(verdict: dict[str, Any]) -> list[str]:
    """One line for each check that did not pass. Scenarios that say the same share one."""
    if "checks" not in verdict:
        return [f"{verdict['verdict']}: {verdict['reason']}"]
    lines = []
    for check in verdict["checks"]:
        if check["outcome"] == "pass":
            continue
        if check["reason"].startswith(NOT_UNDERSTOOD):
            lines.append(check["reason"])
        else:
            lines.append(f"{check['assertion']} is {check['outcome']}: {check['reason']}")
    return list(dict.fromkeys(lines))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("longhouse", type=Path, help="the program to try")
    parser.add_argument("providers", nargs="*", help="default: every one that can be qualified")
    parser.add_argument(
        "--prefix",
        type=Path,
        default=Path(tempfile.gettempdir()) / "newest-clis",
        help="where the releases are installed, apart from the pinned ones",
    )
    parser.add_argument("--no-install", action="store_true", help="try what the prefix has")
    options = parser.parse_args()

    lab = Lab(options.longhouse, options.prefix)
    rows = lab.run("providers")
    tested = {row["provider"]: row["tested_version"] for row in rows if row["tested_version"]}
    if unknown := set(options.providers) - set(tested):
        parser.error(f"{', '.join(sorted(unknown))}: give any of {', '.join(tested)}")

    has_drifted = False
    for provider in options.providers or tested:
        verdict = {"verdict": "absent", "reason": "its newest release does not install"}
        if options.no_install or lab.install(provider):
            printed = lab.run("qualify", provider)
            if "error" in printed:
                sys.exit(f"drift: {printed['error']['message']}")
            verdict = printed[0]
        version = verdict.get("version", "?")
        print(f"{provider} {version} (tested on {tested[provider]}): {verdict['verdict']}")
        for line in findings(verdict):
            print(f"  {line}")
        sys.stdout.flush()
        has_drifted |= verdict["verdict"] != "passed"
    return int(has_drifted)


if __name__ == "__main__":
    sys.exit(main())
