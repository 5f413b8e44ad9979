#!/usr/bin/env -S python3 -B
"""Measure the API of `longhouse serve` on a copy of a corpus. Exit 1 if a target is missed.

    bench/corpus.py CORPUS --megabytes 500
    bench/host.py CORPUS target/release/longhouse

Each client keeps one connection, and asks again as soon as it has its answer. The clients run on
the host's machine, and every answer is checked. A new event's delay runs from the write until a
listener has been told and has fetched it. The host makes the first import itself, and its memory
is read at rest after all of this, with a listener connected. Linux only.
"""

import argparse
import asyncio
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from measuring import Row, Transcript, cpu_s, largest_transcript, report, resident_mb

PATIENCE_S = 600
# Longer than the watcher's rest after a sync, and no multiple of a polling period.
PAUSE_S = 1.137
OPENINGS = 7


class Host:
    def __init__(self, binary: Path, home: Path) -> None:
        env = {"HOME": str(home)}
        create = [str(binary), "token", "create", "--kind", "owner"]
        self.bearer = "Bearer " + subprocess.check_output(create, env=env, text=True).strip()
        serve = [str(binary), "serve", "--json", "--listen", "127.0.0.1:0"]
        self.process = subprocess.Popen(serve, env=env, stdout=subprocess.PIPE)
        self.address = json.loads(next(iter(self.process.stdout or [])))["listen"]

    def open(self, target: str) -> HTTPResponse:
        connection = HTTPConnection(self.address, timeout=PATIENCE_S)
        connection.request("GET", target, headers={"authorization": self.bearer})
        response = connection.getresponse()
        if response.status != 200:
            sys.exit(f"{target}: {response.status} {response.read()!r}")
        return response

    def get(self, target: str) -> Any:
        return json.load(self.open(target))


async def client(host: Host, expected: dict[str, bytes], first: int, until: float) -> list[float]:
    reader, writer = await asyncio.open_connection(*host.address.split(":"))
    headers = f"host: {host.address}\r\nauthorization: {host.bearer}\r\n\r\n"
    times = []
    for target in itertools.islice(itertools.cycle(expected), first, None):
        start = time.perf_counter()
        if start > until:
            break
        writer.write(f"GET {target} HTTP/1.1\r\n{headers}".encode())
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
        times.append(1000 * (time.perf_counter() - start))
        if body != expected[target]:
            sys.exit(f"{target} gave another answer under load: {body[:200]!r}")
    writer.close()
    return times


async def load(host: Host, name: str, targets: list[str], args: argparse.Namespace) -> list[Row]:
    expected = {target: host.open(target).read() for target in targets}
    until = time.perf_counter() + args.seconds
    each = await asyncio.gather(*(client(host, expected, n, until) for n in range(args.clients)))
    times = list(itertools.chain(*each))
    return [
        (f"{name}, answers a second", len(times) / args.seconds, None),
        (f"{name}, median ms", statistics.median(times), None),
        (f"{name}, p99 ms", statistics.quantiles(times, n=100, method="inclusive")[98], 100),
    ]


def rare_words(host: Host, truth: dict[str, Any]) -> Iterator[str]:
    """Searches for the corpus's needles, each of which must find what the truth lists."""
    for needle in truth["needles"].values():
        target = "/api/search?" + urlencode({"q": needle["query"]})
        found = [hit["session"]["native_id"] for hit in host.get(target)]
        if sorted(found) != sorted(needle["sessions"]):
            sys.exit(f"{needle['query']} is found in {found}, not in {needle['sessions']}")
        yield target


def timed_ms(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def delays_ms(host: Host, events: HTTPResponse, path: Path, lines: int) -> Iterator[float]:
    transcript, page = Transcript(path), host.get(f"/api/sessions/{path.stem}/events")
    session, total = page["session"]["id"], page["total"]
    for n in range(lines):
        time.sleep(PAUSE_S)
        word, start = f"newline{n}", time.perf_counter()
        with path.open("ab") as file:
            file.write(transcript.prompt(word))
        target = f"/api/sessions/{session}/events?after={total + n - 1}"
        if not any(session.encode() in line and word in str(host.get(target)) for line in events):
            sys.exit("the event stream ended")
        yield 1000 * (time.perf_counter() - start)


def measure(host: Host, home: Path, args: argparse.Namespace) -> list[Row]:
    while host.get("/api/health")["importing"]:
        time.sleep(0.2)
    truth = json.loads((home / "truth.json").read_text())
    rows = asyncio.run(load(host, "listing", ["/api/sessions"], args))
    rows += asyncio.run(load(host, "rare word", list(rare_words(host, truth)), args))

    largest = truth["largest_session"]
    last_page = f"/api/sessions/{largest['native_id']}/events"
    openings = [timed_ms(lambda: host.get(last_page)) for _ in range(OPENINGS)]
    rows.append(
        (f"largest session, {largest['bytes'] / 1e6:.0f} MB, slowest ms", max(openings), 1000)
    )

    events = host.open("/api/events")
    delays = list(delays_ms(host, events, largest_transcript(home), args.lines))
    rows.append(("new event, median ms", statistics.median(delays), 300))
    rows.append(("new event, slowest ms", max(delays), 300))

    pid = host.process.pid
    before = cpu_s(pid)
    time.sleep(args.idle)
    rows.append(("idle, % of a core", 100 * (cpu_s(pid) - before) / args.idle, None))
    return [*rows, ("idle, resident MB", resident_mb(pid), 40)]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=int, default=10, help="of load on each route")
    parser.add_argument("--lines", type=int, default=15, help="lines to append")
    parser.add_argument("--idle", type=int, default=65, help="seconds; 65 spans a rescan")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(shutil.copytree(args.corpus, Path(scratch, "home")))
        os.sync()
        host = Host(args.binary.resolve(), home)
        try:
            return 0 if report(measure(host, home, args)) else 1
        finally:
            host.process.terminate()
            host.process.wait()


if __name__ == "__main__":
    sys.exit(main())
