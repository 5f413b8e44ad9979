"""Records the Kilo fixture from the real CLI."""

import sqlite3
from contextlib import closing

from lab.kit.acp_client import AcpClient
from lab.kit.model import Step, call, fail, parallel, say, stall, think
from lab.kit.recording import HOME, PROJECT
from lab.kit.sessions import Session, compactions, record
from lab.kit.values import Json
from lab.opencode.drive import DOLLARS_PER_MILLION
from lab.opencode.record import REPACK
from lab.opencode.server import Server

DATABASE = ".local/share/kilo/kilo.db"


class KiloSession(Session):
    def expected(self) -> Json:
        truth = super().expected()
        cost = sum(truth["usage"][key] * price for key, price in DOLLARS_PER_MILLION.items())
        return truth | {"cost_usd": round(cost / 1e6, 7)}


def bash(command: str) -> Step:
    return call("bash", {"command": command, "description": "Run it"})


def acp_and_server() -> list[Session]:
    """Over ACP: a command that fails, a read, edits, a subagent, an interrupt and a refused
    request. Then Kilo's server resumes the session, undoes a turn, compacts and forks. A fork gets
    a copy of the subagent and no link to its source. Kilo adds a subagent's cost to that of its
    parent."""
    agent = AcpClient("kilo", "acp")
    main, helper = KiloSession(agent.new_session(), {"title": "Scripted title"}), KiloSession()
    task = helper.turn("Tally the fruit.", bash("wc -l prices.txt"), say("There are two."))
    prices = f"{PROJECT}/prices.txt"
    prompt = main.turn(
        "Put pears up to 5.",
        think("Read the list first."),
        say("Looking at the list."),
        parallel(bash("cat prices.txt"), bash("echo sold out >&2; exit 3")),
        call("read", {"filePath": prices}),
        call("edit", {"filePath": prices, "oldString": "pear 4", "newString": "pear 5"}),
        call("write", {"filePath": f"{PROJECT}/notes.txt", "content": "Pears are up.\n"}),
        call("task", {"prompt": task, "description": "Tally", "subagent_type": "general"}),
        say("Pears now cost 5."),
        errors=1,
        outputs=["apple 3", "sold out", "There are two."],
    )
    agent.prompt(main.id, prompt)
    story = main.turn("Tell of fennel.", say("It grew wild near"), stall(60))
    agent.prompt_and_cancel(main.id, story)
    agent.prompt(main.id, main.turn("Tell it in brief.", fail(400)))
    agent.close()

    server = Server("kilo")

    def send(session: Session, prompt: str) -> str:
        body = {"parts": [{"type": "text", "text": prompt}]}
        return str(server.post(f"/session/{session.id}/message", body)["info"]["parentID"])

    (child,) = server.get(f"/session/{main.id}/children")
    helper.id = child["id"]
    helper.is_child_of(main, "subagent")
    undone = send(main, main.turn("Double the apples.", say("Apples now cost 6.")))
    server.post(f"/session/{main.id}/revert", {"messageID": undone})
    main.undo()
    send(main, main.turn("Leave the apples.", say("Apples stay at 3.")))
    server.post(f"/session/{main.id}/summarize", {"providerID": "lab", "modelID": "scripted"})
    main.also_paid = compactions()
    fork = KiloSession(server.post(f"/session/{main.id}/fork")["id"], inherited=list(main.turns))
    send(fork, fork.turn("Try plums.", say("Plums cost 2.")))
    (child,) = server.get(f"/session/{fork.id}/children")
    copied_helper = KiloSession(child["id"], inherited=helper.turns)
    copied_helper.is_child_of(fork, "subagent")
    # The npm launcher passes this signal on to the server.
    server.process.terminate()
    server.process.wait()
    with closing(sqlite3.connect(HOME / DATABASE)) as database:
        database.executescript(REPACK)
    return [main, helper, fork, copied_helper]


if __name__ == "__main__":
    record("kilo", [acp_and_server], [DATABASE])
