use serde_json::json;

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
