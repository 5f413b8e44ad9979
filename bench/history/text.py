"""Text that compresses and tokenises like the real thing, from Python's standard library."""

from __future__ import annotations

import base64
import math
import os
import random
import re
import sysconfig
from collections import Counter
from pathlib import Path
from typing import TypeVar

from history.values import FIRST_DAY, SPAN_SECONDS, stamp

T = TypeVar("T")
CJK_SENTENCES = (
    "请先运行测试再提交代码",
    "数据库连接超时需要重试",
    "这个函数存在内存泄漏",
    "线程池的大小可以配置",
    "设置文件读取失败",
    "テストが失敗する原因を調べてください",
    "ログを確認して修正しました",
    "빌드 오류를 수정해 주세요",
)

IDENTIFIER = re.compile(r"(?<=[.(_ ])[a-z_]{5,}(?=[(.=,)])")


class Text:
    """Seeded prose, code, logs and identifiers."""

    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.sources = self._read_stdlib()
        comments = (re.findall(r"# ([A-Za-z][A-Za-z ,.']{25,})\n", s) for s in self.sources)
        self.running_words = " ".join(line for found in comments for line in found).split()
        ranked = Counter(w.lower() for w in self.running_words if w.isalpha() and len(w) > 3)
        self.words: list[str] = [word for word, _ in ranked.most_common()]
        self.names = [self.new_name() for _ in range(30_000)]

    @staticmethod
    def _read_stdlib() -> list[str]:
        skipped = {"site-packages", "dist-packages", "test", "tests", "idle_test", "encodings"}
        sources = []
        for folder, subfolders, files in os.walk(sysconfig.get_path("stdlib")):
            subfolders[:] = sorted(set(subfolders) - skipped)
            for name in sorted(files):
                if name.endswith(".py") and not name.startswith("_sysconfigdata"):
                    sources.append(Path(folder, name).read_text("utf-8", "replace"))
        return [source for source in sources if len(source) > 4_000]

    def size(self, median: float, sigma: float, most: int) -> int:
        return max(1, min(most, int(self.rng.lognormvariate(math.log(median), sigma))))

    def zipf(self, items: list[T]) -> T:
        """Pick the item of rank r with a chance of about 1/r."""
        return items[int((len(items) + 1) ** self.rng.random()) - 1]

    def hex(self, digits: int) -> str:
        return f"{self.rng.getrandbits(digits * 4):0{digits}x}"

    def uuid(self, version: int = 4, prefix: str = "") -> str:
        h = prefix + self.hex(30 - len(prefix))
        return f"{h[:8]}-{h[8:12]}-{version}{h[12:15]}-a{h[15:18]}-{h[18:]}"

    def base64(self, length: int) -> str:
        return base64.b64encode(self.rng.randbytes(length * 3 // 4)).decode()

    def token(self, prefix: str) -> str:
        return prefix + self.base64(24).replace("+", "x").replace("/", "Q")

    def new_name(self) -> str:
        parts = [self.zipf(self.words) for _ in range(self.rng.choice((2, 2, 3)))]
        if self.rng.random() < 0.6:
            return "_".join(parts)
        return parts[0] + "".join(part.title() for part in parts[1:])

    def name(self) -> str:
        return self.zipf(self.names)

    def prose(self, length: int) -> str:
        """Runs of real English, so word and phrase frequencies are natural."""
        random_, words = self.rng.random, self.running_words
        parts = []
        while length > 0:
            start, roll = int(random_() * (len(words) - 20)), random_()
            part = " ".join(words[start : start + 6 + int(roll * 14)])
            if roll < 0.3:
                part += f" `{self.name()}`"
            elif roll > 0.9:
                part += ".\n\n-"
            elif roll < 0.305:
                part += " " + self.rng.choice(CJK_SENTENCES)
            parts.append(part)
            length -= len(part) + 1
        return " ".join(parts)

    def code(self, length: int) -> str:
        """Whole lines of library source, with some identifiers renamed."""
        parts = []
        while length > 0:
            source = self.rng.choice(self.sources)
            start = source.find("\n", self.rng.randrange(max(1, len(source) - length))) + 1
            end = source.find("\n", start + length) + 1 or len(source)
            parts.append(source[start:end])
            length -= end - start + 1
        code = "".join(parts)
        for _ in range(min(12, 1 + len(code) // 600)):
            found = IDENTIFIER.search(code, self.rng.randrange(len(code) + 1))
            if found:
                fresh = self.new_name() if self.rng.random() < 0.3 else self.name()
                code = code.replace(found[0], fresh)
        return code

    def log(self, length: int, paths: list[str]) -> str:
        """Test, build, service or git output: repeated frames around numbers and hashes."""
        bits, pick = self.rng.getrandbits, self.rng.choices
        count = length // 90 + 1
        names = [self.name() for _ in range(count // 4 + 1)]
        rows = zip(pick(paths, k=count), pick(names, k=count), range(count), strict=True)
        kind = self.rng.random()
        if kind < 0.45:
            lines = [
                f"tests/{p}::test_{n} {'PASSED' if bits(5) else 'FAILED'} [{i * 100 // count:3d}%]"
                for p, n, i in rows
            ]
        elif kind < 0.7:
            lines = [
                f"{p}:{bits(9)}:{bits(5)}: {'warning' if bits(2) else 'error'}: `{n}` is never used"
                for p, n, _ in rows
            ]
        elif kind < 0.92:
            start = stamp(FIRST_DAY + self.rng.random() * SPAN_SECONDS)[:17]
            lines = [
                f"{start}{i * 60 // count:02d}.{bits(9):03d}Z INFO {n} request_id={bits(48):012x}"
                f" status={200 if bits(4) else 500} elapsed={bits(8)}ms"
                for _, n, i in rows
            ]
        else:
            lines = [f"{bits(160):040x} Fix {n} in {p} (#{bits(12)})" for p, n, _ in rows]
        return "\n".join(lines)
