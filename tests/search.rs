use serde_json::json;

use crate::host::served::{Served, token};
use crate::transcript::Transcript;
use crate::world::{World, list, text};

/// Each case is a test here, and a part of the store suite.
macro_rules! cases {
    ($($name:ident),* $(,)?) => {
        pub(crate) const CASES: &[fn(&World)] = &[$($name),*];

        mod on_one_machine {
            $(#[test] fn $name() { super::$name(&super::World::new()) })*
        }
    };
}
cases!(
    one_mode_covers_prose_tools_identifiers_and_every_script,
    no_query_is_a_syntax_error,
    a_hit_points_at_the_event_that_its_snippet_is_from,
    titles_outrank_prompts_and_prompts_outrank_tool_output,
    a_rename_is_found_at_once_and_invents_no_event,
    filters_apply_to_title_hits_and_a_date_matches_any_overlap,
    words_survive_the_merges_that_many_small_imports_cause,
    a_search_can_be_limited_to_kinds_of_text,
    any_widens_a_search_and_not_narrows_it,
    several_hits_of_a_session_can_be_shown,
    words_side_by_side_rank_first,
    a_word_that_the_archive_lacks_gets_the_nearest_suggested,
    show_opens_at_a_hit,
);

fn found_with(world: &World, query: &str, flags: &[&str]) -> Vec<String> {
    let hits = list(world.json(&[&["search", query], flags].concat()));
    hits.iter().map(|hit| text(&hit["session"]["native_id"])).collect()
}

fn one_mode_covers_prose_tools_identifiers_and_every_script(world: &World) {
    Transcript::new("other").prompt("nothing of note, 池连 is not").save(world);
    Transcript::new("s1")
        .prompt("Grüße aus der Straße, ΟΔΟΣ")
        .reply("修复连接池leak的问题")
        .tool(
            "cargo nextest --workspace",
            "\x1b[31mpanicked\x1b[0m in hydrateNarwhalManifest: is_not_set at src/main.rs:42",
        )
        .save(world);
    for query in [
        "GRÜSSE",
        "strasse",
        "οδος",
        "连接",
        "连接池",
        "池leak",
        "leak",
        "nextest",
        "--workspace",
        "panicked",
        "narwhal",
        "NarwhalManifest",
        "hydratenarwhalmanifest",
        "hydrate_narwhal_manifest",
        "is_not_set",
        "src/main.rs:42",
        "hydr*",
        "strasse panicked",
        "\"aus der\"",
    ] {
        assert_eq!(world.found(query), ["s1"], "{query}");
    }
    for query in ["\"der aus\"", "strasse absent", "narw", "main.rs/src", "连接问题", "31m"] {
        assert_eq!(world.found(query), [""; 0], "{query}");
    }
}

fn no_query_is_a_syntax_error(world: &World) {
    Transcript::new("s1").prompt("this AND that OR NOT near(x)").save(world);
    for query in ["", "\"", "*", "-", "'; DROP TABLE sessions; --", "words:x", "^", "((", "\\", &"a ".repeat(5000)] {
        assert_eq!(world.found(query), [""; 0], "{query}");
    }
    for query in ["AND", "NOT OR", "NEAR(x", "\"this and"] {
        assert_eq!(world.found(query), ["s1"], "{query}");
    }
}

fn a_hit_points_at_the_event_that_its_snippet_is_from(world: &World) {
    let output = format!("{}the pool\nleaks here {}", "连".repeat(200), "接".repeat(200));
    Transcript::new("s1").prompt("leaks in a pool").tool("cat log", &output).save(world);
    let hit = world.json(&["search", "\"pool leaks\""])[0].take();
    let events = list(world.json(&["show", "s1"])["events"].take());

    assert!(text(&hit["snippet"]).contains("pool leaks here"));
    assert_eq!(events.iter().find(|event| event["locator"] == hit["locator"]).unwrap()["text"], output);
}

fn titles_outrank_prompts_and_prompts_outrank_tool_output(world: &World) {
    Transcript::new("output").on("2026-03-03").prompt("x").tool("ls", "walrus").save(world);
    Transcript::new("prompt").on("2026-03-02").prompt("walrus").tool("ls", "x").save(world);
    Transcript::new("title").prompt("x").tool("ls", "x").save(world);
    world.run(&["rename", "title", "About a walrus"]);
    assert_eq!(world.found("walrus"), ["title", "prompt", "output"]);
    assert_eq!(found_with(world, "walrus", &["--limit", "1"]), ["title"]);
}

fn a_rename_is_found_at_once_and_invents_no_event(world: &World) {
    Transcript::new("s1").prompt("fix checkout").save(world);
    world.run(&["rename", "s1", "Quokka"]);
    let hit = world.json(&["search", "quokka"])[0].take();
    assert_eq!(
        json!([hit["session"]["title"], hit["snippet"], hit["locator"], hit["score"]]),
        json!(["Quokka", null, null, null])
    );
    assert_eq!(world.found("quokka checkout"), ["s1"]);

    world.run(&["rename", "s1", ""]);
    assert_eq!(world.found("quokka"), [""; 0]);
    assert_eq!(world.sessions()[0]["title"], "fix checkout");
}

fn filters_apply_to_title_hits_and_a_date_matches_any_overlap(world: &World) {
    Transcript::new("long").in_folder("/srv/api").on("2026-03-01").prompt("x").on("2026-03-09").reply("y").save(world);
    Transcript::new("short").on("2026-03-20").prompt("otter").save(world);
    world.run(&["rename", "long", "otter"]);

    assert_eq!(found_with(world, "otter", &["--since", "2026-03-04", "--until", "2026-03-05"]), ["long"]);
    assert_eq!(found_with(world, "otter", &["--since", "2026-03-10"]), ["short"]);
    assert_eq!(found_with(world, "otter", &["--until", "2026-03-01"]), ["long"]);
    assert_eq!(found_with(world, "otter", &["--project", "shop"]), ["short"]);
    assert_eq!(found_with(world, "otter", &["--project", "/srv"]), ["long"]);
    assert_eq!(found_with(world, "otter", &["--provider", "codex"]), [""; 0]);
    assert_eq!(found_with(world, "otter", &["--machine", "elsewhere"]), [""; 0]);
    assert_eq!(found_with(world, "otter", &["--machine", &text(&world.sessions()[0]["machine"])]).len(), 2);
}

fn words_survive_the_merges_that_many_small_imports_cause(world: &World) {
    let mut transcript = Transcript::new("s1");
    for turn in 0..40 {
        transcript = transcript.prompt(&format!("word{turn} common")).save(world);
        Transcript::new(&format!("other{turn}")).prompt(&format!("common stranger{turn}")).save(world);
        world.run(&["sync"]);
    }
    let segments: i64 = world.database().query_row("SELECT count(*) FROM segments", [], |row| row.get(0)).unwrap();
    assert!(segments < 32, "{segments}");
    assert_eq!((world.found("common").len(), world.found("stranger1*").len()), (41, 11));
    assert_eq!(world.found(&(0..40).map(|turn| format!("word{turn} ")).collect::<String>()), ["s1"]);
}

fn sorted(mut ids: Vec<String>) -> Vec<String> {
    ids.sort();
    ids
}

fn a_search_can_be_limited_to_kinds_of_text(world: &World) {
    let edit = json!({ "file_path": "/home/dev/shop/zoo.py", "old_string": "seal = 1", "new_string": "walrus = 1" });
    Transcript::new("prompts").prompt("walrus tusk").reply("x").save(world);
    Transcript::new("replies").prompt("tusk").reply("walrus").save(world);
    Transcript::new("commands").prompt("x").tool("grep walrus", "x").save(world);
    Transcript::new("output").prompt("x").tool("ls", "walrus").save(world);
    Transcript::new("edits").prompt("x").call("Edit", edit).save(world);
    Transcript::new("call").prompt("x").call("Grep", json!({ "pattern": "walrus" })).save(world);
    Transcript::new("title").prompt("x").save(world);
    world.run(&["rename", "title", "walrus"]);

    assert_eq!(world.found("walrus").len(), 7);
    for (field, kind) in [
        ("prompts", "prompt"),
        ("replies", "reply"),
        ("commands", "tool_call"),
        ("output", "tool_result"),
        ("edits", "file_change"),
    ] {
        let hits = list(world.json(&["search", "walrus", "--in", field]));
        let hits: Vec<_> = hits.iter().map(|hit| [text(&hit["session"]["native_id"]), text(&hit["kind"])]).collect();
        assert_eq!(hits, [[field, kind]]);
    }
    assert_eq!(sorted(found_with(world, "walrus", &["--in", "edits,output"])), ["edits", "output"]);
    assert_eq!(found_with(world, "walrus tusk", &["--in", "prompts"]), ["prompts"]);
    assert_eq!(found_with(world, "walrus tusk", &["--in", "prompts", "--in", "replies"]), ["prompts", "replies"]);
    assert_eq!(found_with(world, "tusk", &["--in", "prompts", "--not", "walrus"]), ["replies"]);
    let refused = world.attempt(&["search", "walrus", "--in", "thoughts"]);
    assert!(refused.code == Some(2) && refused.stderr.contains("replies"), "{refused:?}");
}

fn any_widens_a_search_and_not_narrows_it(world: &World) {
    Transcript::new("both").prompt("otter, then a heron").save(world);
    Transcript::new("otter").prompt("an otter").tool("ls", "sea grass OR -kelp").save(world);
    Transcript::new("heron").prompt("a heron, by the grass of the sea").save(world);
    Transcript::new("neither").prompt("a vole").save(world);
    let any = |flags: &[&str]| sorted(found_with(world, "otter heron", &[&["--any"], flags].concat()));

    assert_eq!(world.found("otter heron"), ["both"]);
    assert_eq!(any(&[]), ["both", "heron", "otter"]);
    assert_eq!(found_with(world, "otter heron absent", &["--any"])[0], "both");
    assert_eq!(found_with(world, "\"grass sea\" vole", &["--any"]), ["neither"]);
    assert_eq!(any(&["--not", "grass"]), ["both"]);
    assert_eq!(any(&["--not", "gra*"]), ["both"]);
    assert_eq!(any(&["--not", "sea grass"]), ["both", "heron"]);
    assert_eq!(any(&["--not", "sea,grass"]), ["both", "heron"]);
    assert_eq!(any(&["--not", "kelp", "--not", "then"]), ["heron"]);
    assert_eq!(any(&["--not", "", "--not", "\"", "--not", "absent"]).len(), 3);
    assert_eq!(world.found("otter OR -kelp"), ["otter"], "no word of a query is an operator");
    world.run(&["rename", "both", "Shelved"]);
    assert_eq!(any(&["--not", "shelved"]), ["heron", "otter"]);
}

fn several_hits_of_a_session_can_be_shown(world: &World) {
    Transcript::new("many").tool("ls", "stoat three").prompt("stoat one").reply("stoat two").prompt("no").save(world);
    Transcript::new("few").prompt("x").tool("ls", "stoat four").save(world);
    let snippets = |flags: &[&str]| -> Vec<_> {
        list(world.json(&[&["search", "stoat"], flags].concat())).iter().map(|hit| text(&hit["snippet"])).collect()
    };
    assert_eq!(snippets(&[]), ["stoat one", "stoat four"]);
    assert_eq!(snippets(&["--hits", "2"]), ["stoat one", "stoat two", "stoat four"]);
    assert_eq!(snippets(&["--hits", "0", "--limit", "1"]), ["stoat one", "stoat two", "stoat three"]);
    assert_eq!(snippets(&["--hits", "0", "--in", "replies"]), ["stoat two"]);
    let printed = world.run(&["search", "stoat", "--hits", "0"]).stdout;
    assert_eq!([printed.matches("claude").count(), printed.matches(" --at ").count()], [2, 4], "{printed}");
}

fn words_side_by_side_rank_first(world: &World) {
    let line = r#"if total > limit { return refuse( "over" , limit - total ); }"#;
    let scattered = "limit: refuse total, over; return if";
    for number in 0..25 {
        let session = Transcript::new(&format!("apart{number}")).on("2026-03-09");
        session.prompt(scattered).reply(scattered).prompt(scattered).save(world);
    }
    let file = format!("{scattered}\n{}\n    {line}\n", "filler ".repeat(100));
    Transcript::new("source").prompt(scattered).tool("cat cart.rs", &file).save(world);
    Transcript::new("partly").prompt("over").tool("ls", "if total > limit { return refuse").save(world);

    assert_eq!(found_with(world, line, &["--limit", "2"]), ["source", "partly"]);
    assert_eq!(found_with(world, "over limit", &["--limit", "1"]), ["source"]);
    let hits = list(world.json(&["search", line, "--limit", "0"]));
    assert_eq!(hits.len(), 27);
    assert!(text(&hits[0]["snippet"]).contains(line), "{}", hits[0]);
    assert!(hits.is_sorted_by(|a, b| a["score"].as_f64() >= b["score"].as_f64()));
}

fn a_word_that_the_archive_lacks_gets_the_nearest_suggested(world: &World) {
    Transcript::new("s1").prompt("the connection of hydrateManifest").reply("cart, part").reply("cart").save(world);
    Transcript::new("s2").in_folder("/srv/api").prompt("card 4be71c0 Straße").save(world);
    Transcript::new("hidden").prompt("marmoset conection").save(world);
    world.run(&["hide", "hidden"]);
    let suggested = |args: &[&str]| {
        let ran = world.run(&[&["search"], args].concat());
        ran.stderr
            .split("did you mean \"")
            .skip(1)
            .map(|rest| rest.split('"').next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    for (typed, nearest) in [
        ("conection", "connection"),
        ("conenctoin", "connection"),
        ("connecshun", "connection"),
        ("onnection", "connection"),
        ("ocnnection", "connection"),
        ("hydrateManifset", "hydratemanifest"),
        ("Strasze", "strasse"),
        ("carx", "cart"),
    ] {
        assert_eq!(suggested(&["the", typed]), [nearest], "{typed}");
    }
    assert_eq!(suggested(&["carx", "--project", "api"]), ["card"]);
    assert_eq!(suggested(&["--any", "cart", "conection"]), ["connection"]);
    for args in [
        &["marmosett"][..],
        &["xylophone"],
        &["collectian"],
        &["cax"],
        &["4be71c1"],
        &["carx*"],
        &["cart", "--project", "api"],
    ] {
        assert_eq!(suggested(args), [""; 0], "{args:?}");
    }
    assert_eq!(world.json(&["search", "conection"]), json!([]), "a search does not use the suggestion");
}

fn show_opens_at_a_hit(world: &World) {
    let log = format!("{}a lemur\n", "line\n".repeat(40));
    Transcript::new("s1")
        .prompt("Earlier")
        .tool("cat log", &log)
        .reply("Later")
        .tool("ls", &log.replace("lemur", "tapir"))
        .save(world);
    let printed = world.run(&["search", "lemur"]).stdout;
    let command: Vec<_> = printed.lines().last().unwrap().split_whitespace().skip(1).collect();
    let shown = world.run(&command).stdout;
    assert!(shown.contains("a lemur") && shown.contains("Later") && !shown.contains("tapir"), "{shown}");

    let events = list(world.json(&command)["events"].take());
    assert_eq!(events, list(world.json(&["show", "s1"])["events"].take())[2..]);
    for locator in ["00000000.0.0.0", "nonsense"] {
        let refused = world.attempt(&["show", "s1", "--at", locator]);
        assert!(refused.code == Some(1) && refused.stderr.contains("no event with the locator"), "{refused:?}");
    }
}

#[test]
fn show_opens_at_a_command_with_all_of_its_arguments() {
    let world = World::new();
    let input = serde_json::json!({ "command": "make\nmake test", "description": "Feed the lemur" });
    Transcript::new("s1").prompt("Build").call("Bash", input).save(&world);
    let locator = text(&world.json(&["search", "lemur"])[0]["locator"]);
    let shown = world.run(&["show", "s1", "--at", &locator]).stdout;
    assert!(shown.contains("Bash\n  $ make\n  make test\n  description: Feed the lemur\n"), "{shown}");
}

#[test]
fn show_opens_at_an_abandoned_event() {
    let world = World::new().with_fixture("claude/rewind");
    let id = text(&world.sessions()[0]["id"]);
    let events = list(world.json(&["show", &id, "--branches"])["events"].take());
    let abandoned = events.iter().find(|event| event["live"] == false).unwrap();
    assert_eq!(world.json(&["show", &id, "--at", &text(&abandoned["locator"])])["events"][0], *abandoned);
}

#[test]
fn the_api_takes_each_option_and_pages_by_sessions() {
    let world = World::new();
    Transcript::new("first").prompt("stoat").prompt("stoat again").prompt("stoat once more").save(&world);
    Transcript::new("second").prompt("x").reply("stoat").reply("ermine").tool("ls", "stoat").save(&world);
    Transcript::new("third").prompt("stoat and weasel").save(&world);
    world.run(&["sync"]);
    let host = Served::start(&world);
    let owner = host.caller(&token(&world, "owner"));
    let hits = list(owner.get("/api/search?q=stoat+vole&any&not=weasel&in=prompts,replies&hits=0&offset=1").json());
    let hits: Vec<_> = hits.iter().map(|hit| [text(&hit["session"]["native_id"]), text(&hit["kind"])]).collect();
    assert_eq!(hits, [["second", "reply"]]);
    assert_eq!(owner.get("/api/suggest?q=stoat+ermin").json(), json!([{ "typed": "ermin", "nearest": "ermine" }]));

    let afar = World::new();
    for args in [
        &["search", "stoat", "--in", "prompts,output", "--not", "and weasel", "--hits", "2"][..],
        &["search", "stoatt"],
    ] {
        let mut command = afar.command(&[&["--host", &host.url], args].concat());
        let through = crate::world::Ran::from(command.env("LONGHOUSE_TOKEN", token(&world, "owner")).output().unwrap());
        let here = world.run(args);
        assert_eq!((through.stdout, through.stderr), (here.stdout, here.stderr));
    }
}

#[test]
fn a_phrase_of_common_words_is_found_among_many_chunks_that_hold_them_apart() {
    let world = World::new();
    for number in 0..60 {
        Transcript::new(&format!("apart{number}")).prompt("Reponse, la, de: pool of the leak.").save(&world);
    }
    Transcript::new("escaped").prompt("Other words.").tool("make", "De\n\t\x1b[1mla\x1b[0m \"RÉPONSE\"").save(&world);
    Transcript::new("wide").prompt("ｄｅ la ré\u{200b}ponse").save(&world);
    Transcript::new("partly").prompt("Leak, and of the pool.").save(&world);
    Transcript::new("whole").prompt("Other words.").reply("It is the leak of the pool.").save(&world);

    let mut found = world.found("\"de la reponse\"");
    found.sort();
    assert_eq!(found, ["escaped", "wide"]);
    assert_eq!(world.found("leak of the pool")[..2], ["whole", "partly"]);
    let hits = world.json(&["search", "reponse", "--not", "\"pool of the leak\""]);
    assert_eq!(list(hits).len(), 2);
}

#[test]
fn the_best_hits_of_a_word_are_the_start_of_all_its_hits() {
    let world = World::new();
    let mut random = fastrand::Rng::with_seed(1);
    for number in 0..300 {
        let texts = std::iter::repeat_with(|| if random.u8(..3) == 0 { "quince" } else { "pear" });
        let start = Transcript::new(&format!("s{number}")).prompt("Begin.").reply("quince");
        texts.take(number % 7).fold(start, Transcript::reply).save(&world);
    }
    let hits = |limit: &str| list(world.json(&["search", "quince", "--limit", limit]));
    let all = hits("0");
    assert_eq!((all.len(), hits("20")), (300, all[..20].to_vec()));
    let order = |hit: &serde_json::Value| (hit["score"].as_f64(), hit["session"]["last_activity_at"].to_string());
    assert!(all.is_sorted_by(|one, next| order(one) >= order(next)));
}
