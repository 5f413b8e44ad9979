//! Token counts name their tier, and count once.

use longhouse_core::{Tier, Usage};
use serde_json::{Value, json};

use super::compose::*;

/// Two turns with the same prompt. Each sends 32 characters, and they get back 40 and 80.
fn conversation() -> [Value; 4] {
    let prompt = |request| {
        let mut prompt = user("again");
        prompt["providerOptions"] = json!({"cursor": {"requestId": request}});
        prompt
    };
    [prompt("r1"), reply(&"é".repeat(40)), prompt("r2"), reply(&"b".repeat(80))]
}

fn spent(home: &Home) -> (Usage, Tier) {
    let summary = home.session().summary;
    (summary.usage.unwrap(), summary.usage_tier.unwrap())
}

#[test]
fn a_store_and_its_transcript_are_estimated_once() {
    let (store, lines) = (Store::of(&conversation()), conversation().map(line));
    assert_eq!(spent(Home::new().transcript(TRANSCRIPT, &lines)), (Usage::new(16, 30, 0), Tier::Estimated));
    let home = Home::new();
    assert_eq!(spent(home.store(STORE, &store)), (Usage::new(16, 32, 0), Tier::Estimated));
    assert_eq!(spent(home.transcript(TRANSCRIPT, &lines)), (Usage::new(16, 32, 0), Tier::Estimated));
}

#[test]
fn counts_on_a_marker_replace_the_estimate_of_their_turn() {
    let [first, answer, second, last] = conversation().map(line);
    let flat = json!({"type": "turn_ended", "inputTokens": 100, "outputTokens": 2, "cacheReadTokens": 7});
    let nested =
        json!({"type": "turn_ended", "usage": {"input_tokens": 50, "output_tokens": 1, "cache_write_tokens": 3}});
    let home = Home::new();
    home.store(STORE, &Store::of(&conversation()));
    let mut lines = vec![first, answer, flat, second, last];
    assert_eq!(spent(home.transcript(TRANSCRIPT, &lines)), (Usage::new(100 + 8, 2 + 21, 7), Tier::Estimated));
    lines.push(nested);
    let counted = Usage::new(150, 3, 7).with_cache_writes(3, 0);
    assert_eq!(spent(home.transcript(TRANSCRIPT, &lines)), (counted, Tier::TurnEnded));
}

#[test]
fn a_prompt_that_got_no_answer_spent_nothing_known() {
    assert_eq!(Home::new().store(STORE, &Store::of(&[user("a")])).session().summary.usage, None);
}
