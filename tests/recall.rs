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

#[test]
fn a_word_that_the_archive_lacks_is_replaced_and_that_is_said() {
    let world = workshop();
    let found = world.json(&["recall", "leaked sokcets"]);
    assert_eq!(found["corrections"], json!([{ "typed": "sokcets", "nearest": "sockets" }]));
    assert_eq!(recall(&world, &["sokcets"])[0]["text"], recall(&world, &["sockets"])[0]["text"]);
    assert!(world.run(&["recall", "sokcets"]).stderr.contains(r#"no session has "sokcets", so "sockets" was used"#));
    assert_eq!(world.json(&["recall", "leaking socket"])["corrections"], json!([]), "another ending is no misspelling");

    world.run(&["hide", "pool"]);
    assert_eq!(world.json(&["recall", "sokcets"]), json!({ "passages": [], "corrections": [] }));
}

#[test]
fn passages_do_not_repeat_each_other() {
    let world = World::new();
    let failure = "error: the marmot burrow collapsed while the second tunnel was being dug under the old stone wall";
    Transcript::new("dig")
        .prompt("Dig it")
        .tool("make", &format!("{failure} 1"))
        .tool("make", &format!("{failure} 2"))
        .tool("cat plan", "each marmot gets a burrow of its own")
        .reply("Shored up.")
        .save(&world);
    Transcript::new("again").on("2026-02-01").prompt("Once more").tool("make", &format!("{failure} 1")).save(&world);
    let passages = recall(&world, &["marmot burrow"]);
    let all: String = passages.iter().map(|passage| text(&passage["text"]) + "\n").collect();
    for once in [failure, "of its own", "Dig it", "Shored up."] {
        assert_eq!(all.matches(once).count(), 1, "{once} in {all}");
    }
}

#[test]
fn words_that_stand_as_in_the_question_count_most() {
    let world = World::new();
    Transcript::new("together").prompt("The pool leak is back").save(&world);
    Transcript::new("apart").on("2026-03-02").prompt("A leak in the roof over the pool").save(&world);
    assert_eq!(recall(&world, &["where is the pool leak"])[0]["session"]["native_id"], "together");
}

#[test]
fn the_outcome_ranks_above_an_early_attempt() {
    let world = World::new();
    Transcript::new("flaky")
        .prompt("The checkout test is flaky on the runner")
        .reply("A longer timeout should settle the flaky checkout test on the runner.")
        .prompt("No, it still fails")
        .tool("make", "failed")
        .tool("make", "passed")
        .reply("The flaky checkout test raced with the cache. It now takes a lock.")
        .prompt("Now the README")
        .reply("It mentions the test.")
        .save(&world);
    let passages = recall(&world, &["flaky checkout test on the runner"]);
    assert!(text(&passages[0]["text"]).contains("It now takes a lock."), "{passages:?}");
    assert!(passages.iter().skip(1).any(|passage| text(&passage["text"]).contains("A longer timeout")), "{passages:?}");
    assert!(passages.is_sorted_by(|a, b| a["score"].as_f64() >= b["score"].as_f64()));
}

#[test]
fn a_question_with_no_good_answer_gets_none() {
    let world = workshop();
    for question in ["which chlorine tablets suit a heated pool?", "how did we test the kubernetes ingress certificate"]
    {
        assert_eq!(recall(&world, &[question]), [] as [Value; 0], "{question}");
        assert!(!list(world.json(&["search", "--any", question])).is_empty(), "some of its words are there");
    }
    assert!(world.run(&["recall", "chlorine tablets, heated pool"]).stderr.contains("no passage matches"));
}
