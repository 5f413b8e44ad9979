"""The conversations behind the Claude Code fixtures. A docstring becomes the case's `about`."""

import json
from pathlib import Path

from lab.claude.drive import Tui, headless
from lab.claude.truth import Thread, session_of
from lab.kit.model import Step, call, fail, parallel, say, script, stall, think, wait_for_request
from lab.kit.recording import HOME, PROJECT
from lab.kit.samples import pixel_png
from lab.kit.waiting import wait


def bash(command: str) -> Step:
    return call("Bash", {"command": command, "description": "Run a command"})


def script_title(title: str) -> None:
    script("@title", say(json.dumps({"title": title})))


def start(title: str) -> tuple[Thread, Tui]:
    script_title(title)
    thread = Thread()
    thread.facts["title"] = title
    return thread, Tui("--session-id", thread.id)


def plain() -> None:
    """Three terminal turns with thinking, non-ASCII text and a generated title."""
    t, tui = start("Plan the seed catalogue")
    tui.ask(
        t.turn(
            "How should the seed catalogue be sorted?",
            think("Gardeners plan by month."),
            say("By sowing month, then by name."),
        )
    )
    tui.ask(
        t.turn(
            "Label the radish packet:\nradis rosé, 大根, 🌱",
            think("Two labels."),
            say("Radis rosé."),
            say("大根の種."),
        )
    )
    tui.ask(t.turn("That will do for today.", say("Happy sowing.")))
    tui.exit()


def tools() -> None:
    """Write, Read, Edit, Bash (good and failing), parallel calls, an image, and output spilled to
    a file."""
    Path("leaf.png").write_bytes(pixel_png())
    t, tui = start("Correct the seed stock")
    stock = f"{PROJECT}/stock.txt"
    tui.ask(
        t.turn(
            "Write the stock list and correct it.",
            say("Writing the list."),
            call("Write", {"file_path": stock, "content": "basil 40\nfennel 15\n"}),
            call("Read", {"file_path": stock}),
            call(
                "Edit", {"file_path": stock, "old_string": "fennel 15", "new_string": "fennel 18"}
            ),
            bash("cat stock.txt"),
            bash("echo 'no such greenhouse' >&2; exit 3"),
            say("Fennel now stands at 18."),
        )
    )
    tui.ask(
        t.turn(
            "Look at three things together.",
            think("They are independent."),
            say("Looking."),
            parallel(
                bash("sleep 1; echo late-$((8*9))"),
                bash("echo early-$((4*4))"),
                call("Read", {"file_path": f"{PROJECT}/leaf.png"}),
            ),
            say("Nothing is amiss."),
        )
    )
    tui.ask(
        t.turn(
            "Print every tray.",
            bash("seq -f 'tray %g is watered' 1 1600"),
            say("That is many trays."),
        )
    )
    tui.exit()
    t.facts.update(
        tool_errors=1,
        tool_output_contains=[
            "fennel 18",
            "no such greenhouse",
            "late-72",
            "early-16",
            "tray 1 is watered",
        ],
    )


def subagent() -> None:
    """A custom subagent and a built-in one. Both run in the background and report later."""
    (HOME / ".claude/agents").mkdir()
    (HOME / ".claude/agents/counter.md").write_text(
        "---\nname: counter\ndescription: Counts packets\nmodel: haiku\n---\nYou count packets.\n"
    )
    t, tui = start("Count the packets")
    for kind, prompt, task, result, outcome in [
        (
            "counter",
            "Ask the counter about basil.",
            "Tally the basil packets.",
            "There are 40 packets.",
            "Tally done.",
        ),
        (
            "Explore",
            "Now find the sowing calendar.",
            "Search for a calendar file.",
            "It is under notes.",
            "Calendar found.",
        ),
    ]:
        child = t.child(task, stall(2), bash("echo seen-$((5*8))"), say(result))
        child.facts["tool_output_contains"] = ["seen-40"]
        t.turn(
            prompt,
            call(
                "Agent", {"description": "Delegated search", "prompt": task, "subagent_type": kind}
            ),
            say(f"Passed to {kind}."),
        )
        t.unprompted(result, outcome)
        tui.ask(prompt, until=outcome)
    tui.exit()


def workflow() -> None:
    """A background shell task, then a workflow with two agents and a journal that is not a
    session."""
    t, tui = start("Check the spring release")
    prompt = t.turn(
        "Export the labels in the background.",
        call(
            "Bash",
            {
                "command": "sleep 3; echo exported",
                "description": "Label export",
                "run_in_background": True,
            },
        ),
        say("The export is running."),
    )
    t.unprompted('Background command "Label export"', "The export has finished.")
    tui.ask(prompt, until="The export has finished.")
    labels = t.child("Inspect the label code.", stall(2), say("Labels look right."))
    postage = t.child(
        "Inspect the postage code.", stall(2), bash("echo weighed"), say("Postage looks right.")
    )
    for child in labels, postage:
        child.unchecked.append("prompts")  # The CLI rewords the task.
    source = (
        "export const meta = {name: 'inspect', description: 'Two inspections', "
        "phases: [{title: 'Inspect'}]}\nphase('Inspect')\n"
        "return await parallel([() => agent('Inspect the label code.'), "
        "() => agent('Inspect the postage code.')])"
    )
    prompt = t.turn(
        "Use a workflow to inspect it.",
        call("Workflow", {"script": source}),
        say("The workflow has started."),
    )
    t.unprompted("Postage looks right.", "Both inspections passed.")
    tui.ask(prompt, until="Both inspections passed.")
    tui.exit()


def fork() -> None:
    """--fork-session copies the history into a new file, and both go on. Inherited usage counts
    once."""
    t = Thread()
    headless(
        t.turn("Pick a packet size.", bash("echo small"), say("Small packets.")),
        "--session-id",
        t.id,
    )
    copy = t.fork()
    headless(
        copy.turn("What if they were large?", say("Then postage doubles.")),
        "--resume",
        t.id,
        "--fork-session",
        "--session-id",
        copy.id,
    )
    headless(t.turn("Stay with small ones.", say("Staying small.")), "--resume", t.id)


def branch() -> None:
    """/branch moves the same process to a new session, whose copied records say forkedFrom."""
    t, tui = start("Choose a paper")
    tui.ask(t.turn("Choose a paper for the packets.", say("Brown kraft.")))
    tui.command("/branch Glassine trial")
    copy = t.fork()
    prompt = copy.turn("Try a see-through one.", say("Glassine."))
    tui.ask(prompt)
    copy.id = session_of(prompt)
    copy.facts["title"] = "Glassine trial"
    tui.exit()


def rewind() -> None:
    """/rewind leaves two abandoned turns in the file."""
    t, tui = start("Name the newsletter")
    tui.ask(t.turn("Suggest a name for the newsletter.", say("The Potting Bench.")))
    tui.ask(t.turn("Put it into Latin.", say("Mensa Hortulani.")))
    tui.ask(t.turn("Add a Latin motto.", say("Semper virens.")))
    tui.rewind(2)
    t.rewind(2)
    tui.ask(t.turn("Use a single word instead.", say("Sprouts.")))
    tui.exit()


def compact() -> None:
    """/compact breaks the parent chain; the turns before it still belong to the thread."""
    t, tui = start("Design the orders table")
    summary = "The orders table has a row per packet and a harvest year."
    script("@compaction", say(f"<summary>{summary}</summary>"))
    tui.ask(t.turn("Design the orders table.", bash("echo columns"), say("One row per packet.")))
    tui.ask(t.turn("Add the harvest year.", say("Harvest year added.")))
    tui.compact()
    tui.ask(t.turn("Now make the year required.", say("The year is required.")))
    tui.exit()


def fork_compacted() -> None:
    """A fork of a compacted session holds only the tail that the compaction kept."""
    t, tui = start("Plan the watering")
    tui.ask(t.turn("How can we water the trays?", say("By drip or by mist.")))
    tui.ask(t.turn("Which one wastes less?", say("The drip.")))
    tui.compact()
    tui.ask(t.turn("Install the thrifty one.", say("Installing the drip.")))
    tui.exit()
    copy = t.fork()
    _, last_reply = copy.turns[1]
    copy.turns[:2] = [("", last_reply)]  # Compaction keeps the last reply, not its prompt.
    headless(
        copy.turn("Try the mist here.", say("Installing the mist.")),
        "--resume",
        t.id,
        "--fork-session",
        "--session-id",
        copy.id,
    )


def interrupted() -> None:
    """Esc during a running tool, then Esc during streaming text, then a normal turn."""
    t, tui = start("Reprint the labels")
    tui.submit(t.turn("Reprint all the labels.", say("Printing."), bash("touch started; sleep 60")))
    wait("the tool", Path("started").exists)
    tui.interrupt()
    first = "It begins with the herbs."
    tui.submit(
        t.turn(
            "Describe the job instead.",
            say(first),
            stall(60),
            say("Never sent."),
            stored=[say(first)],
        )
    )
    tui.see(first)
    tui.interrupt()
    tui.ask(t.turn("Put it off until Monday.", say("Monday it is.")))
    tui.exit()
    t.facts["tool_errors"] = 1


def queued() -> None:
    """Input typed during a tool call joins that turn as an attachment; during the last reply it
    starts a new turn."""
    t, tui = start("Run the germination check")
    tui.submit(t.turn("Run the germination check.", bash("touch started; sleep 5; echo sprouted")))
    wait("the tool", Path("started").exists)
    steer = t.turn("Also give the rate.", say("All sprouted; the rate is 92%."), stall(4))
    tui.submit(steer)
    wait_for_request(steer)
    tui.ask(t.turn("Then file the result.", say("Filed.")))
    tui.exit()


def slash_commands() -> None:
    """Built-in, custom and ! commands are not prompts; /clear starts a second session in the same
    process."""
    Path(".claude/commands").mkdir(parents=True)
    Path(".claude/commands/blurb.md").write_text("Write a blurb about $ARGUMENTS.\n")
    t, tui = start("Try the shortcuts")
    tui.ask(t.turn("Let us try the shortcuts.", say("Go ahead.")))
    tui.command("/color green")
    t.unprompted("Write a blurb about sorrel.", "Sorrel is sharp and hardy.")
    tui.ask("/blurb sorrel", until="Sorrel is sharp and hardy.")
    t.unprompted("<bash-stdout>", "The shell printed one word.")
    tui.keys("!")
    tui.ask("echo compost", until="The shell printed one word.")
    tui.command("/clear")
    script_title("A fresh bed")
    after = Thread()
    prompt = after.turn("Begin again with a bare bed.", say("The bed is bare."))
    tui.ask(prompt)
    after.id = session_of(prompt)
    tui.exit()


def renamed() -> None:
    """A generated title, then /rename twice: the last custom title wins."""
    t, tui = start("Generated title")
    tui.ask(t.turn("List the late orders please.", say("Three are late.")))
    tui.command("/rename Late orders")
    tui.ask(t.turn("Refund the oldest one.", say("Refunded.")))
    tui.command("/rename Late orders in March")
    tui.exit()
    t.facts["title"] = "Late orders in March"


def api_error() -> None:
    """An API error is stored as a synthetic assistant record, which is neither a reply nor
    usage."""
    t = Thread()
    headless(t.turn("Total the week's sales.", fail(400)), "--session-id", t.id)
    headless(t.turn("Try that total again.", say("Ninety packets sold.")), "--resume", t.id)


CASES = [
    plain,
    tools,
    subagent,
    workflow,
    fork,
    branch,
    rewind,
    compact,
    fork_compacted,
    interrupted,
    queued,
    slash_commands,
    renamed,
    api_error,
]
