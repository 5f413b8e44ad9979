#!/usr/bin/env python3
"""Compares the promised Rust API, as `cargo doc --all-features` shows it, with tests/promises/api.

Promised are the `longhouse` crate's own items, and those items of the other crates that it
re-exports or that README.md, docs/ or examples/ name. Of the latter, only the methods, fields and
variants that these texts name count.

A line that goes is a broken promise. `--update` rewrites the files.
"""

import difflib
import html
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DOCS = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"), "doc")
SNAPSHOTS = ROOT / "tests/promises/api"
MAIN = "longhouse"


@dataclass
class Item:
    crate: str
    # From the crate's root, as in `control::Action`.
    path: str
    page: str

    @property
    def name(self) -> str:
        return self.path.rpartition("::")[2]

    @property
    def is_re_export(self) -> bool:
        heading = self.page.partition('class="rust item-decl"')[0]
        return f"src/{self.crate}/" not in heading

    @property
    def identity(self) -> tuple[str, ...]:
        """Its name and the summary of its docs. A re-export's page does not link to its origin."""
        return (self.name, *re.findall(r'<meta name="description" content="(.*?)"', self.page))


@dataclass
class Document:
    """A page of the manual or an example, reduced to the identifiers in its Rust code."""

    words: set[str]
    crates: set[str]

    @staticmethod
    def read(path: Path) -> "Document":
        text = path.read_text()
        if path.suffix == ".md":
            blocks = re.findall(r"^```rust.*?\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
            prose = re.sub(r"^```.*?^```", "", text, flags=re.DOTALL | re.MULTILINE)
            # The other spans are commands, flags, settings and JSON fields.
            spans = re.findall(r"`([^`\n]+)`", prose)
            code = blocks + [span for span in spans if re.search(r"::|\w\(|^[A-Z][a-z]\w*$", span)]
        else:
            code = [re.sub(r'"(?:\\.|[^"\\\n])*"|//.*', "", text)]
        crates = {f"{MAIN}_{name}" for name in re.findall(rf"{MAIN}(?:[-_]|::)([a-z]+)", text)}
        return Document(set(re.findall(r"\w+", " ".join(code))), crates)


def plain(markup: str) -> str:
    text = html.unescape(re.sub(r"<[^>]*>", "", re.sub(r"</?div[^>]*>", " ", markup)))
    return re.sub(r",? \)", ")", " ".join(text.split()).replace("( ", "(")).removesuffix(" ⓘ")


def items_of(crate: str) -> Iterator[Item]:
    for link in re.findall(r'<li><a href="([^"#]+)"', (DOCS / crate / "all.html").read_text()):
        path = re.sub(r"\w+\.(\w+)\.html", r"\1", link).replace("/", "::")
        yield Item(crate, path, (DOCS / crate / link).read_text())


def declaration(item: Item) -> str:
    (markup,) = re.findall(r'<pre class="rust item-decl">(.*?)</pre>', item.page, re.DOTALL)[:1]
    return plain(markup).partition(" {")[0]


def members(item: Item) -> list[str]:
    ends = "trait-implementations|deref-methods|implementors|foreign-impls|synthetic-|blanket-"
    own = re.split(rf'<h2 id="(?:{ends})', item.page)[0]
    function_or_variant = r'<h[34] class="code-header">(.*?)</h[34]>'
    field = r'<span id="structfield\.[^>]*>.*?<code>(.*?)</code>'
    pattern = f"{function_or_variant}|{field}"
    found = map(plain, map("".join, re.findall(pattern, own, re.DOTALL)))
    return [member for member in found if not member.startswith("impl")]


def member_name(member: str) -> str:
    return re.split(r"\W", re.sub(r"^((pub|const|async|fn|type) )+", "", member))[0]


def trait_implementations(item: Item) -> list[str]:
    section = item.page.partition('<h2 id="trait-implementations"')[2]
    section = re.split(r'<h2 id="(?:synthetic-|blanket-)', section)[0]
    headers = map(plain, re.findall(r'<h3 class="code-header">(.*?)</h3>', section, re.DOTALL))
    return [header for header in headers if "StructuralPartialEq" not in header]


def promised_lines() -> dict[str, set[str]]:
    """By crate."""
    paths = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.rs")]
    documents = [Document.read(path) for path in paths]
    words = set[str]().union(*(document.words for document in documents))
    crates = [path.parts[-3].replace("-", "_") for path in ROOT.glob(f"{MAIN}*/src/lib.rs")]
    items = [item for crate in crates for item in items_of(crate)]
    in_main = {item.identity for item in items if item.crate == MAIN}
    definitions = Counter(item.name for item in items if not item.is_re_export)

    def is_named(item: Item) -> bool:
        if definitions[item.name] == 1 and not item.name.islower():
            return item.name in words
        # Any other name counts only on a page that also names its crate and its module.
        ending = set(item.path.split("::")[-2:])
        return any(ending <= it.words and item.crate in it.crates for it in documents)

    promised: dict[str, set[str]] = {}
    for item in items:
        if item.crate == MAIN and item.is_re_export:
            lines = [f"re-exported {declaration(item)}"]
        elif item.is_re_export:
            continue
        elif item.identity in in_main or is_named(item):
            # Whoever implements a trait depends on all of it.
            is_whole = item.crate == MAIN or " trait " in declaration(item)
            lines = [member for member in members(item) if is_whole or member_name(member) in words]
            lines += [declaration(item), *trait_implementations(item)]
        else:
            continue
        promised.setdefault(item.crate, set()).update(f"{item.path}: {line}\n" for line in lines)
    return promised


def main() -> int:
    promised = promised_lines()
    differs = False
    for crate in sorted({*promised, *(path.stem for path in SNAPSHOTS.glob("*.txt"))}):
        snapshot, now = SNAPSHOTS / f"{crate}.txt", sorted(promised.get(crate, ()))
        if sys.argv[1:] == ["--update"]:
            snapshot.unlink(missing_ok=True)
            if now:
                snapshot.write_text("".join(now))
        before = snapshot.read_text().splitlines(keepends=True) if snapshot.exists() else []
        changes = list(difflib.unified_diff(before, now, snapshot.name, n=0))
        sys.stdout.writelines(changes)
        differs |= bool(changes)
    return int(differs)


if __name__ == "__main__":
    sys.exit(main())
