//! Which token opens which route.

use std::collections::BTreeMap;

use serde_json::json;

use super::routes::{Route, Subject, routes};
use super::served::{Served, token};
use crate::transcript::Transcript;
use crate::world::{World, files_under, list, text};

/// A host issues these only for a run that is live, so an owner's token is turned into one.
fn session_token(world: &World, kind: &str, session: &str) -> String {
    let issued = world.json(&["token", "create", "--kind", "owner"]);
    let store = rusqlite::Connection::open(world.data_folder().join("host.db")).unwrap();
    let sql = "UPDATE tokens SET kind = ?, session = ? WHERE id = ?";
    assert_eq!(store.execute(sql, [kind, session, &text(&issued["id"])]).unwrap(), 1);
    text(&issued["token"])
}

/// No route takes this field, so a caller who is let in is told that, and nothing is changed.
fn knock(route: &Route) -> &'static str {
    if route.method == "GET" { "knock=1" } else { r#"{"knock":1}"# }
}

fn expected(route: &Route, who: &str) -> &'static str {
    let allows = |word| route.access.contains(&word);
    let (is_guest, kind) = who.strip_prefix("guest ").map_or((false, who), |kind| (true, kind));
    let (is_confined, kind) = kind.strip_prefix("confined ").map_or((false, kind), |kind| (true, kind));
    match kind {
        _ if allows("open") => "400 invalid_request",
        "nobody" => "401 token_missing",
        "unknown" | "revoked" => "401 token_invalid",
        _ if !allows(kind) => "403 wrong_token_kind",
        _ if is_guest && allows("local") => "403 not_host_owner",
        _ if is_confined && allows("local") => "403 other_machine",
        "publisher" => "400 bundle_invalid",
        _ if route.path.ends_with("/shipments") => "403 not_enrolled",
        _ => "400 invalid_request",
    }
}

#[test]
fn the_table_and_the_openapi_document_name_the_same_routes_and_kinds() {
    let world = World::new();
    let document = Served::start(&world).caller(&token(&world, "owner")).get("/api/openapi.json").json();
    let mut documented = BTreeMap::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let kinds = list(operation["security"].clone()).iter().map(|way| text(&way["token"][0])).collect();
            documented.insert(format!("{} {path}", method.to_uppercase()), kinds);
        }
    }
    for route in routes() {
        let kinds = route.access.iter().filter(|word| !matches!(**word, "open" | "local")).map(ToString::to_string);
        assert_eq!(documented.remove(&route.name()), Some(kinds.collect::<Vec<_>>()), "{route:?}");
    }
    assert!(documented.is_empty(), "tests/host/routes.rs needs a row for each of {documented:?}");
}

#[test]
fn every_route_admits_the_kinds_in_the_table_and_no_other() {
    let world = World::new();
    Transcript::new("leak").prompt("Fix it").save(&world);
    let id = text(&world.sessions()[0]["id"]);
    world.run(&["owner", "add", "guest"]);
    let guest = |kind| text(&world.json(&["token", "create", "--owner", "guest", "--kind", kind])["token"]);
    let revoked = world.json(&["token", "create", "--kind", "owner"]);
    let tokens = [
        ("unknown", format!("lh_{}", "0".repeat(64))),
        ("revoked", text(&revoked["token"])),
        ("owner", token(&world, "owner")),
        ("machine", token(&world, "machine --read-all")),
        ("confined machine", token(&world, "machine")),
        ("reader", token(&world, "reader")),
        ("guest reader", guest("reader")),
        ("publisher", token(&world, "publisher")),
        ("hook", session_token(&world, "hook", &id)),
        ("coordination", session_token(&world, "coordination", &id)),
        ("guest owner", guest("owner")),
        ("guest machine", guest("machine")),
    ];
    let host = Served::start(&world);
    host.caller(&tokens[1].1).get("/api/sessions").json();
    world.run(&["token", "revoke", &text(&revoked["id"])]);

    let callers = tokens.iter().map(|(who, token)| (*who, host.caller(token))).chain([("nobody", host.stranger())]);
    for (who, caller) in callers {
        for route in routes() {
            let answer = route.call(&caller, Subject { session: &id, machine: "none", token: "none" }, knock(&route));
            assert_eq!(answer.verdict(), expected(&route, who), "{who} at {}: {}", route.name(), answer.text);
        }
    }
}

#[test]
fn a_hook_token_asks_in_its_own_session_and_cannot_answer() {
    let world = World::new();
    let [own, other] = ["own", "other"].map(|name| {
        Transcript::new(name).prompt("Fix it").save(&world);
        text(&world.json(&["show", name])["session"]["id"])
    });
    let host = Served::start(&world);
    let (hook, owner) = (host.caller(&session_token(&world, "hook", &own)), host.caller(&token(&world, "owner")));
    let (question, answer) = (json!({ "prompt": "Which colour?" }), json!({ "answers": ["Teal"] }));

    assert_eq!(hook.post(&format!("/api/sessions/{other}/questions"), &question).verdict(), "403 other_session");
    assert_eq!(hook.get(&format!("/api/sessions/{other}/questions")).verdict(), "403 other_session");
    hook.post(&format!("/api/sessions/{own}/questions"), &question).json();
    assert_eq!(hook.post(&format!("/api/sessions/{own}/answer"), &answer).verdict(), "403 wrong_token_kind");
    owner.post(&format!("/api/sessions/{own}/answer"), &answer).json();
    assert_eq!(hook.get(&format!("/api/sessions/{own}/questions")).json()[0]["answer"], "Teal");
}

#[test]
fn no_secret_is_kept_or_listed() {
    let world = World::new();
    let (host, first) = (Served::start(&world), token(&world, "owner"));
    let second = text(&host.caller(&first).post("/api/tokens", json!({ "kind": "machine" })).json()["token"]);
    let listed = host.caller(&first).get("/api/tokens");
    assert_eq!(list(listed.json()).len(), 2);

    let files = files_under(&world.data_folder());
    let kept: String = files.values().map(|bytes| String::from_utf8_lossy(bytes)).collect();
    assert!(kept.contains(&text(&listed.json()[1]["id"])));
    for secret in [&first[3..], &second[3..], host.link.split_once("code=").unwrap().1] {
        assert!(!kept.contains(secret) && !listed.text.contains(secret));
    }
}
