//! Questions in plain words.

use serde_json::{Value, json};

use crate::transcript::{Transcript, noise};
use crate::world::{World, list, text};

fn recall(world: &World, args: &[&str]) -> Vec<Value> {
    list(world.json(&[&["recall"], args].concat())["passages"].take())
}

fn workshop() -> World {
    let world = World::new();
    Transcript::new("pool")
        .prompt("Checkout hangs after an hour")
        .reply("Let me look.")
        .tool("cargo test", "error: the connection pool leaked 3 sockets")
        .reply("Reading the guard.")
        .reply("A Drop guard now hands each one back.")
        .prompt("Now the README")
        .reply("Written.")
        .save(&world);
    let scattered = ["connection", "pool", "leak"].map(|word| format!("{word} {}", noise(1, 3000))).concat();
    Transcript::new("log").on("2026-03-02").prompt("Dump the log").tool("cat log", &scattered).save(&world);
    Transcript::new("chat").prompt("How did we do? Is the swimming pool open?").reply("It is.").save(&world);
    world
}

#[test]
fn a_question_finds_its_passage_though_some_words_are_absent() {
    let world = workshop();
    let passages = recall(&world, &["how did we solve those leaking connection pools?"]);
    assert_eq!(
        passages[0]["text"],
        "prompt: Checkout hangs after an hour\n\ntool_result: error: the connection pool leaked 3 sockets\n\n\
         reply: A Drop guard now hands each one back."
    );
    let events = list(world.json(&["show", "pool"])["events"].take());
    assert_eq!(passages[0]["locator"], events[3]["locator"]);
    assert_eq!(passages[0]["session"]["native_id"], "pool");
    assert!(world.run(&["recall", "leaking", "sockets"]).stdout.contains("  reply: A Drop guard"));
}

#[test]
fn filters_and_the_amount_of_context_are_obeyed() {
    let world = workshop();
    let later = recall(&world, &["pool leak", "--since", "2026-03-02"]);
    assert_eq!(later.iter().map(|passage| text(&passage["session"]["native_id"])).collect::<Vec<_>>(), ["log"]);
    let paragraphs = |turns| text(&recall(&world, &["sockets", "-C", turns])[0]["text"]).split("\n\n").count();
    assert_eq!([paragraphs("0"), paragraphs("2")], [1, 4]);
    for question in ["", "?!", "\"", "xylophone"] {
        assert_eq!(recall(&world, &[question]), [] as [Value; 0]);
    }
}

#[test]
fn the_budget_holds_and_the_match_survives_the_cut() {
    let world = World::new();
    for number in 0..8 {
        let padding = format!("{number} {}", "é🛒 ".repeat(2000));
        Transcript::new(&format!("s{number}"))
            .prompt(&padding)
            .reply(&format!("{padding} narwhal {padding}"))
            .prompt(&padding)
            .save(&world);
    }
    for (budget, count) in [(200, 1), (1001, 3), (6000, 5)] {
        let texts: Vec<_> = recall(&world, &["narwhal", "--budget", &budget.to_string()])
            .iter()
            .map(|passage| text(&passage["text"]))
            .collect();
        assert_eq!(texts.len(), count);
        assert!((budget / 2..=budget).contains(&texts.concat().len()), "{budget}: {texts:?}");
        assert!(texts.iter().all(|text| text.contains("narwhal")), "{texts:?}");
    }
}

#[test]
fn a_copy_in_the_history_file_leads_to_the_prompt_itself() {
    let world = World::new();
    let entry = json!({ "display": "Feed the ocelot", "sessionId": "pets", "project": "/home/dev/shop", "timestamp": 1_772_359_200_500_u64 });
    world.write(".claude/history.jsonl", format!("{entry}\n"));
    assert_eq!(world.found("ocelot"), ["pets"], "the copy is indexed, and first");
    Transcript::new("pets").prompt("Feed the ocelot").reply("Fed.").save(&world);

    let passages = recall(&world, &["ocelot"]);
    assert_eq!(passages.len(), 1);
    assert_eq!(passages[0]["text"], "prompt: Feed the ocelot\n\nreply: Fed.");
    assert_eq!(passages[0]["locator"], world.json(&["show", "pets"])["events"][0]["locator"]);
}

#[test]
fn history_that_a_fork_repeats_is_recalled_once() {
    let world = World::new();
    for id in ["parent", "fork"] {
        Transcript::new(id).prompt("Feed the ocelot").reply("Fed.").prompt(id).save(&world);
    }
    assert_eq!(recall(&world, &["ocelot"]).len(), 1);
}

#[test]
fn a_question_without_spaces_matches_in_part() {
    let world = workshop();
    Transcript::new("zh").prompt("修复连接池泄漏").save(&world);
    assert_eq!(recall(&world, &["我们上次怎么解决连接池的问题"])[0]["text"], "prompt: 修复连接池泄漏");
}
