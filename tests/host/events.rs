//! Server-sent events.

use serde_json::json;

use super::served::{Served, token};
use crate::transcript::Transcript;
use crate::world::{World, text};

fn about(world: &World, id: &str) -> String {
    format!("session {}", json!({ "id": world.json(&["show", id])["session"]["id"] }))
}

#[test]
fn a_client_that_comes_back_hears_what_it_missed() {
    let world = World::new();
    let first = Transcript::new("first").prompt("Fix it").save(&world);
    let host = Served::start(&world);
    let owner = host.caller(&token(&world, "owner"));
    let mut events = owner.listen();
    first.reply("Fixed.").save(&world);
    let heard = events.next_change();
    assert_eq!(owner.get("/api/sessions/first/tail").json()["events"][1]["text"], "Fixed.");
    assert_eq!(heard, about(&world, "first"));

    let cursor = events.cursor.clone();
    drop(events);
    Transcript::new("second").prompt("And this").save(&world);
    let missed = about(&world, "second");
    assert_eq!(owner.with("last-event-id", &cursor).listen().next_change(), missed);
}

#[test]
fn the_cursor_of_an_earlier_process_gives_a_reset() {
    let world = World::new();
    let owner = token(&world, "owner");
    let cursor = {
        let host = Served::start(&world);
        let mut events = host.caller(&owner).listen();
        assert_eq!(events.next().unwrap(), "wall {}");
        events.cursor
    };
    let host = Served::start(&world);
    assert_eq!(host.caller(&owner).with("last-event-id", &cursor).listen().next().unwrap(), "reset {}");
}

#[test]
fn revoking_a_token_ends_its_stream_before_the_next_change() {
    let world = World::new();
    let (host, issued) = (Served::start(&world), world.json(&["token", "create", "--kind", "machine", "--read-all"]));
    let events = host.caller(&text(&issued["token"])).listen();
    world.run(&["token", "revoke", &text(&issued["id"])]);
    Transcript::new("later").prompt("Fix it").save(&world);
    assert_eq!(events.filter(|event| event.starts_with("session")).count(), 0);
}
