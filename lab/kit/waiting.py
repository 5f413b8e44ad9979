"""Wait for a condition instead of a duration."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def wait(what: str, probe: Callable[[], T | None], seconds: float = 90) -> T:
    """The first true value of `probe`."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(what)
        time.sleep(0.05)
    return value
