#!/usr/bin/env python3
"""Compares the crates' public items, as `cargo doc --all-features` shows them, with tests/promises/api.

A line that goes is a broken promise. `--update` rewrites the files.
"""

import difflib
import html
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DOCS = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"), "doc")
SNAPSHOTS = ROOT / "tests/promises/api"
# It is a part of the others, and promises nothing.
INTERNAL = {"longhouse_store"}


def plain(markup: str) -> str:
    text = html.unescape(re.sub(r"<[^>]*>", "", re.sub(r"</?div[^>]*>", " ", markup)))
    return re.sub(r",? \)", ")", " ".join(text.split()).replace("( ", "(")).removesuffix(" ⓘ")


def lines(crate: Path, link: str) -> Iterator[str]:
    page = (crate / link).read_text()
    name = re.sub(r"\w+\.(\w+)\.html", r"\1", link).replace("/", "::")
    own, _, traits = page.partition('<h2 id="trait-implementations"')
    own = re.split(r'<h2 id="(?:deref-methods|implementors|foreign-impls|synthetic-|blanket-)', own)[0]
    traits = re.split(r'<h2 id="(?:synthetic-|blanket-)', traits)[0]
    (declaration,) = re.findall(r'<pre class="rust item-decl">(.*?)</pre>', page, re.DOTALL)[:1]
    yield f"{name}: {plain(declaration).partition(' {')[0]}"
    members = r'<h[34] class="code-header">(.*?)</h[34]>|<span id="structfield\.[^>]*>.*?<code>(.*?)</code>'
    for member in map(plain, map("".join, re.findall(members, own, re.DOTALL))):
        if not member.startswith("impl"):
            yield f"{name}: {member}"
    headers = map(plain, re.findall(r'<h3 class="code-header">(.*?)</h3>', traits, re.DOTALL))
    for header in headers:
        if "StructuralPartialEq" not in header:
            yield f"{name}: {header}"


def main() -> int:
    differs = False
    for package in sorted(ROOT.glob("longhouse-*/src/lib.rs")):
        crate = DOCS / package.parts[-3].replace("-", "_")
        if crate.name in INTERNAL:
            continue
        links = re.findall(r'<li><a href="([^"#]+)"', (crate / "all.html").read_text())
        now = sorted({line + "\n" for link in links for line in lines(crate, link)})
        snapshot = SNAPSHOTS / f"{crate.name}.txt"
        if sys.argv[1:] == ["--update"]:
            snapshot.write_text("".join(now))
        changes = list(difflib.unified_diff(snapshot.read_text().splitlines(keepends=True), now, snapshot.name, n=0))
        sys.stdout.writelines(changes)
        differs |= bool(changes)
    return int(differs)


if __name__ == "__main__":
    sys.exit(main())
