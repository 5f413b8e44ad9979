"""Keeps the real OpenCode writing: streams, tools, a spill, a subagent, an undo, an abort, a fork.

Run it inside `sealed`, after `prepare`. It fails if OpenCode reports any error but the abort.
"""

from lab.kit.model import call, pace, say, script, stall, think
from lab.opencode.drive import start
from lab.opencode.server import Server

ROUNDS = 3


def play(server: Server) -> None:
    s = start(server)
    count = {"command": "for i in 1 2 3; do seq 1500; sleep .2; done", "description": "Count"}
    for n in range(ROUNDS):
        opening = [pace(0.05), think("Shelf by shelf."), say("I will count them now.")]
        s.turn(f"Count shelf {n}.", *opening, call("bash", count), say("Counted."))
    s.turn("Sell the fennel.", say("Sold."))
    s.revert_last_turn()
    script("Look at the basil.", say("It is green."))
    task = {"description": "Look", "prompt": "Look at the basil.", "subagent_type": "general"}
    s.turn("Ask a subagent.", call("task", task), say("Green, it says."))
    s.begin("Recite the catalogue.", say("Anise, basil,"), stall(60))
    s.abort()
    s.turn("Close the stall.", say("Closed."))
    s.fork_before_last_turn().turn("Stay open.", say("Open."))

    for session in server.get("/session"):
        for message in server.get(f"/session/{session['id']}/message"):
            error = message["info"].get("error")
            assert not error or error["name"] == "MessageAbortedError", error


if __name__ == "__main__":
    opencode = Server()
    try:
        play(opencode)
    finally:
        opencode.kill()
