//! Exports and handoffs.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::host::served::{Served, token};
use crate::transcript::{Transcript, noise};
use crate::world::{World, list, text};

pub(crate) const CONFIG: &str = ".config/longhouse/config.toml";
/// Each planted secret holds this, so that a part of one is noticed too.
pub(crate) const CANARY: &str = "Zq7Canary";
pub(crate) const COMMIT: &str = "9fceb02d0ae598e95dc970b74767f19372d61af8";
const REQUEST: &str = "3f2c1a9e-7b4d-4e8f-9a6b-1c2d3e4f5a6b";
const DOCUMENTS: [&[&str]; 4] =
    [&["export", "--format", "md"], &["export", "--format", "html"], &["export", "--format", "json"], &["handoff"]];

/// The session `leaky`, with secrets in its title, a prompt, a reply, tool input and tool output.
pub(crate) fn leaky_world() -> World {
    let world = World::new();
    world.write(CONFIG, "[mask]\npatterns = ['ACME-\\w+']\n");
    let body = CANARY.repeat(4);
    let [begin, end] = ["BEGIN", "END"].map(|edge| format!("-----{edge} RSA PRIVATE KEY-----"));
    Transcript::new("leaky")
        .prompt(&format!("Deploy {COMMIT} with sk-ant-api03-{body} please"))
        .tool(&format!("psql postgres://app:{CANARY}@db/shop"), &format!("request {REQUEST}"))
        .tool("cat .env id_rsa", &format!("PORT=80\nDB_PASSWORD=two {CANARY}\n{begin}\n{body}\n{body}\n{end}\nzebra"))
        .reply(&format!("Deployed under the licence ACME-{CANARY}, as request {REQUEST}."))
        .save(&world);
    world.run(&["rename", "leaky", &format!("Rotate ghp_{body}")]);
    world
}

#[test]
fn every_field_of_an_event_is_masked() {
    let mut event: longhouse_core::Event = serde_json::from_value(serde_json::json!({
        "kind": "tool_call", "text": "signs in with Marigold", "is_error": false, "live": true, "nested": false,
        "from_parent": false, "locator": leaky_world().json(&["show", "leaky"])["events"][0]["locator"],
        "input": { "user": "dev", "password": "Marigold" }, "command": "mysql -pswordfish shop",
        "edit": { "path": ".env", "action": "created", "diff": "@@ -0,0 +1 @@\n+DB_PASSWORD=hunter2", "located": true },
    }))
    .unwrap();
    longhouse_agent::Mask::default().event(&mut event);
    assert_eq!(event.text, "signs in with [masked]");
    assert_eq!(event.input.unwrap().value(), serde_json::json!({ "user": "dev", "password": "[masked]" }));
    assert_eq!(event.command.unwrap(), "mysql -p[masked] shop");
    assert_eq!(event.edit.unwrap().diff, "@@ -0,0 +1 @@\n+DB_PASSWORD=[masked]");
}

#[test]
fn secrets_are_in_no_document_unless_asked_for() {
    let world = leaky_world();
    for command in DOCUMENTS {
        let masked = world.run(&[command, &["leaky"]].concat()).stdout;
        assert!(!masked.contains(CANARY), "{masked}");
        for kept in [COMMIT, REQUEST, "Rotate [masked]", "postgres://app:[masked]@db/shop"] {
            assert!(masked.contains(kept), "{kept} is not in {masked}");
        }
        let unmasked = world.run(&[command, &["leaky", "--unmasked"]].concat()).stdout;
        assert!(["ghp_", "api03-", "app:", "ACME-"].iter().all(|start| unmasked.contains(&format!("{start}{CANARY}"))));
    }
    assert!(!world.run(&["handoff", "leaky", "--json"]).stdout.contains(CANARY));
    assert!(world.run(&["show", "leaky"]).stdout.contains(CANARY), "the owner's own view is exact");
}

#[test]
fn a_title_that_was_cut_within_a_secret_gives_none_of_it_away() {
    let world = World::new();
    Transcript::new("cut").prompt(&format!("Open redis://app:{}@cache", CANARY.repeat(60))).save(&world);
    assert!(text(&world.sessions()[0]["title"]).ends_with('…'));
    assert_eq!(world.json(&["export", "cut"])["session"]["title"], "Open…");
}

#[test]
fn a_bad_pattern_stops_an_export_and_no_other_command() {
    let world = leaky_world();
    world.write(CONFIG, "[mask]\npatterns = ['ACME-(']\n");
    let ran = world.attempt(&["export", "leaky"]);
    assert_eq!((ran.code, ran.stdout.as_str()), (Some(1), ""));
    assert!(["config.toml", "ACME-(", "unclosed group"].iter().all(|part| ran.stderr.contains(part)), "{}", ran.stderr);
    assert_eq!(world.sessions().len(), 1);
}

#[test]
fn a_file_is_private_named_by_its_ending_and_never_overwritten() {
    let world = leaky_world();
    world.run(&["export", "leaky", "--out", "page.html"]);
    assert_eq!(fs::metadata(world.path("page.html")).unwrap().permissions().mode() & 0o777, 0o600);
    let again = world.attempt(&["handoff", "leaky", "--out", "page.html"]);
    assert!(again.code == Some(1) && again.stderr.contains("already exists"), "{again:?}");
    assert!(fs::read_to_string(world.path("page.html")).unwrap().starts_with("<!doctype html>"));
}

#[test]
fn an_ending_that_names_no_format_is_refused_unless_one_is_given() {
    let world = leaky_world();
    let ran = world.attempt(&["export", "leaky", "--out", "x.pdf"]);
    assert!(ran.code == Some(2) && ran.stderr.contains("--format") && !world.path("x.pdf").exists(), "{ran:?}");
    for (args, start) in
        [(&["x.pdf", "--format", "md"][..], "# "), (&["x.txt"], "# "), (&["x"], "# "), (&["X.HTML"], "<!doctype")]
    {
        world.run(&[&["export", "leaky", "--out"], args].concat());
        assert!(fs::read_to_string(world.path(args[0])).unwrap().starts_with(start), "{args:?}");
    }
    assert!(world.run(&["handoff", "leaky", "--out", "brief.pdf"]).stderr.contains("is Markdown"));
    assert_eq!(world.run(&["handoff", "leaky", "--out", "brief.md"]).stderr, "");
}

#[test]
fn markdown_shows_each_result_beside_its_call() {
    let world = World::new();
    Transcript::new("plain").prompt("Count\nthe pears").tool("ls", "a\n```").reply("**Two** <b>").save(&world);
    let markdown = world.run(&["export", "plain"]).stdout;
    let body = "## Prompt · 2026-03-01 10:00 UTC\n\n> Count\n> the pears\n\n**Bash**\n\n```\ncommand: ls\n```\n\n\
                ````\na\n```\n````\n\n### Reply\n\n**Two** &lt;b>\n";
    assert!(markdown.starts_with("# Count the pears\n") && markdown.contains(body), "{markdown}");
}

#[test]
fn abandoned_branches_are_exported_only_on_request() {
    let world = World::new().with_fixture("claude/rewind");
    let id = text(&world.sessions()[0]["id"]);
    let abandoned = |flags: &[&str]| {
        let events = list(world.json(&[&["export", &id], flags].concat())["events"].take());
        events.iter().filter(|event| event["live"] == false).count()
    };
    assert!(abandoned(&[]) == 0 && abandoned(&["--branches"]) > 0);
}

/// Three turns on three days. The second starts a subagent.
fn three_turns() -> World {
    let world = World::new();
    Transcript::new("trip")
        .prompt("Plan it")
        .tool("ls maps", "atlas")
        .reply("Planned.")
        .on("2026-03-02")
        .prompt("Pack it")
        .on("2026-03-03")
        .reply("Packed.")
        .prompt("Book it")
        .reply("Booked.")
        .save(&world);
    let helper = Transcript::new("helper")
        .on("2026-03-02")
        .prompt("Find socks")
        .amend("timestamp", "2026-03-02T11:00:00Z".into());
    let helper = helper.on("2026-03-03").tool("ls drawer", "wool").reply(&format!("Socks, and DB_PASSWORD={CANARY}"));
    helper.save_under("trip", &world);
    world
}

fn texts(export: &serde_json::Value) -> Vec<String> {
    list(export["events"].clone()).iter().map(|event| text(&event["text"])).collect()
}

#[test]
fn an_export_can_be_prose_only() {
    let world = three_turns();
    let export = world.json(&["export", "trip", "--prose"]);
    assert_eq!(texts(&export), ["Plan it", "Planned.", "Pack it", "Packed.", "Book it", "Booked."]);
    for format in ["md", "html"] {
        let document = world.run(&["export", "trip", "--prose", "--format", format]).stdout;
        assert!(document.contains("Planned.") && !document.contains("ls maps") && !document.contains("atlas"));
    }
}

#[test]
fn an_export_can_be_a_range_of_turns_or_events() {
    let world = three_turns();
    let range = |flags: &[&str]| texts(&world.json(&[&["export", "trip"], flags].concat()));
    assert_eq!(range(&["--from", "2", "--to", "2"]), ["Pack it", "Packed."]);
    assert_eq!(range(&["--from", "3"]), ["Book it", "Booked."]);
    assert_eq!(range(&["--to", "1", "--prose"]), ["Plan it", "Planned."]);
    let [atlas, packed] = ["atlas", "packed"].map(|word| text(&world.json(&["search", word])[0]["locator"]));
    assert_eq!(range(&["--from", &atlas, "--to", &packed]), ["atlas", "Planned.", "Pack it", "Packed."]);

    for (flags, cause) in [
        (&["--from", "4"][..], "the session has 3"),
        (&["--to", "0"], "turns count from 1"),
        (&["--from", "3", "--to", "2"], "ends before it starts"),
        (&["--from", "yesterday"], "neither the number of a turn"),
        (&["--to", "00000000.0.0.0"], "no event with the locator"),
        (&["--format", "raw", "--prose"], "whole files"),
    ] {
        let ran = world.attempt(&[&["export", "trip"], flags].concat());
        assert!(ran.code == Some(2) && ran.stdout.is_empty() && ran.stderr.contains(cause), "{flags:?}: {ran:?}");
    }
}

#[test]
fn an_export_can_include_the_subagents_of_its_range() {
    let world = three_turns();
    for format in ["md", "html", "json"] {
        let export = |flags: &[&str]| world.run(&[&["export", "trip", "--format", format], flags].concat()).stdout;
        let whole = export(&["--subagents"]);
        assert!(whole.contains("ls drawer") && whole.contains("DB_PASSWORD=[masked]") && !whole.contains(CANARY));
        assert!(format == "json" || whole.contains("Subagent: Find socks"), "{whole}");
        let prose = export(&["--subagents", "--prose", "--from", "2", "--to", "2"]);
        assert!(prose.contains("Socks, and") && !prose.contains("ls drawer"), "{prose}");
        for flags in [&[][..], &["--subagents", "--to", "1"], &["--subagents", "--from", "3"]] {
            assert!(!export(flags).contains("Socks"), "{flags:?}");
        }
    }

    let host = Served::start(&world);
    let query = "format=json&subagents&prose&from=2&to=2";
    let served = host.caller(&token(&world, "owner")).get(&format!("/api/sessions/trip/export?{query}")).json();
    assert_eq!(texts(&served), ["Pack it", "Packed."]);
    assert_eq!(texts(&served["subagents"][0]), ["Find socks", "Socks, and DB_PASSWORD=[masked]"]);

    world.run(&["hide", &text(&served["subagents"][0]["session"]["id"])]);
    assert!(!world.run(&["export", "trip", "--subagents"]).stdout.contains("Socks"), "a hidden one stays out");
}

#[test]
fn documents_shorten_the_home_folder() {
    let world = World::new();
    let others = "/Users/kit2/a /Users/kit.old/b /mnt/Users/kit/c";
    Transcript::new("paths")
        .in_folder("/Users/kit/shop")
        .prompt("Read /Users/kit/notes.txt in /Users/kit.")
        .tool(&format!("cp {}/a.txt /Users/kit/b.txt", world.home()), &format!("\x1b[1m/Users/kit/c.txt\n{others}"))
        .save(&world);
    for format in ["md", "html"] {
        let document = world.run(&["export", "paths", "--format", format]).stdout;
        for part in ["Read ~/notes.txt in ~.", "cp ~/a.txt ~/b.txt", "~/c.txt", others] {
            assert!(document.contains(part), "{part} is not in {document}");
        }
        assert!(!document.replace(others, "").contains("/Users/kit"), "{document}");
    }
    assert_eq!(texts(&world.json(&["export", "paths"]))[0], "Read /Users/kit/notes.txt in /Users/kit.");
    assert!(world.run(&["handoff", "paths"]).stdout.contains("/Users/kit/notes.txt"), "an agent needs whole paths");
}

#[test]
fn a_prompt_is_exported_as_it_was_typed() {
    let world = World::new();
    let (marked, indented) = ("2*3*4 in __init__.py, src/*.tmp", "if ripe:\n  pick()");
    Transcript::new("typed").prompt(marked).reply("24").prompt(indented).save(&world);
    let [page, markdown] = ["html", "md"].map(|format| world.run(&["export", "typed", "--format", format]).stdout);
    for typed in [marked, indented] {
        assert!(page.contains(&format!("<p class=\"verbatim\">{typed}</p>")), "{page}");
        assert!(markdown.contains(&format!("\n```\n{typed}\n```\n")), "{markdown}");
    }
}

#[test]
fn text_in_html_stays_text() {
    let world = World::new();
    let attack = "</title></pre></summary>\"'><script>document.title='ran'</script><img src=x> \
                  ![](https://example.test/x.png) [a](javascript:x)";
    Transcript::new("hostile")
        .in_folder("/<img src=y>")
        .prompt(attack)
        .tool(attack, attack)
        .reply(attack)
        .prompt(attack)
        .save(&world);
    let page = world.run(&["export", "hostile", "--format", "html"]).stdout;
    for active in ["<script", "<img", "<link", "href=\"javascript", "url(", "@import"] {
        assert!(!page.contains(active), "{active} is in {page}");
    }
    assert!(page.contains("document.title="));
}

#[test]
fn a_handoff_keeps_the_task_and_the_end_within_any_budget() {
    let world = World::new();
    let mut session = Transcript::new("long").prompt(&format!("Port the cart. {}", "é\n".repeat(9000)));
    for turn in 0..40 {
        session = session.reply(&noise(turn, 900)).prompt(&format!("Go on, step {turn}"));
    }
    for call in 0..200 {
        session = session.tool(&format!("make part{call}"), "ok");
    }
    session.reply("Only the tests are left.").save(&world);
    for budget in [2_000, 2_345, 12_000, 100_000] {
        let brief = world.run(&["handoff", "long", "--budget", &budget.to_string()]).stdout;
        assert!(brief.len() <= budget, "{} of {budget}", brief.len());
        let places = ["> Port the cart.", "> Go on, step 39", "make part199"].map(|part| brief.find(part).expect(part));
        assert!(places.is_sorted() && brief.ends_with("> Only the tests are left.\n"), "{brief}");
        assert_eq!(brief.contains("left out"), budget < 100_000);
    }
    assert_eq!(world.attempt(&["handoff", "long", "--budget", "5"]).code, Some(2));
}

#[test]
fn a_handoff_names_the_changed_files_and_the_failures() {
    let world = World::new().with_fixture("claude/tools");
    let brief = world.run(&["handoff", &text(&world.sessions()[0]["id"])]).stdout;
    assert!(brief.contains("\n- /home/dev/shop/stock.txt\n"), "{brief}");
    assert!(brief.contains("failed: Exit code 3 no such greenhouse"), "{brief}");
}
