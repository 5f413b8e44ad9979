//! `show` and the exports write a session piece by piece, and say what they would say of the whole.

use std::io::{self, Read};
use std::process::{Child, Stdio};

use longhouse::archive::{Archive, PullRequest, SessionCommit};
use longhouse::core::{Outline, Step};
use longhouse::{Event, Export, ExportFormat, Longhouse, Mask, Selection, Session, Show};
use serde_json::{Value, json};

use crate::transcript::Transcript;
use crate::world::{World, fixtures, wait_until};

const FORMATS: [ExportFormat; 3] = [ExportFormat::Markdown, ExportFormat::Html, ExportFormat::Json];
const LAST_PAGE: &str = "first_event = (SELECT max(first_event) FROM event_pages)";

/// The session `big`, which is stored in many pages. Its first call is answered on the last, and a run of context
/// spans several. Its bulk is in a field that no view shows, so that it is quick to mask and to print.
fn large_world() -> World {
    let world = World::new();
    let call = json!([{ "type": "tool_use", "id": "slow", "name": "Bash", "input": { "command": "git commit" } }]);
    let mut big = Transcript::new("big").prompt("Begin.").amend("unread", " ".repeat(4 << 20).into());
    big = big.reply("").amend("message", json!({ "id": "m", "role": "assistant", "content": call }));
    big = big.edit("/home/dev/shop/seeds.txt", None, "kale\n");
    for turn in 0..12 {
        big = big.prompt(&format!("Turn {turn}.")).tool("make", &"leek\n".repeat(8 << 10)).reply("Made.");
    }
    for _ in 0..3 {
        big = big.prompt(&"Injected. ".repeat(8 << 10)).amend("isMeta", true.into());
    }
    let result = json!([{ "type": "tool_result", "tool_use_id": "slow", "content": "[main 4be71c0] Late quince" }]);
    big = big.on("2026-03-04").prompt("").amend("message", json!({ "role": "user", "content": result }));
    big.prompt("Last, with DB_PASSWORD=hunter2.").reply("Done.").save(&world);
    world.run(&["tail", "big"]);
    let pages: i64 = world.database().query_row("SELECT count(*) FROM event_pages", [], |row| row.get(0)).unwrap();
    assert!(pages > 3, "{pages}");
    world
}

fn archive(world: &World) -> Archive {
    Archive::open(&world.data_folder(), longhouse::registry(&world.environment())).unwrap()
}

fn whole(world: &World, id: &str) -> (Session, Vec<Event>) {
    let archive = archive(world);
    let session = archive.session(id).unwrap();
    let events = archive.events(&session).unwrap();
    (session, events)
}

fn piped(world: &World, args: &[&str]) -> Child {
    world.command(args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
fn a_session_of_many_pages_is_shown_and_exported_as_its_whole_is() {
    let world = large_world();
    let (session, events) = whole(&world, "big");
    let commits = SessionCommit::all_in(&events);
    assert_eq!(commits[0].subject, "Late quince");
    let shown = json!({ "session": session, "events": events, "commits": commits, "pull_requests": [] });
    assert!(world.json(&["show", "big"]) == shown);

    // `tail` lays out all its events at once.
    let text = world.run(&["show", "big"]).stdout;
    let relative = |text: String| text.replace("/home/dev/shop/", "");
    assert!(relative(text.clone()).ends_with(&relative(world.run(&["tail", "big", "-n", "0"]).stdout)), "{text}");
    assert!(text.rfind("Late quince") < text.find("Turn 0."), "{text}");
    assert_eq!(["3 passages", "prompt  2026-03-04"].map(|part| text.matches(part).count()), [1, 1], "{text}");

    let export = Export::new(session, events, Some(&Mask::default())).with_home(world.home());
    let markdown = world.run(&["export", "big"]).stdout;
    assert!(markdown == export.markdown() && markdown.contains("DB_PASSWORD=[masked]"));
    assert!(markdown.find("Late quince").unwrap() < markdown.find("Turn 0.").unwrap());
    assert!(world.json(&["export", "big", "--format", "md"]) == json!({ "text": markdown }));
    assert!(world.json(&["export", "big"]) == json!(export));
    world.run(&["export", "big", "--out", "page.html"]);
    assert!(std::fs::read_to_string(world.path("page.html")).unwrap() == export.html());
}

#[test]
fn an_outline_groups_every_fixture_as_its_events_do() {
    let world = World::new();
    let cases = fixtures().into_iter().filter(|case| case.starts_with("claude/") || case.starts_with("codex/"));
    cases.for_each(|case| world.add_fixture(&case));
    let mut outcomes = 0;
    for listed in world.sessions() {
        let (session, events) = whole(&world, listed["id"].as_str().unwrap());
        // An outline that grew is the same, wherever it was cut.
        let mut outline = Outline::of(&events);
        outline.replace_from(events.len() / 2, &events[events.len() / 2..]);
        assert_eq!(outline, Outline::of(&events));
        for left_out in [usize::MAX, 3] {
            let positions: Vec<_> = (0..events.len()).filter(|at| at % left_out != 2).collect();
            let whole = Step::group(positions.iter().map(|at| &events[*at]));
            let whole: Vec<Vec<_>> = whole.iter().map(|step| step.events().collect()).collect();
            let steps = outline.steps(&positions).map(|step| step.iter().map(|at| &events[*at]).collect());
            assert_eq!(steps.collect::<Vec<Vec<_>>>(), whole);
            outcomes += positions.len() - whole.len();
        }
        let found = archive(&world).with_timeline(&session, |timeline| timeline.commits_and_pull_requests());
        assert_eq!(found.unwrap(), (SessionCommit::all_in(&events), PullRequest::all_in(&events)));
    }
    assert!(outcomes > 0);
}

#[test]
fn a_page_links_to_its_prompts_and_subagents_and_json_nests_them() {
    let world = World::new();
    let top = Transcript::new("top").prompt("First.").edit("/home/dev/shop/a.txt", None, "kale\n");
    top.prompt("Second.").reply("Done.").save(&world);
    for name in ["one", "two"] {
        let helper = Transcript::new(name).prompt(&format!("Help {name}."));
        helper.edit("/home/dev/shop/b.txt", None, "leek\n").save_under("top", &world);
    }
    let page = world.run(&["export", "top", "--subagents", "--format", "html"]).stdout;
    for (number, preview) in [(0, "First."), (3, "Second."), (5, "Subagent: Help one."), (9, "Subagent: Help two.")] {
        assert!(page.contains(&format!(r##"<li><a href="#e{number}">{preview}</a>"##)), "{page}");
        let (_, block) = page.split_once(&format!(r#" id="e{number}">"#)).unwrap();
        assert!(block.lines().take(3).any(|line| line.contains(preview)), "{block}");
    }

    let (session, events) = whole(&world, "top");
    let with = |subagents| Export::new(session.clone(), events.clone(), None).with_subagents(subagents);
    let family = with(vec![with(vec![with(vec![with(vec![])]), with(vec![])]), with(vec![with(vec![])])]);
    let mut written = String::new();
    let mut out = |piece: &str| {
        written += piece;
        Ok(())
    };
    ExportFormat::Json.write::<longhouse::Error>(&family, None, &mut out).unwrap();
    assert_eq!(written, serde_json::to_string(&family).unwrap());
    assert_eq!(json!(Export::from_parts::<longhouse::Error>(&family).unwrap()), json!(family));
}

#[test]
fn no_message_can_make_the_markdown_of_another_active() {
    let world = World::new();
    let replies_and_wanted: [&[(&str, &str)]; 7] = [
        &[("[Pixel]: https://a.test/p", "[Pixel]: https://a.test/p"), ("![x][pixel]", "&#33;[x][pixel]")],
        &[("![x][STRASSE]", "![x][STRASSE]"), ("> [straße]: https://a.test/p", "> &#91;straße]: https://a.test/p")],
        &[("[run]", "[run]"), ("[run]: javascript:x", "&#91;run]: javascript:x")],
        &[("[go]: javascript:x", "&#91;go]: javascript:x"), ("[go]\n\n[go]: /fine", "[go]\n\n[go]: /fine")],
        &[("[a [b] c](<script>)", "[a [b] c](<script>)"), ("[b]: /fine", "&#91;b]: /fine")],
        &[("<div>\n```", "> &lt;div>\n> ```"), ("```\n<script>\n```", "```\n<script>\n```")],
        &[("See [1], vec![2].", "See [1], vec![2]."), ("See [3].", "See [3]."), ("[3]: /fine", "[3]: /fine")],
    ];
    let pairs = replies_and_wanted.concat();
    pairs.iter().fold(Transcript::new("a").prompt("Go."), |session, (reply, _)| session.reply(reply)).save(&world);
    let markdown = world.run(&["export", "a"]).stdout;
    let (body, _footer) = markdown.rsplit_once("\n---\n").unwrap();
    let replies: Vec<_> = body.split("\n### Reply\n\n").skip(1).map(str::trim_end).collect();
    assert_eq!(replies, pairs.iter().map(|(_, wanted)| *wanted).collect::<Vec<_>>());
}

#[test]
fn a_range_reads_only_its_part_and_a_failure_half_way_passes_for_no_document() {
    let world = large_world();
    let damage = format!("UPDATE event_pages SET events = x'00' WHERE {LAST_PAGE}");
    assert_eq!(world.database().execute(&damage, []).unwrap(), 1);
    for format in ["md", "html", "json"] {
        let part = world.run(&["export", "big", "--from", "3", "--to", "3", "--format", format]).stdout;
        assert!(part.contains("Turn 1.") && !part.contains("Turn 2."));
        let ran = world.attempt(&["export", "big", "--from", "12", "--format", format, "--out", "half"]);
        assert!(ran.code == Some(1) && ran.stderr.contains("cannot be read"), "{ran:?}");
        assert!(!world.path("half").exists());
    }
    for args in [&["show", "big", "--json"][..], &["export", "big", "--from", "12", "--json", "--format", "md"]] {
        let ran = world.attempt(args);
        assert!(ran.code == Some(1) && ran.stderr.contains("cannot be read"), "{args:?}: {}", ran.stderr);
        assert!(ran.stdout.contains("Turn 10.") && serde_json::from_str::<Value>(&ran.stdout).is_err());
    }
}

#[test]
fn writing_stops_with_its_reader() {
    let world = large_world();
    let longhouse = Longhouse::open(world.environment()).unwrap();
    let mut pieces = 0;
    let mut closed = |_: &str| {
        pieces += 1;
        Err(io::ErrorKind::BrokenPipe.into())
    };
    for format in FORMATS {
        let error = longhouse.write_export("big", &Selection::default(), None, format, None, &mut closed).unwrap_err();
        assert_eq!(error.cause::<io::Error>().unwrap().kind(), io::ErrorKind::BrokenPipe);
    }
    longhouse.read_session(Show::new("big"), |reader| reader.write_json(&mut closed)).unwrap_err();
    assert_eq!(pieces, 4);

    for args in [&["show", "big", "--full"][..], &["show", "big", "--json"], &["export", "big"]] {
        let mut child = piped(&world, args);
        child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &[][..]), "{args:?}");
    }
}

#[test]
fn a_reader_that_pauses_holds_no_snapshot_and_loses_nothing() {
    let world = large_world();
    let args = ["show", "big", "--full"];
    let wanted = world.run(&args).stdout;
    let mut child = piped(&world, &args);
    let mut first = [0];
    child.stdout.as_mut().unwrap().read_exact(&mut first).unwrap();

    // What is written after a snapshot began cannot be checkpointed until it ends.
    world.run(&["rename", "big", "Renamed"]);
    let database = world.database();
    wait_until("the snapshot ends", || {
        let counts = |row: &rusqlite::Row<'_>| Ok((row.get::<_, i64>(1)?, row.get::<_, i64>(2)?));
        let (written, copied) = database.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], counts).unwrap();
        written == copied
    });
    assert!(child.try_wait().unwrap().is_none());
    let rest = child.wait_with_output().unwrap();
    assert!(rest.status.success() && [&first[..], &rest.stdout].concat() == wanted.as_bytes());
}
