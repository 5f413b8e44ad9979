"""The conversations behind the OpenCode fixtures. A docstring becomes the case's `about`."""

from lab.kit.model import (
    Step,
    call,
    fail,
    input_tokens,
    parallel,
    say,
    script,
    stall,
    think,
    wait_for_request,
)
from lab.kit.recording import PROJECT
from lab.kit.turns import Turn
from lab.kit.waiting import wait
from lab.opencode.drive import SESSIONS, Session, sql, start, text
from lab.opencode.server import Server

PRICES = f"{PROJECT}/prices.txt"
EDIT = call("edit", {"filePath": PRICES, "oldString": "basil 3", "newString": "basil 6"})
PLAN = f"{PROJECT}/plan.py"
BEDS = "def plan():\n    if spring:\n" + "".join(f"        sow({bed})\n" for bed in range(1, 9))
PATCH = """*** Begin Patch
*** Add File: notes.txt
+Water at dawn.
*** Update File: prices.txt
*** Move to: stock.txt
@@
-fennel 4
+fennel 5
*** Delete File: beds.txt
*** End Patch"""
HERBS = [{"label": "Dill", "description": "Sells out"}, {"label": "Sage", "description": "Keeps"}]
QUESTION = call(
    "question",
    {
        "questions": [
            {"question": "Which herbs?", "header": "Order", "multiple": True, "options": HERBS}
        ]
    },
)


def bash(command: str) -> Step:
    return call("bash", {"command": command, "description": "Run a command"})


def plain(server: Server) -> None:
    """Three turns with reasoning; stored output tokens leave the reasoning tokens out."""
    s = start(server)
    s.turn("Which seeds are on sale?", think("The list has two herbs."), say("Basil and fennel."))
    s.turn("Which costs more?\nBe brief.", think("Four beats three."), say("Fennel, at 4."))
    s.turn("Name basil in Japanese 🌿", say("バジル"))


def tools(server: Server) -> None:
    """Two failures (bash exit 3 is stored as completed, read as error), an edit with its patch
    part, and an output whose start is only in tool-output/."""
    s = start(server)
    s.turn(
        "List the prices and probe the trays.",
        say("On it."),
        bash("cat prices.txt"),
        parallel(
            bash("echo tray $((8+9)) is dry >&2; exit 3"),
            call("read", {"filePath": f"{PROJECT}/absent.txt"}),
        ),
        say("One tray is dry."),
        errors=2,
        outputs=["fennel 4", "tray 17 is dry", "File not found"],
    )
    s.turn(
        "Put basil up to 6.",
        EDIT,
        say("Basil now costs 6."),
        outputs=["Edit applied"],
    )
    s.turn(
        "Print every lot number.",
        bash("seq -f L%04g 1 2100"),
        say("There are 2100 lots."),
        outputs=["L0001", "L2100"],
    )


def edits(server: Server) -> None:
    """Each tool that changes files, a command that changes one, a todo list, and a question that is
    answered with one choice and some typed words. The stored diffs lack their common
    indentation."""
    s = start(server)
    todo = {"content": "Write the plan", "status": "in_progress", "priority": "high"}
    deep = {"filePath": PLAN, "oldString": "        sow(4)", "newString": "        sow(40)"}
    s.turn(
        "Write a sowing plan.",
        parallel(
            call("todowrite", {"todos": [todo]}), call("write", {"filePath": PLAN, "content": BEDS})
        ),
        parallel(call("edit", deep), bash("echo 8 > beds.txt")),
        say("The plan is written."),
    )
    s.model = {"providerID": "lab", "modelID": "gpt-scripted"}
    s.turn("Tidy the files.", call("apply_patch", {"patchText": PATCH}), say("Tidied."))
    s.begin("Ask what to order.", say("One question."), QUESTION, say("Noted."))
    wait("the question", lambda: server.get("/question"))
    (question,) = server.get("/question")
    server.post(f"/question/{question['id']}/reply", {"answers": [["Dill", "Some chervil too."]]})
    s.turns.append(Turn("Some chervil too.", []))
    wait("idle", lambda: not server.get("/session/status"))


def subagent(server: Server) -> None:
    """The task tool starts a child session, which has its own usage."""
    s = start(server)
    job = Turn(
        "Tally the herbs in prices.txt.",
        [bash("wc -l prices.txt"), say("It lists 2 herbs.")],
        outputs=["2 prices.txt"],
    )
    script(job.prompt, *job.steps)
    task = {"description": "Tally herbs", "prompt": job.prompt, "subagent_type": "general"}
    s.turn(
        "Ask a subagent how many herbs we list.",
        call("task", task),
        say("The subagent says 2."),
        outputs=["It lists 2 herbs."],
    )
    s.child("Tally herbs (@general subagent)").turns.append(job)


def fork(server: Server) -> None:
    """The second session is a fork of the first, taken before its second turn. The copied turn has
    new ids and keeps its tokens and cost. No link to the source is stored, so none is checked."""
    s = start(server)
    s.turn("Write a slogan for the stall.", think("Keep it short."), say("Sow it yourself."))
    s.turn("Make it louder.", say("SOW IT YOURSELF!"))
    s.fork_before_last_turn().turn("Make it gentler.", say("Perhaps sow a little."))


def revert_staged(server: Server) -> None:
    """Undo with no prompt after it: every row is there, and session.revert marks where the thread
    ends."""
    s = start(server)
    s.turn("What does basil cost?", say("It costs 3."))
    s.turn("Put basil up to 6.", EDIT, say("Basil now costs 6."))
    s.revert_last_turn()


def revert_committed(server: Server) -> None:
    """Undo, then a new prompt: the undone rows are deleted and the session totals shrink.
    The abandoned text and its usage survive only in the event table."""
    revert_staged(server)
    SESSIONS[0].turn("Keep the old price.", say("It stays at 3."))


def compaction(server: Server) -> None:
    """A manual and an automatic compaction. The summaries cost tokens but are not replies,
    and the synthetic message that resumes the turn is not a prompt."""
    s = start(server)
    s.turn("Plan the seed swap.", say("Hold it in the barn."))
    s.post("summarize", {"providerID": "lab", "modelID": "scripted"})
    resumed = say("The flyer is ready.")
    script("Continue if you have next steps", resumed)
    s.turn("Draft the flyer.", input_tokens(199000), say("Bring a jar, take a jar."))
    s.turns.append(Turn("", [resumed]))
    s.turn("Which day is it?", say("Saturday."))


def aborted(server: Server) -> None:
    """An abort in mid-answer (partial text, no usage), a model error (no parts), then a normal
    turn."""
    s = start(server)
    s.begin(
        "Tell the story of fennel.",
        think("Begin in Greece."),
        say("It grew wild near"),
        stall(60),
    )
    s.abort()
    s.turn("Tell it in brief.", fail(400))
    s.turn("Only name the place.", say("Marathon."))


def no_reply(server: Server) -> None:
    """A synthetic noReply message is context, not a prompt; one without the synthetic flag is a
    prompt."""
    s = start(server, "Market notes")
    s.post(
        "message", {"noReply": True, **text("Context: the stall opens at eight.", synthetic=True)}
    )
    s.unanswered("Remember that Friday is market day.")
    s.turn("When do we open?", say("At eight."))


def wal_only(server: Server) -> None:
    """The writer was killed; the second reply and the third prompt exist only in
    opencode.db-wal."""
    s = start(server, "Shelf count")
    s.turn("How much basil is left?", say("Nine packets."))
    s.begin("And how much fennel?", say("Four packets."), stall(5))
    sql("PRAGMA wal_checkpoint(TRUNCATE)")
    s.finish()
    s.unanswered("Reorder fennel on Monday.")


def secret_tables(server: Server) -> None:
    """One turn, plus made-up secrets planted by SQL in the four tables that hold real ones.
    The text CANARY must not reach an archive."""
    s = start(server)
    s.turn("Is the stall open?", say("Yes, until noon."))
    url = "https://example.com"
    email = "dev@example.com"
    sql(f"""
        INSERT INTO account VALUES ('a', '{email}', '{url}', 'CANARY-1', 'CANARY-2', NULL, 1, 1);
        INSERT INTO control_account
            VALUES ('{email}', '{url}', 'CANARY-3', 'CANARY-4', NULL, 0, 1, 1);
        INSERT INTO credential VALUES
            ('c', 'lab', 'default', '{{"type":"key","key":"CANARY-5"}}', NULL, NULL, NULL, 1, 1);
        INSERT INTO session_share VALUES ('{s.id}', 's', 'CANARY-6', '{url}/s', 1, 1);
    """)


def api_v2(server: Server) -> None:
    """Driven through /api/session: the conversation is in session_message, ordered by seq, and the
    stored cost is 0. The queued prompt was sent before the steering one."""
    body = {"model": {"id": "scripted", "providerID": "lab"}, "location": {"directory": PROJECT}}
    s = Session(
        server,
        server.post("/api/session", body)["data"]["id"],
        parent_native_id=None,
        relation=None,
        cost_usd=0,
    )
    read = [think("Open the list."), say("Reading."), stall(4), bash("cat prices.txt")]
    first = Turn("Go over the prices.", read, outputs=["fennel 4"])
    steer = Turn("Just the fennel, please.", [say("Fennel costs 4.")])
    queued = Turn("After that, sign off.", [say("Signing off.")])
    s.turns += [first, steer, queued]
    for turn, delivery in (first, "steer"), (queued, "queue"), (steer, "steer"):
        script(turn.prompt, *turn.steps)
        server.post(
            f"/api/session/{s.id}/prompt", {"prompt": {"text": turn.prompt}, "delivery": delivery}
        )
        wait_for_request(first.prompt)
    wait_for_request(queued.prompt)
    wait("idle", lambda: not server.get("/api/session/active")["data"])


def legacy_json(server: Server) -> None:
    """The storage/ folder of JSON files that came before SQLite. Here stored output tokens
    include the reasoning tokens, and the stored cost charges for them twice."""
    subagent(server)
    SESSIONS[0].reasoning_billed_twice = True
    SESSIONS[0].turn(
        "Put basil up to 6.",
        think("A single edit."),
        call("read", {"filePath": PRICES}),
        EDIT,
        say("Basil now costs 6."),
        outputs=["fennel 4"],
    )


CASES = [
    plain,
    tools,
    edits,
    subagent,
    fork,
    revert_staged,
    revert_committed,
    compaction,
    aborted,
    no_reply,
    wal_only,
    secret_tables,
    api_v2,
    legacy_json,
]
