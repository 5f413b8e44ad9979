"""Records the Cline fixtures from the real CLI."""

import json
from pathlib import Path

from lab.kit.acp_client import AcpClient
from lab.kit.model import Step, call, fail, input_tokens, parallel, say, stall, think
from lab.kit.recording import HOME, PROJECT
from lab.kit.sessions import Session, record, run
from lab.kit.terminal import Terminal
from lab.kit.trimming import shorten
from lab.kit.values import Json, compact
from lab.kit.waiting import wait

SESSIONS = HOME / ".cline/data/sessions"


class ClineSession(Session):
    def expected(self) -> Json:
        """Cline leaves the reasoning tokens out of the output that it stores."""
        truth = super().expected()
        truth["usage"]["output"] -= sum(done.usage["reasoning"] for done in self.paid())
        return truth


def shell(*commands: str) -> Step:
    return call("run_commands", {"commands": commands})


def other_session(*known: Session) -> str:
    ids = {session.id for session in known}
    (found,) = wait("a new session", lambda: {path.name for path in SESSIONS.iterdir()} - ids)
    return found


def wait_until_stored(session: Session, text: str) -> None:
    messages = SESSIONS / session.id / f"{session.id}.messages.json"
    wait(text, lambda: messages.exists() and text in messages.read_text())


def tools() -> list[Session]:
    """One run: a command that fails, a read, edits and a subagent. Then the terminal UI resumes the
    session, forks it, compacts the fork and undoes a turn, which starts yet another session.
    The compaction's tokens are not stored."""
    main, helper, fork, undone = (ClineSession() for _ in range(4))
    task = helper.turn("Tally the fruit.", shell("wc -l prices.txt"), say("There are two."))
    prices = f"{PROJECT}/prices.txt"
    prompt = main.turn(
        "Put pears up to 5.",
        think("Read the list first."),
        say("Looking at the list."),
        parallel(shell("cat prices.txt"), shell("echo sold out >&2; exit 3")),
        call("read_files", {"files": [{"path": prices}]}),
        call("editor", {"path": prices, "old_text": "pear 4", "new_text": "pear 5"}),
        call("editor", {"path": f"{PROJECT}/notes.txt", "new_text": "Pears are up.\n"}),
        call("spawn_agent", {"systemPrompt": "You count.", "task": task}),
        say("Pears now cost 5."),
        errors=1,
        outputs=["apple 3", "sold out", "There are two."],
    )
    run("cline", "--act", "--auto-approve", "true", prompt)
    main.id = other_session()
    (file,) = (SESSIONS / main.id).glob("agent_*.messages.json")
    helper.id = f"{main.id}__{file.name.split('.')[0]}"
    helper.is_child_of(main, "subagent")

    ui = Terminal("cline", "--id", main.id)
    ui.see("Pears now cost 5.")
    ui.submit(main.turn("And the apples?", say("Apples stay at 3.")))
    wait_until_stored(main, "Apples stay at 3.")
    ui.submit("/fork")
    ui.see("Create a fork")
    ui.keys("Enter")
    fork.id, fork.inherited = other_session(main), list(main.turns)
    fork.is_child_of(main, "fork")
    ui.see("Forked into")
    ui.submit(fork.turn("Try plums.", input_tokens(60000), say("Plums cost 2.")))
    wait_until_stored(fork, "Plums cost 2.")
    ui.submit("/compact")
    ui.see("Context compacted")
    ui.submit("/undo")
    ui.see("Restore to Checkpoint")
    ui.keys("Enter")
    ui.see("Restore chat only")
    ui.keys("Enter")
    undone.id, undone.inherited = other_session(main, fork), list(main.turns)
    undone.is_child_of(fork, "fork")
    ui.see("scripted (0)")
    ui.keys("C-u")  # The undone prompt is back in the input box.
    ui.submit(undone.turn("Try figs.", say("Figs cost 7.")))
    wait_until_stored(undone, "Figs cost 7.")
    return [main, helper, fork, undone]


def acp() -> list[Session]:
    """Over ACP: an interrupt, whose words are not stored, a refused request, and a load in a
    new process."""
    agent = AcpClient("cline", "--acp")
    s = ClineSession(agent.new_session())
    agent.prompt(s.id, s.turn("Plan the seed swap.", shell("echo barn"), say("Use the barn.")))
    agent.prompt_and_cancel(s.id, s.turn("Tell of fennel.", say("It grew wild near"), stall(60)))
    s.turns[-1].steps = []
    agent.prompt(s.id, s.turn("Tell it in brief.", fail(400)))
    agent.close()
    agent = AcpClient("cline", "--acp")
    agent.load(s.id)
    agent.prompt(s.id, s.turn("Which day is it?", say("Saturday.")))
    agent.close()
    return [s]


def trim(path: Path) -> bytes:
    """Cuts the vendor's system prompt, and leaves every other byte."""
    text = path.read_text()
    document = json.loads(text)
    whole = document.get("system_prompt") or document.get("metadata", {}).get("systemPrompt", "")
    return text.replace(compact(whole), compact(shorten(whole))).encode()


if __name__ == "__main__":
    record("cline", [tools, acp], [".cline/data/sessions/*/*.json"], trim)
