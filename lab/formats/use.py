"""Uses everything that stores something, inside `sealed`, and notes what Longhouse then answers."""

import json
import shutil
import subprocess
from pathlib import Path
from typing import Any

from lab.kit.model import say, script

HOME = Path.home()
DATA = HOME / ".local/share/longhouse"
TURN = ["run", "--provider", "claude", "--request-id", "turn", "Weigh the seed."]


def longhouse(*args: str) -> Any:
    """No sync, so the real CLI's transcripts, with their long prompts, stay out of the archive."""
    return json.loads(subprocess.check_output(["longhouse", "--json", "--no-sync", *args]))


def control() -> list[list[str]]:
    script("Count the packets.", say("Counted."))
    script("Weigh the seed.", say("Weighed."))
    session = longhouse("claude", "--detach")["id"]
    send = ["send", session, "--request-id", "send", "Count the packets."]
    longhouse(*send)
    longhouse("wait", session, "--until", "idle")
    longhouse("terminate", session)
    longhouse(*TURN)
    longhouse("qualify", "claude", "--scenario", "detached")
    shutil.rmtree(HOME / ".claude")
    return [send, ["proofs", "list"], ["proofs", "audit"]]


def archive() -> list[list[str]]:
    for provider in (row["provider"] for row in longhouse("providers")):
        case = max(
            (HOME / "fixtures" / provider).glob("*/home"),
            key=lambda home: home.parent.name == "tools",
        )
        shutil.copytree(case, HOME, dirs_exist_ok=True)
    subprocess.run(["longhouse", "sync"], check=True)
    sessions = longhouse("sessions", "--all", "--limit", "0")
    renamed, hidden, closed = (session["id"] for session in sessions[-3:])
    longhouse("rename", renamed, "A title of the owner's")
    longhouse("hide", hidden)
    longhouse("close", closed)
    each = [[command, session["id"]] for session in sessions for command in ("show", "status")]
    listings = [
        ["sessions", "--all", "--limit", "0"],
        ["sessions", "--hidden"],
        ["usage", "--by", "model"],
    ]
    return [*listings, ["search", "owner"], ["search", "t*"], ["verify"], *each]


def host() -> list[list[str]]:
    longhouse("owner", "add", "second")
    longhouse(
        "token",
        "revoke",
        longhouse("token", "create", "--kind", "machine", "--name", "laptop")["id"],
    )
    return [["owner", "list"], ["token", "list"]]


if __name__ == "__main__":
    commands = [*control(), *archive(), *host()]
    answers = (json.dumps({"args": args, "answer": longhouse(*args)}) for args in commands)
    (HOME / "answers.json").write_text("[\n" + ",\n".join(answers) + "\n]\n")
