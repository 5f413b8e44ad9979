"""Composes the Cursor fixtures. A docstring becomes the case's `about`."""

from pathlib import Path

from lab.cursor.chat import Call, Chat, Response
from lab.cursor.protobuf import fixed, message
from lab.cursor.store import Store, write_meta
from lab.cursor.transcript import write_transcript
from lab.kit.composing import compose
from lab.kit.values import Json


def shell(command: str, output: str, status: int = 0) -> Call:
    result = f"Exit code: {status}\n\nCommand output:\n{output}"
    return Call("Shell", {"command": command}, result, "failure" if status else "success")


def task(prompt: str, result: str = "") -> Call:
    return Call(
        "Task", {"description": "Delegate", "prompt": prompt, "subagent_type": "explore"}, result
    )


def store_tools(home: Path) -> list[Json]:
    """A store with reasoning, redacted reasoning, parallel tools and a failing command; an older
    root remains."""
    chat = Chat("tools", "Fix Postage Bands")
    store = Store(home, chat)
    read = Call("Read", {"path": "postage.py"}, "def band(grams):\n    return grams // 100")
    chat.turn(
        "Why is a 100 g parcel in the wrong band?",
        Response(
            "Reading the code and testing it.",
            [read, shell("pytest", "band 1 != 0", 1)],
            thought="Probably a boundary.",
        ),
        Response("The boundary is off by one."),
    )
    store.commit()
    edit = Call(
        "StrReplace",
        {"path": "postage.py", "old_string": "grams //", "new_string": "(grams - 1) //"},
        "Updated postage.py.",
    )
    chat.turn(
        "Correct it.\nLeave the £ prices alone.",
        Response(calls=[edit], redacted=True),
        Response(calls=[shell("pytest", "4 passed")]),
        Response("The bands are right now."),
    )
    store.commit()
    write_meta(home, chat)
    return [chat.expected(tool_output_contains=["band 1 != 0", "4 passed"])]


def store_gaps(home: Path) -> list[Json]:
    """Unknown root fields of every wire type, an unknown block and a reply whose blob is missing;
    all else still renders."""
    chat = Chat("gaps", "Lay Out The Beds")
    chat.turn(
        "Lay out the raised beds.",
        Response("Three beds, north to south.", odd_blocks=[{"type": "diorama", "beds": 3}]),
    )
    chat.turn("Which gets most sun?", Response("This reply has no blob.", lost=True))
    chat.turn("Once more, please?", Response("The south bed."))
    store = Store(home, chat)
    stray = store.put({"role": "assistant", "content": "Only an unknown field names this."})
    store.odd_fields = message((700, stray), (701, 5)) + fixed(702, 8) + fixed(703, 4)
    store.commit()
    write_meta(home, chat)
    return [chat.expected()]


def store_wal(home: Path) -> list[Json]:
    """The second turn and the newest root exist only in store.db-wal; there is no -shm file."""
    chat = Chat("wal", "Print Labels").turn("Which labels are due?", Response("Basil and dill."))
    store = Store(home, chat)
    store.commit()
    chat.turn(
        "Print the dill ones.",
        Response(calls=[shell("./labels dill", "30 labels sent")]),
        Response("They are printed."),
    )
    store.commit(leave_in_wal=True)
    write_meta(home, chat)
    return [chat.expected(tool_output_contains=["30 labels sent"])]


def store_rewind(home: Path) -> list[Json]:
    """A rewound turn is listed only by an older root."""
    chat = Chat("rewind", "Pick A Twine").turn("Pick a twine.", Response("Jute."))
    store = Store(home, chat)
    chat.turn("Dye it purple.", Response("Purple jute it is."))
    store.commit()
    chat.rewind()
    chat.turn("Leave it undyed.", Response("Plain jute it is."))
    store.commit()
    write_meta(home, chat)
    return [chat.expected()]


def store_compacted(home: Path) -> list[Json]:
    """A summary has replaced the first turn, which a summary archive lists. Inferred from the
    schema alone."""
    chat = Chat("compacted", "Rotate The Crops").turn("What follows beans?", Response("Cabbage."))
    store = Store(home, chat)
    store.commit()
    chat.turn("And after that?", Response("Carrots."))
    store.compacted_turns = 1
    store.commit()
    write_meta(home, chat)
    return [chat.expected()]


def transcript_only(home: Path) -> list[Json]:
    """A transcript and meta.json, no store. The slug cannot give the cwd; [REDACTED] is not reply
    text; the last turn was aborted."""
    chat = Chat("transcript", "Find The Frost Dates", "/home/dev/seed-shop.v3")
    chat.turn(
        "Where are the frost dates kept?",
        Response("Searching.", [Call("Grep", {"pattern": "frost"})], redacted=True),
        Response(calls=[Call("Read", {"path": "data/frost.csv"})], redacted=True),
        Response("In data/frost.csv."),
    )
    chat.turn("Convert them to JSON.", aborted=True)
    write_transcript(home, chat)
    write_meta(home, chat)
    return [chat.expected()]


def store_and_transcript(home: Path) -> list[Json]:
    """One chat with both sources is one session with each message once. A chat that was never
    prompted is no session."""
    chat = Chat("both", "Count The Bulbs")
    chat.turn(
        "How many tulip bulbs are left?",
        Response(
            "Checking.",
            [shell("grep tulip bulbs.csv", "tulip,64")],
            thought="It is in the CSV file.",
        ),
        Response("There are 64."),
    )
    chat.turn("And crocuses?", Response("They sold out."))
    Store(home, chat).commit()
    write_transcript(home, chat)
    write_meta(home, chat)
    write_meta(home, Chat("never prompted"))
    return [chat.expected(tool_output_contains=["tulip,64"])]


def subagents_by_prompt(home: Path) -> list[Json]:
    """Sibling transcripts with no stored link. One child alone matches a Task prompt (whitespace
    aside) and is linked; two match the other and stay unlinked."""
    tasks = [task("List the growers\n  that we buy from."), task("Count the empty trays.")]
    parent = Chat("asker", "Survey The Nursery").turn(
        "Survey the nursery.", Response(calls=tasks), Response("Both surveys are in.")
    )
    child = Chat("matched").turn("List the growers that we buy from.", Response("Two local ones."))
    twins = [
        Chat(f"twin {n}").turn("Count the empty trays.", Response(f"I count {n}.")) for n in (6, 7)
    ]
    for chat in parent, child, *twins:
        write_transcript(home, chat)
    write_meta(home, parent)
    return [
        parent.expected(),
        child.expected(parent, cwd_known=False),
        *(twin.expected(cwd_known=False) for twin in twins),
    ]


def subagents_native(home: Path) -> list[Json]:
    """The two stored links: subagentInfo in a child's store (CLI; no meta.json) and a subagents/
    folder (IDE)."""
    child = Chat("cli child").turn("Find the soil chart.", Response("It is docs/soil.md."))
    call = task("Find the soil chart.", f"It is docs/soil.md.\n\nAgent ID: {child.id}")
    parent = Chat("cli parent", "Soil Types").turn(
        "Which soils do we cover?", Response(calls=[call]), Response("See docs/soil.md.")
    )
    store = Store(home, child)
    store.meta["subagentInfo"] = {
        "parentAgentId": parent.id,
        "rootParentAgentId": parent.id,
        "toolCallId": call.id,
        "typeName": "explore",
    }
    store.commit()
    Store(home, parent).commit()
    write_meta(home, parent)

    helper = Chat("ide child").turn("Spell-check the guide.", Response("One word is wrong."))
    ide = Chat("ide parent").turn(
        "Proofread the guide.",
        Response(calls=[task("Spell-check the guide.")]),
        Response("It has one typo."),
    )
    write_transcript(home, ide)
    write_transcript(home, helper, f"{ide.id}/subagents")
    return [
        parent.expected(),
        child.expected(parent),
        ide.expected(cwd_known=False),
        helper.expected(ide, cwd_known=False),
    ]


if __name__ == "__main__":
    compose(
        "cursor",
        [
            store_tools,
            store_gaps,
            store_wal,
            store_rewind,
            store_compacted,
            transcript_only,
            store_and_transcript,
            subagents_by_prompt,
            subagents_native,
        ],
    )
