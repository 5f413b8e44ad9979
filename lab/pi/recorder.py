"""Records cases from pi or a fork of it, with the vendor's prompts cut out."""

import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path

from lab.kit.recording import HOME, TRUTH, case_name, keep, main, recorded_home, write_truth
from lab.kit.trimming import shorten, trim_lines
from lab.kit.values import Json
from lab.pi.drive import SESSIONS, RpcSession


def trim_record(record: Json) -> Json:
    if record.get("message", {}).get("role") == "system":
        return record | {"message": shorten(record["message"], items=1)}
    if "systemPrompt" in record:
        return record | {"systemPrompt": shorten(record["systemPrompt"])}
    return record


def trim(path: Path) -> bytes:
    return (
        trim_lines(path.read_bytes(), trim_record) if path.suffix == ".jsonl" else path.read_bytes()
    )


def record(program: str, cases: Iterable[Callable[[str], None]]) -> None:
    """A case takes the program's name, so that pi and its forks can share it."""
    named = {case_name(case): case for case in cases}

    def play(name: str) -> None:
        named[name](program)
        for session in SESSIONS:
            if isinstance(session, RpcSession):
                session.rpc.close()
        version = subprocess.check_output([program, "--version"], text=True).strip().split("/")[-1]
        write_truth(HOME, program, version, named[name].__doc__, [s.expected() for s in SESSIONS])

    def make(name: str, fixture: Path) -> None:
        with recorded_home(program, name, f". /opt/lab/{program}/prepare") as home:
            keep(home, [f".{program}/agent/sessions/**/*"], fixture / "home", trim)
            keep(home, [TRUTH], fixture)

    main(program, named, make, play)
