//! The store suite. Whatever a host keeps things in, it answers as the machine that shipped to it does.

use serde_json::{Value, json};

use super::hub::{Hub, answer, connect};
use crate::world::{World, files_under, fixtures, list, text};
use crate::{meaning, search};

/// Each case has an owner of its own, so all of them together also show that owners stay apart.
fn as_new_owner(hub: &Hub, name: &str, world: World) -> World {
    hub.administer(&["owner", "add", name]);
    answer(&connect(world.command(&[]), &hub.url, &hub.token(name, "machine"), &[]));
    world.through(&hub.url, hub.token(name, "owner"))
}

fn everything(world: &World, out: &str) -> Value {
    let sessions = world.sessions();
    let shown = sessions.iter().map(|session| {
        let (id, folder) = (text(&session["id"]), world.path(out).join(text(&session["id"])));
        world.run(&["export", &id, "--format", "raw", "--out", folder.as_str()]);
        world.json(&["show", "--branches", &id])
    });
    let shown: Value = shown.collect();
    let hash = |(path, bytes): (_, Vec<u8>)| format!("{path} {}", blake3::hash(&bytes));
    let raw: Vec<_> = files_under(&world.path(out)).into_iter().map(hash).collect();
    let (hits, usage) = (world.json(&["search", "--limit", "0", "t*"]), world.json(&["usage", "--by", "model"]));
    assert_eq!(list(world.json(&["verify"])["damage"].take()), [json!(null); 0]);
    json!({ "sessions": sessions, "shown": shown, "raw": raw, "hits": hits, "usage": usage })
}

pub(super) fn these_fixtures(hub: &Hub, cases: impl Iterator<Item = String>) {
    for (number, case) in cases.enumerate() {
        let world = World::new().with_fixture(&case);
        let here = everything(&world, "here");
        let there = everything(&as_new_owner(hub, &format!("fixture-{number}"), world), "there");
        for (name, expected) in here.as_object().unwrap() {
            assert_eq!(there[name], *expected, "{case}: {name}");
        }
    }
}

pub(super) fn every_search_case(hub: &Hub) {
    for (number, case) in search::CASES.iter().enumerate() {
        case(&as_new_owner(hub, &format!("search-{number}"), World::new()));
    }
}

/// It ends with every session forgotten.
pub(super) fn recall_by_meaning(hub: &Hub) {
    let guest = as_new_owner(hub, "asker", World::new());
    meaning::write_history(&guest);
    assert!(guest.attempt(&["embed"]).stderr.contains("this host has no model"));
    meaning::embed(&hub.world);

    guest.json(&["embed"]);
    assert_eq!(meaning::recalled(&guest, &[meaning::VAGUE_QUESTION]), ["login"]);
    let other = as_new_owner(hub, "other", World::new());
    assert_eq!(meaning::recalled(&other, &[meaning::VAGUE_QUESTION]), [""; 0]);

    assert_ne!(guest.json(&["embed"])["bytes"], 0);
    guest.run(&["forget", "login", "invoice", "build", "--yes"]);
    assert_eq!(guest.json(&["embed"])["bytes"], 0);
}

#[test]
#[ignore = "needs the embedding model"]
fn recall_by_meaning_on_sqlite() {
    recall_by_meaning(&Hub::on_sqlite());
}

#[test]
fn every_fixture_on_sqlite() {
    these_fixtures(&Hub::on_sqlite(), fixtures().into_iter());
}

#[test]
fn every_search_case_on_sqlite() {
    every_search_case(&Hub::on_sqlite());
}
