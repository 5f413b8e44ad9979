#!/usr/bin/env -S python3 -B
"""Measure what Helm adds to each real CLI: to a launch, a keystroke and a hook, and in memory.

    lab/install-clis claude codex opencode
    bench/helm.py target/release/longhouse [PROVIDER...]

Each CLI runs in lab/sealed against the scripted model, in turn bare and under its launcher.

launch      from starting the command until its UI first shows a typed key
keystroke   from a key until the UI shows it
hook        one whole run of our hook command, called from inside Claude Code, which bare runs none
supervisor  its peak resident memory, after all the typing

Times are medians. Linux only. Exit 1 if a target is missed.
"""

import argparse
import contextlib
import fcntl
import json
import os
import pty
import random
import re
import select
import shutil
import signal
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

LAB = Path(__file__).resolve().parent.parent / "lab"
PREPARE = {
    "claude": ". /opt/lab/claude/prepare",
    "codex": "/opt/lab/codex/prepare && cd ~/shop",
    "opencode": ". /opt/lab/opencode/prepare",
}
LIMITS = {"launch, ms": 100, "keystroke, ms": 2, "hook, ms": 10, "supervisor, MB": 15}
PATIENCE_S = 120
SEALED_SELF = "/opt/bin/helm.py"
HOOK_TIMES = Path("/tmp/hook-times.json")

# No UI prints these by itself, and each is one cell wide.
FIRST_KEY = "ж"
KEYS = "бгдзийклпфцчшщыэюя"
TAKES_KEYS = b"\x1b[?2004h"
# A UI that asks these of its terminal waits for the answer.
ANSWERS = {
    b"\x1b[6n": b"\x1b[1;1R",
    b"\x1b[c": b"\x1b[?62;22c",
    b"\x1b]10;?": b"\x1b]10;rgb:ffff/ffff/ffff\x1b\\",
    b"\x1b]11;?": b"\x1b]11;rgb:0000/0000/0000\x1b\\",
}
QUESTIONS = re.compile(b"|".join(map(re.escape, ANSWERS)))


class Terminal:
    def __init__(self, command: list[str]) -> None:
        self.shown = b""
        self.started = time.perf_counter()
        self.pid, self.fd = pty.fork()
        if self.pid == 0:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
            os.execvp(command[0], command)

    def press(self, keys: str) -> None:
        os.write(self.fd, keys.encode())

    def watch(self, seconds: float, until: bytes | None = None) -> bool:
        """Reads for so long, or until these bytes are shown."""
        deadline = time.perf_counter() + seconds
        while until is None or until not in self.shown:
            left = deadline - time.perf_counter()
            if left <= 0 or not select.select([self.fd], [], [], left)[0]:
                return False
            try:
                output = os.read(self.fd, 1 << 16)
            except OSError:
                sys.exit(f"the program left its terminal: {self.shown[-600:]!r}")
            self.shown += output
            for question in QUESTIONS.findall(output):
                os.write(self.fd, ANSWERS[question])
        return True

    def wait(self, what: str, is_done: Callable[[], bool]) -> None:
        deadline = time.perf_counter() + PATIENCE_S
        while not is_done():
            if time.perf_counter() > deadline:
                sys.exit(f"gave up waiting for {what}: {self.shown[-600:]!r}")

    def launch_ms(self) -> float:
        # Until a UI takes the terminal over, it is the system that echoes.
        self.wait("the UI", lambda: self.watch(1, TAKES_KEYS))

        def shows_key() -> bool:
            self.press(FIRST_KEY)
            return self.watch(0.03, FIRST_KEY.encode())

        self.wait("the first key", shows_key)
        return 1000 * (time.perf_counter() - self.started)

    def keystroke_ms(self, key: str) -> float:
        # A UI draws in frames, so a steady beat would meet the same part of each.
        self.watch(random.uniform(0.06, 0.1))
        self.shown, start = b"", time.perf_counter()
        self.press(key)
        self.wait("a key", lambda: self.watch(1, key.encode()))
        return 1000 * (time.perf_counter() - start)

    def keystrokes_ms(self) -> list[float]:
        self.watch(3)
        self.press("\x15")
        return [self.keystroke_ms(key) for key in KEYS]


def longhouse(*args: str) -> Any:
    return json.loads(subprocess.check_output(["longhouse", "--json", *args]))


def running() -> list[Any]:
    return [row for row in longhouse("wall") if row["supervisor"]]


@contextlib.contextmanager
def opened(*command: str) -> Iterator[Terminal]:
    terminal = Terminal(list(command))
    yield terminal
    for row in running():
        longhouse("terminate", row["session"]["id"])
    with contextlib.suppress(ProcessLookupError):
        os.killpg(terminal.pid, signal.SIGKILL)
    os.close(terminal.fd)
    os.waitpid(terminal.pid, 0)


def supervisor_mb() -> float:
    (row,) = running()
    status = Path(f"/proc/{row['supervisor']['pid']}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def time_hook() -> None:
    """Runs as a hook itself, because the supervisor listens only to Claude Code's descendants."""
    settings = json.loads(Path(os.environ["LONGHOUSE_RUN"], "settings.json").read_text())
    command = settings["hooks"]["PreToolUse"][-1]["hooks"][0]["command"]
    call = json.load(sys.stdin) | {"tool_name": "Bash", "tool_input": {"command": "true"}}
    times = []
    for number in range(100):
        event = ("PreToolUse", "PostToolUse")[number % 2]
        payload = json.dumps(call | {"hook_event_name": event, "tool_use_id": str(number // 2)})
        start = time.perf_counter()
        subprocess.run(command, shell=True, input=payload.encode(), capture_output=True, check=True)
        times.append(1000 * (time.perf_counter() - start))
    draft = HOOK_TIMES.with_suffix(".draft")
    draft.write_text(json.dumps(times))
    draft.rename(HOOK_TIMES)


def hook_ms() -> float:
    timer = {"type": "command", "command": f"python3 {SEALED_SELF} time-hook"}
    settings = json.dumps({"hooks": {"UserPromptSubmit": [{"hooks": [timer]}]}})
    with opened("longhouse", "claude", "--settings", settings) as terminal:
        terminal.launch_ms()
        terminal.watch(3)
        terminal.press("\r")
        terminal.wait("the hook", lambda: terminal.watch(0.2) or HOOK_TIMES.exists())
    return float(statistics.median(json.loads(HOOK_TIMES.read_text())))


def measure(provider: str, rounds: int) -> bool:
    commands = ([provider], ["longhouse", provider])
    launches: tuple[list[float], ...] = ([], [])
    keys: tuple[list[float], ...] = ([], [])
    memory = []
    for number in range(rounds + 1):
        for side, command in enumerate(commands):
            with opened(*command) as terminal:
                launch, typed = terminal.launch_ms(), terminal.keystrokes_ms()
                # The first round makes the home's files and fills the caches.
                if number:
                    launches[side].append(launch)
                    keys[side].extend(typed)
                    memory.extend([supervisor_mb()] if side else [])
    rows = {
        "launch, ms": [statistics.median(times) for times in launches],
        "keystroke, ms": [statistics.median(times) for times in keys],
        **({"hook, ms": [0, hook_ms()]} if provider == "claude" else {}),
        "supervisor, MB": [0, max(memory)],
    }
    for name, (bare, helm) in rows.items():
        figures = f"{bare:10.1f}{helm:10.1f}{helm - bare:10.1f}{LIMITS[name]:8}"
        print(f"{provider:10}{name:16}{figures}{'' if helm - bare < LIMITS[name] else '  missed'}")
    return all(helm - bare < LIMITS[name] for name, (bare, helm) in rows.items())


def in_sealed(binary: Path, provider: str, rounds: int) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        programs = Path(scratch, "bin")
        programs.mkdir()
        shutil.copy(binary, programs / "longhouse")
        shutil.copy(__file__, programs / "helm.py")
        script = f"{PREPARE[provider]} && python3 {SEALED_SELF} sealed {provider} {rounds}"
        command = [str(LAB / "sealed"), f"{scratch}/home", "bash", "-c", script]
        variables = os.environ | {"SEALED_BIN": str(programs)}
        return subprocess.run(command, env=variables, stdin=subprocess.DEVNULL).returncode == 0


def main() -> int:
    if __file__ == SEALED_SELF:
        if sys.argv[1] == "time-hook":
            time_hook()
            return 0
        return 0 if measure(sys.argv[2], int(sys.argv[3])) else 1
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("binary", type=Path)
    parser.add_argument("providers", nargs="*", metavar="PROVIDER", help=", ".join(PREPARE))
    parser.add_argument("--rounds", type=int, default=11, help="launches of each kind")
    args = parser.parse_args()
    if args.rounds < 1 or not set(args.providers) <= set(PREPARE):
        parser.error(f"give at least one round, and providers from: {', '.join(PREPARE)}")
    subprocess.run([LAB / "build-model"], check=True)
    print(f"{'':26}{'bare':>10}{'Helm':>10}{'added':>10}{'limit':>8}", flush=True)
    met = [in_sealed(args.binary, name, args.rounds) for name in args.providers or PREPARE]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
