#!/usr/bin/env -S python3 -B
"""Many machines of one owner, each appending every five seconds to a host.

Each machine is a home with a real `longhouse watch`. The host is two processes on PostgreSQL and
S3, or with `--sqlite` one on its own files. An append is timed from the write until a search of
the host finds its word. The floor is that time for one machine while the others are idle.
Exits 1 if a limit is missed or anything is lost.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import servers
from measuring import Row, Transcript, cpu_s, report, resident_mb

PERIOD_S = 5
# Asking is load too, so only some appends are timed. All are checked at the end.
TIMED_EVERY = 11
ASK_EVERY_S = 0.1
PATIENCE_S = 300
FLOOR_APPENDS = 5
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Fleet:
    def __init__(self, binary: Path, root: Path, stack: ExitStack, sqlite: bool) -> None:
        self.binary, self.root, self.stack = binary, root, stack
        self.variables: dict[str, str] = {}
        if not sqlite:
            self.variables |= stack.enter_context(servers.postgres())
            self.variables |= stack.enter_context(servers.seaweed())
        self.ports = [servers.free_port() for _ in range(1 if sqlite else 2)]
        self.owner = self.token("owner")
        self.hosts = [
            self.start("host" + "-again" * number, ["serve", "--listen", f"127.0.0.1:{port}"])
            for number, port in enumerate(self.ports)
        ]
        for port in self.ports:
            servers.wait_for_port(port)

    def environment(self, name: str) -> dict[str, str]:
        return {"HOME": str(self.root / name)} | (self.variables if name.startswith("host") else {})

    def run(self, name: str, args: list[str], stdin: str = "") -> str:
        argv = [str(self.binary), *args]
        return subprocess.run(
            argv,
            env=self.environment(name),
            input=stdin,
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        ).stdout

    def start(self, name: str, args: list[str]) -> int:
        log = self.stack.enter_context((self.root / "log").open("a"))
        return self.stack.enter_context(
            servers.running([self.binary, *args], env=self.environment(name), stderr=log)
        ).pid

    def token(self, kind: str) -> str:
        return self.run("host", ["token", "create", "--kind", kind]).strip()

    def url(self, host: int) -> str:
        return f"http://127.0.0.1:{self.ports[host % len(self.ports)]}"

    def get(self, target: str, host: int = 0) -> Any:
        url = f"{self.url(host)}/api/{target}"
        request = urllib.request.Request(url, headers={"Authorization": f"Bearer {self.owner}"})
        with OPENER.open(request) as answer:
            return json.load(answer)

    def machine(self, number: int) -> tuple[Transcript, int]:
        name, session = f"machine-{number}", str(uuid.uuid4())
        path = self.root / name / f".claude/projects/-home-dev-shop/{session}.jsonl"
        path.parent.mkdir(parents=True)
        first = {
            "sessionId": session,
            "cwd": "/home/dev/shop",
            "timestamp": "2026-03-01T09:00:00Z",
            "uuid": session,
        }
        path.write_text(
            json.dumps(first | {"type": "user", "message": {"role": "user", "content": "Begin."}})
            + "\n"
        )
        self.run(
            name,
            ["connect", self.url(number), "--name", name],
            self.token("machine"),
        )
        return Transcript(path), self.start(name, ["watch"])

    def seconds_when_idle(self, transcript: Transcript, word: str) -> float:
        time.sleep(1)
        with transcript.path.open("ab") as file:
            file.write(transcript.prompt(word))
        return self.seconds_until_found(word, time.monotonic(), 1)

    def seconds_until_found(self, word: str, since: float, host: int) -> float:
        while not self.get(f"search?q={word}", host) and time.monotonic() - since < PATIENCE_S:
            time.sleep(ASK_EVERY_S)
        return time.monotonic() - since

    def missing(self, expected: int) -> int:
        """How many events the host lacks, or has too many of, once it has had its time."""
        deadline = time.monotonic() + PATIENCE_S
        while True:
            shown = [
                self.get(f"sessions/{session['id']}") for session in self.get("sessions?limit=1000")
            ]
            missing = abs(expected - sum(len(session["events"]) for session in shown))
            if not missing or time.monotonic() > deadline:
                return missing
            time.sleep(1)


def measure(fleet: Fleet, count: int, rounds: int) -> list[Row]:
    transcripts, agents = zip(*map(fleet.machine, range(count)), strict=True)
    if fleet.missing(count):
        sys.exit(
            "the machines did not all ship their first line:\n" + (fleet.root / "log").read_text()
        )
    idle = [fleet.seconds_when_idle(transcripts[0], f"idle{n}x") for n in range(FLOOR_APPENDS)]
    before = [sum(map(cpu_s, processes)) for processes in (fleet.hosts, agents)]
    began, timed = time.monotonic(), []
    with ThreadPoolExecutor(32) as askers:
        for turn in range(count * rounds):
            time.sleep(max(0, began + turn * PERIOD_S / count - time.monotonic()))
            word, transcript = f"word{turn}x", transcripts[turn % count]
            with transcript.path.open("ab") as file:
                file.write(transcript.prompt(word))
            if turn % TIMED_EVERY == 0:
                # The process that is asked is the one that does not hold this machine's link.
                timed.append(
                    askers.submit(
                        fleet.seconds_until_found, word, time.monotonic(), turn % count + 1
                    )
                )
    seconds = [future.result() for future in timed]
    spent = [
        sum(map(cpu_s, processes)) - was
        for processes, was in zip((fleet.hosts, agents), before, strict=True)
    ]
    return [
        ("append to searchable, median (s)", statistics.median(seconds), None),
        ("append to searchable, p95 (s)", statistics.quantiles(seconds, n=20)[-1], 2),
        ("the floor: an append alone, median (s)", statistics.median(idle), None),
        ("events lost or doubled", fleet.missing(count * (rounds + 1) + FLOOR_APPENDS), 1),
        ("hosts' CPU for each append (ms)", 1000 * spent[0] / (count * rounds), None),
        ("an agent's CPU for each append (ms)", 1000 * spent[1] / (count * rounds), None),
        ("larger host's memory (MB)", max(map(resident_mb, fleet.hosts)), None),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "binary", type=Path, help="a release build with the features postgres and s3"
    )
    parser.add_argument("--machines", type=int, default=300)
    parser.add_argument("--rounds", type=int, default=12, help="appends by each machine")
    parser.add_argument("--sqlite", action="store_true", help="one host, with no servers")
    args = parser.parse_args()
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        fleet = Fleet(args.binary.resolve(), root, stack, args.sqlite)
        return 0 if report(measure(fleet, args.machines, args.rounds)) else 1


if __name__ == "__main__":
    sys.exit(main())
