"""The command line of a recorder, and the steps that every recording takes."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lab.kit.values import Json, write_json

LAB = Path(__file__).resolve().parents[1]
HOME = Path("/home/dev")
PROJECT = "/home/dev/shop"
TRUTH = "expected.json"


def case_name(case: Callable[..., object]) -> str:
    return case.__name__.replace("_", "-")


def write_truth(
    folder: Path, provider: str, version: str | None, about: str | None, sessions: list[Json]
) -> None:
    """`version` is that of the CLI that wrote the files; a composed case has none."""
    write_json(
        folder / TRUTH,
        {
            "provider": provider,
            "origin": "recorded" if version else "composed",
            "cli_version": version,
            "about": " ".join((about or "").split()),
            "sessions": sessions,
        },
    )


def install_release(package: str, version: str) -> Path:
    """An npm prefix of its own for an earlier release, beside that of the pinned CLIs."""
    pinned = os.environ.get("PROVIDER_CLIS", Path(tempfile.gettempdir(), "provider-clis"))
    prefix = Path(f"{pinned}-{package.split('/')[-1]}-{version}")
    if not (prefix / "node_modules").exists():
        subprocess.run(["npm", "install", "--prefix", prefix, f"{package}@{version}"], check=True)
    return prefix


def sealed(home: Path, shell: str, clis: Path | None = None) -> None:
    env = {**os.environ, **({"PROVIDER_CLIS": str(clis)} if clis else {})}
    subprocess.run(
        [LAB / "sealed", home, "bash", "-c", shell], env=env, stdin=subprocess.DEVNULL, check=True
    )


@contextmanager
def recorded_home(
    provider: str, case: str, prepare: str, clis: Path | None = None
) -> Iterator[Path]:
    """Runs the case in a throwaway home, and yields that. The home is kept if anything fails."""
    home = Path(tempfile.mkdtemp(prefix=f"{provider}-{case}-"))
    try:
        sealed(
            home,
            f"{prepare} && PYTHONPATH=/opt python3 -B -m lab.{provider}.record --inside {case}",
            clis,
        )
        yield home
    except BaseException:
        print(f"the home of {case} is kept at {home}", file=sys.stderr)
        raise
    shutil.rmtree(home)


def keep(
    home: Path,
    patterns: Iterable[str],
    target: Path,
    trim: Callable[[Path], bytes] = Path.read_bytes,
) -> None:
    """Copy the matching files of `home`, each through `trim`."""
    for pattern in patterns:
        for path in sorted(filter(Path.is_file, home.glob(pattern))):
            copy = target / path.relative_to(home)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(trim(path))


def main(
    provider: str,
    cases: Iterable[str],
    make: Callable[[str, Path], None],
    play: Callable[[str], None] | None = None,
) -> None:
    """`make` fills a fixture's folder. `play` drives a real CLI inside `sealed`."""
    known = list(cases)
    parser = argparse.ArgumentParser(prog=f"record {provider}", epilog="cases: " + " ".join(known))
    parser.add_argument("--out", type=Path, default=LAB.parent / "tests/fixtures" / provider)
    parser.add_argument("--inside", help=argparse.SUPPRESS)
    parser.add_argument("cases", nargs="*")
    options = parser.parse_args()
    if play and options.inside:
        play(options.inside)
        return
    if unknown := [name for name in options.cases if name not in known]:
        parser.error(f"no such case: {' '.join(unknown)}")
    if play:
        subprocess.run([LAB / "build-model"], check=True)
    failed = []
    for name in options.cases or known:
        # A case that fails leaves its old fixture in place.
        with tempfile.TemporaryDirectory() as draft:
            try:
                make(name, Path(draft))
            except subprocess.CalledProcessError:
                failed.append(name)
                continue
            shutil.rmtree(options.out / name, ignore_errors=True)
            shutil.copytree(draft, options.out / name)
            (options.out / name).chmod(0o755)
        print(f"wrote {provider}/{name}", flush=True)
    if failed:
        sys.exit(f"failed: {' '.join(failed)}")
