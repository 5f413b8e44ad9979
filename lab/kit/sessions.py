"""Scripts a case's sessions turn by turn, and records what a reader must find in them.

A response is told to belong to a session by its marker, so no prompt may be used twice in a case.
"""

import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lab.kit.model import Exchange, Step, script
from lab.kit.recording import (
    HOME,
    PROJECT,
    TRUTH,
    case_name,
    install_release,
    keep,
    main,
    recorded_home,
    write_truth,
)
from lab.kit.turns import Turn, completed, thread_truth
from lab.kit.values import Json


@dataclass
class Session:
    id: str = ""
    facts: Json = field(default_factory=dict)  # Further keys of expected.json.
    inherited: list[Turn] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    abandoned: list[Turn] = field(default_factory=list)
    also_paid: list[Exchange] = field(default_factory=list)  # Requests that are not turns.

    def turn(self, prompt: str, *steps: Step, errors: int = 0, outputs: Sequence[str] = ()) -> str:
        """Scripts a turn, and returns its prompt for the caller to send."""
        self.turns.append(Turn(prompt, steps, errors, outputs))
        return script(prompt, *steps)

    def undo(self) -> None:
        self.abandoned.append(self.turns.pop())

    def is_child_of(self, parent: "Session", relation: str) -> None:
        self.facts |= {"parent_native_id": parent.id, "relation": relation}

    def paid(self) -> list[Exchange]:
        prompts = [turn.prompt for turn in self.turns + self.abandoned]
        own = [done for done in completed() if done.kind == "turn" and done.marker in prompts]
        return own + self.also_paid

    def expected(self) -> Json:
        return {
            "native_id": self.id,
            "parent_native_id": None,
            "relation": None,
            "cwd": PROJECT,
            **thread_truth(self.inherited + self.turns, self.abandoned, self.paid()),
            **self.facts,
        }


def compactions() -> list[Exchange]:
    return [done for done in completed() if done.kind == "compaction"]


def run(*command: str, stdin: str = "") -> str:
    return subprocess.run(
        command, input=stdin, stdout=subprocess.PIPE, text=True, check=True, timeout=180
    ).stdout


def record(
    provider: str,
    cases: Sequence[Callable[[], list[Session]]],
    kept: Sequence[str],
    trim: Callable[[Path], bytes] = Path.read_bytes,
    releases: Mapping[str, tuple[str, str]] | None = None,
) -> None:
    """The whole of a recorder whose CLI has the provider's name. Each case starts in a git project
    that holds prices.txt. `releases` has the npm package and version of each case of an earlier
    release."""
    by_name = {case_name(case): case for case in cases}

    def play(name: str) -> None:
        Path("prices.txt").write_text("apple 3\npear 4\n")
        run("git", "add", ".")
        run("git", "-c", "user.name=dev", "-c", "user.email=dev@example.com", "commit", "-m", "Add")
        sessions = [session.expected() for session in by_name[name]()]
        version = next(word for word in run(provider, "--version").split() if word[0].isdigit())
        write_truth(HOME, provider, version.rstrip("."), by_name[name].__doc__, sessions)

    def make(name: str, fixture: Path) -> None:
        clis = install_release(*releases[name]) if releases and name in releases else None
        with recorded_home(provider, name, f". /opt/lab/{provider}/prepare", clis) as home:
            keep(home, kept, fixture / "home", trim)
            keep(home, [TRUTH], fixture)

    main(provider, by_name, make, play)
