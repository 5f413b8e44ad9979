//! A Console turn that was stopped is marked in its transcript.

use serde_json::json;

use super::recorded::Recorded;
use crate::world::{World, list, text};

#[test]
fn a_stop_is_marked_once_before_the_next_prompt_unless_the_provider_has_marked_it() {
    let world = World::new();
    let session = Recorded::new(&world);
    let stop = |at: &str, mode: &str| {
        session.note_at(at, json!({ "type": "ready", "mode": mode }));
        session.note_at(at, json!({ "type": "turn_ended", "outcome": "interrupted" }));
    };
    let transcript = session.transcript.clone().on("2026-03-02").prompt("Second");
    let transcript = transcript.on("2026-03-03").prompt("Third").prompt("[Request interrupted by user]");
    transcript.on("2026-03-04").prompt("Fourth").save(&world);
    stop("2026-03-01T12:00:00Z", "helm");
    for day in 2..=4 {
        stop(&format!("2026-03-0{day}T12:00:00Z"), "console");
    }

    let events = list(world.json(&["show", &session.id])["events"].take());

    let (stopped, own) = ("The turn was stopped.", "[Request interrupted by user]");
    let texts: Vec<_> = events.iter().map(|event| text(&event["text"])).collect();
    assert_eq!(texts, ["Fix the pool leak", "Second", stopped, "Third", own, "Fourth", stopped]);
    assert_ne!(events[2]["locator"], events[6]["locator"]);
}
