"""Fixtures for a CLI that cannot be run: a script writes the files and states what they hold."""

import hashlib
import uuid
from collections.abc import Callable, Iterable
from pathlib import Path

from lab.kit.recording import case_name, main, write_truth
from lab.kit.values import Json

# Fills a home, and returns the sessions of expected.json.
Case = Callable[[Path], list[Json]]


def stable_id(label: str) -> str:
    return str(uuid.UUID(bytes=hashlib.sha256(label.encode()).digest()[:16], version=4))


def put_file(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def compose(provider: str, cases: Iterable[Case]) -> None:
    named = {case_name(case): case for case in cases}

    def make(name: str, fixture: Path) -> None:
        write_truth(fixture, provider, None, named[name].__doc__, named[name](fixture / "home"))

    main(provider, named, make)
