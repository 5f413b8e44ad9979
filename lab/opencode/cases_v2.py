"""The conversations behind the OpenCode 2 fixtures. A docstring becomes the case's `about`."""

import time

from lab.kit.model import Step, call, fail, parallel, say, script, stall, think
from lab.kit.turns import Turn
from lab.kit.waiting import wait
from lab.opencode import cases, drive
from lab.opencode.drive import SESSIONS
from lab.opencode.drive_v2 import SessionV2, start
from lab.opencode.server import Server


def shell(command: str) -> Step:
    return call("shell", {"command": command})


def v2_tools(server: Server) -> None:
    """Reasoning, two failures, each tool that changes files, a command that changes one, an output
    whose start is only in shell/, and a command that the person ran."""
    s = start(server)
    s.turn(
        "Probe the trays.",
        think("Two probes."),
        shell("echo tray $((8+9)) is dry >&2; exit 3"),
        call("read", {"path": "absent.txt"}),
        say("One tray is dry."),
        errors=2,
        outputs=["tray 17 is dry", "File not found"],
    )
    deep = {"path": "plan.py", "oldString": "        sow(4)", "newString": "        sow(40)"}
    s.turn(
        "Write a sowing plan.",
        call("write", {"path": "plan.py", "content": cases.BEDS}),
        parallel(call("edit", deep), shell("echo 8 > beds.txt")),
        say("The plan is written."),
    )
    s.turn(
        "Print every lot number.",
        shell("seq -f L%04g 1 2100"),
        say("There are 2100 lots."),
        outputs=["L0001", "L2100"],
    )
    s.post("shell", {"command": "wc -l prices.txt"})
    s.post("model", {"model": {"providerID": "lab", "id": "gpt-scripted"}})
    s.turn("Tidy the files.", call("patch", {"patchText": cases.PATCH}), say("Tidied."))


def v2_relatives(server: Server) -> None:
    """A subagent, and a fork that names its source. The fork's copied turn keeps its tokens."""
    s = start(server)
    job = Turn("Tally the herbs in prices.txt.", [say("It lists 2 herbs.")])
    script(job.prompt, *job.steps)
    task = {"agent": "general", "description": "Tally herbs", "prompt": job.prompt}
    s.turn("Have the herbs counted.", call("subagent", task), say("There are 2."))
    s.child("Tally herbs").turns.append(job)
    s.turn("Make it louder.", say("THERE ARE 2!"))
    s.fork_before_last_turn().turn("Make it gentler.", say("Perhaps two."))


def v2_interruptions(server: Server) -> None:
    """An interrupt, a model error, a compaction whose tokens count, and an undo that is only
    marked."""
    s = start(server)
    s.turn("Plan the seed swap.", say("Hold it in the barn."))
    s.begin("Tell the story of fennel.", say("It grew wild near"), stall(60))
    s.abort()
    s.turn("Tell it in brief.", fail(400))
    s.post("compact")
    s.finish()
    s.turn("Which day is it?", say("Saturday."))
    s.turn("Move it to Sunday.", say("Sunday it is."))
    s.revert_last_turn()


def v2_typed(server: Server) -> None:
    """Words typed in a refusal, in an answer and in mid-turn, and a prompt that is still in the
    inbox."""
    s = start(server, permissions=[{"action": "shell", "resource": "*", "effect": "ask"}])
    s.begin("Clear the shelf.", shell("rm prices.txt"), say("I left it."))
    refusal = {"decision": "reject", "message": "Keep the price list."}
    s.post(f"permission/{s.pending('permission')}/reply", refusal)
    s.turns.append(Turn("Keep the price list.", [], errors=1))
    s.finish()
    s.begin("Clear the other shelf.", shell("rm absent.txt"))
    s.post(f"permission/{s.pending('permission')}/reply", {"decision": "reject"})
    s.turns[-1].errors = 1
    s.finish()
    s.begin("Ask what to order.", cases.QUESTION, say("Noted."))
    s.post(f"form/{s.pending('form')}/reply", {"answer": {"q0": ["Dill", "Some chervil too."]}})
    s.turns.append(Turn("Some chervil too.", []))
    s.finish()
    s.begin("Read out the order.", say("Dill and chervil."), stall(3))
    s.turn("And the total?", say("Seven."))
    s.unanswered("Reorder on Monday.")


def before_the_upgrade() -> None:
    server = Server()
    s = drive.start(server)
    s.turn("Put basil up to 6.", think("One edit."), cases.EDIT, say("Done."))
    s.post("summarize", {"providerID": "lab", "modelID": "scripted"})
    s.turn("Sell the fennel.", say("Sold."))
    drive.start(server).turn("Which seeds are on sale?", say("Basil and fennel."))
    time.sleep(1.5)  # Summaries are written after the turn ends.
    server.kill()


def v2_upgraded(server: Server) -> None:
    """Two sessions of 1.19.5, which OpenCode 2 has copied into its own tables. In the first it then
    undid the last turn and went on; that turn is left only in the old tables. The third is new."""
    migration = "/api/experimental/migration/v1"
    wait("the migration", lambda: "completed" in str(server.get(migration)))
    old = SESSIONS.pop(0)
    s = SessionV2(server, old.id, **old.facts)
    s.turns = old.turns
    s.messages = old.messages
    s.revert_last_turn()
    s.turn("Keep the fennel.", say("Kept."))
    start(server).turn("Name a winter herb.", say("Thyme."))


CASES = [v2_tools, v2_relatives, v2_interruptions, v2_typed, v2_upgraded]
