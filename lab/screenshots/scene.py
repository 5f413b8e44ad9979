"""A made-up shop, the sessions that worked on it, and what the scripted model says to each."""

import json
import shutil
import subprocess
from pathlib import Path

from lab.claude.cases import bash
from lab.codex.turns import exec_command
from lab.kit.model import call, parallel, say, script, stall
from lab.kit.values import write_json

SHOP = Path.home() / "shop"
FILES = {
    "cart.py": """from dataclasses import dataclass


@dataclass
class Line:
    cents: int
    quantity: int


def total(lines: list[Line], discount: float) -> int:
    prices = (line.cents * line.quantity for line in lines)
    return sum(round(price * (1 - discount)) for price in prices)
""",
    "check": """#!/bin/sh
python3 -Bc 'from cart import *; assert total([Line(105, 1)] * 3, 0.1) == 284' && echo '1 passed'
""",
}
FIX = {
    "file_path": f"{SHOP}/cart.py",
    "old_string": "    return sum(round(price * (1 - discount)) for price in prices)",
    "new_string": "    return round(sum(prices) * (1 - discount))",
}
INDEX = {"command": "sleep 600", "description": "Rebuild the index", "run_in_background": True}
ALLOWED = ["Read", "Edit", "Bash(./check)", "Bash(sleep *)"]
PROVIDER_FOLDERS = [".claude", ".codex", ".local/share/opencode"]


def longhouse(*arguments: str) -> str:
    return subprocess.check_output(["longhouse", "--json", *arguments], cwd=SHOP, text=True)


def write_scripts() -> None:
    script(
        "a cent off",
        parallel(call("Read", {"file_path": f"{SHOP}/cart.py"}), bash("./check")),
        say("`total` rounds **each line**, so the errors add up. It should round once."),
        call("Edit", FIX),
        bash("./check"),
        bash("git push origin fix/rounding"),
    )
    script(
        "search index", call("Bash", INDEX), say("The index is being rebuilt in the background.")
    )
    script("gift cards", exec_command("grep -rn discount cart.py"), stall(600))


def copy_demo_history(home: Path) -> None:
    """The demo's home lasts for as long as it serves."""
    serve = ["longhouse", "demo", "serve", "--json", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE) as demo:
        next(iter(demo.stdout or []))
        [source] = Path("/tmp").glob("longhouse-demo-*")
        for folder in PROVIDER_FOLDERS:
            shutil.copytree(source / folder, home / folder, dirs_exist_ok=True)
        demo.terminate()


def start(provider: str, branch: str, title: str, prompt: str, until: str | None) -> None:
    subprocess.run(["git", "checkout", "-qB", branch], cwd=SHOP, check=True)
    session = json.loads(longhouse(provider, "--detach"))["id"]
    longhouse("send", session, prompt)
    if until:
        longhouse("wait", session, "--until", until)
    longhouse("rename", session, title)


def main() -> None:
    home = Path.home()
    write_scripts()
    permissions = {"defaultMode": "default", "allow": ALLOWED}
    settings = {"model": "claude-opus-4-6", "permissions": permissions}
    write_json(home / ".claude/settings.json", settings)
    for name, text in FILES.items():
        (SHOP / name).write_text(text)
    (SHOP / "check").chmod(0o755)

    copy_demo_history(home)
    start("claude", "main", "Rebuild the search index", "Rebuild the search index.", "idle")
    start("codex", "gift-cards", "Add gift cards", "Add gift cards to the checkout.", None)
    prompt = "Discounted totals are a cent off. Find out why, fix it and push."
    start("claude", "fix/rounding", "Fix rounding in cart totals", prompt, "blocked")


if __name__ == "__main__":
    main()
