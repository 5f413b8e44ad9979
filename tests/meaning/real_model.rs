//! What the real model finds.

use serde_json::json;

use super::{VAGUE_QUESTION, embed, recalled, write_history};
use crate::mcp::Client;
use crate::transcript::Transcript;
use crate::watch::Watching;
use crate::world::{World, wait_until};

#[test]
#[ignore = "needs the embedding model"]
fn a_question_in_other_words_is_answered_and_one_on_another_subject_is_not() {
    let world = World::new();
    write_history(&world);
    assert_eq!(recalled(&world, &[VAGUE_QUESTION]), [""; 0]);

    assert_eq!(embed(&world)["pieces"], 5);

    assert_eq!(recalled(&world, &[VAGUE_QUESTION]), ["login"]);
    assert_eq!(recalled(&world, &["the bill added up to the wrong amount"]), ["invoice"]);
    assert_eq!(recalled(&world, &["rounds_half_even"]), ["invoice"], "a tool's output is found by its words");
    assert_eq!(recalled(&world, &["how do I bake sourdough bread"]), [""; 0]);
    let data = Client::start(&world).call("recall", json!({ "query": VAGUE_QUESTION }));
    assert_eq!(data["passages"][0]["session"]["title"], "Users are logged out of our site after five minutes");
}

#[test]
#[ignore = "needs the embedding model"]
fn no_vector_depends_on_a_secret_or_on_what_a_new_pattern_masks() {
    let world = World::new();
    for (id, secret, code) in [("one", "marigold", "ACME-1"), ("two", "wisteria", "ACME-2")] {
        Transcript::new(id).prompt(&format!("Deploy {code} with DB_PASSWORD={secret} today")).save(&world);
    }
    let distinct_vectors = || -> i64 {
        embed(&world);
        // Each begins with the digest of its text.
        let sql = "SELECT count(DISTINCT substr(vectors, 9)) FROM embeddings";
        world.database().query_row(sql, [], |row| row.get(0)).unwrap()
    };
    assert_eq!(distinct_vectors(), 2);
    world.configure("[mask]\npatterns = ['ACME-[0-9]']");
    assert_eq!(distinct_vectors(), 1);
}

#[test]
#[ignore = "needs the embedding model"]
fn any_text_goes_through_the_model() {
    let world = World::new();
    let texts = ["x7q9z2k4j8w1v5n3m6p0r2t", "修复连接池的泄漏 \u{301}İ\0\u{200b}🛒", &";".repeat(400)];
    texts.iter().fold(Transcript::new("odd"), |session, text| session.prompt(text)).save(&world);
    assert_eq!(embed(&world)["sessions"], 1);
    assert_eq!(recalled(&world, &[texts[0]]), ["odd"]);
}

#[test]
#[ignore = "needs the embedding model"]
fn what_is_new_is_found_by_its_words_until_the_watcher_has_embedded_it() {
    let world = World::new();
    embed(&world);
    write_history(&world);
    assert!(world.run(&["recall", "session cookie"]).stderr.contains("3 sessions were matched by words alone"));
    assert_eq!(recalled(&world, &["session cookie"]), ["login"]);

    let _watching = Watching::start(&world, "");
    Transcript::new("garden").prompt("My tomato plants have yellow leaves").save(&world);

    let embedded = || world.database().query_row("SELECT count(*) FROM embeddings", [], |row| row.get::<_, i64>(0));
    wait_until("the watcher has embedded every session", || embedded() == Ok(4));
    assert_eq!(recalled(&world, &["sick vegetables in the greenhouse"]), ["garden"]);
    assert_eq!(world.run(&["recall", VAGUE_QUESTION]).stderr, "");
}
