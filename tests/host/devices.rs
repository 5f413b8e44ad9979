//! Devices by name and last use, read-only tokens, and what a host's address is good for.

use serde_json::{Value, json};

use super::served::{SERVE, Served, token};
use crate::transcript::Transcript;
use crate::world::{World, list, text};

#[test]
fn a_browser_is_named_for_what_it_is_and_a_use_is_noted() {
    let world = World::new();
    let host = Served::start(&world);
    for user_agent in [
        "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 Version/18.1 Safari/604.1",
        "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 Chrome/131.0.0.0 Mobile Safari/537.36",
        "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/131.0.0.0 Safari/537.36 Edg/131.0.0.0",
        "<b>odd</b>",
    ] {
        let link = text(&world.json(&["token", "link"])["url"]);
        host.stranger().with("user-agent", user_agent).get(link.strip_prefix(&host.url).unwrap());
    }
    let owner = host.caller(&token(&world, "owner --name script"));
    let facts = |device: &Value| json!([device["name"], device["browser"], device["used_at"].is_string()]);
    assert_eq!(
        json!(list(owner.get("/api/devices").json()).iter().map(facts).collect::<Vec<_>>()),
        json!([
            ["Safari on iPhone", true, false],
            ["Chrome on Android", true, false],
            ["Edge on Windows", true, false],
            ["browser", true, false],
            ["script", false, true],
        ])
    );
    let own = format!("/api/devices/{}", text(&owner.get("/api/whoami").json()["token"]["id"]));
    for name in [" ", "two\nlines", &"a".repeat(101)] {
        assert_eq!(owner.send("PATCH", &own, &json!({ "name": name }).to_string()).verdict(), "400 invalid_request");
    }
    let own_machine = format!("/api/machines/{}", text(&owner.get("/api/machines").json()[0]["id"]));
    assert_eq!(owner.send("DELETE", &own_machine, "").verdict(), "400 invalid_request");
}

/// `access.rs` holds it to every route.
#[test]
fn a_reader_s_token_reads_through_the_command_line_and_changes_nothing() {
    let world = World::new();
    Transcript::new("leak").prompt("Fix the leak").save(&world);
    let (host, secret) = (Served::start(&world), token(&world, "reader"));
    let run = |args: &[&str]| {
        let output =
            world.command(&["--json", "--host", &host.url]).args(args).env("LONGHOUSE_TOKEN", &secret).output();
        serde_json::from_slice::<Value>(&output.unwrap().stdout).unwrap()
    };
    assert_eq!(run(&["search", "leak"])[0]["session"]["native_id"], "leak");
    assert_eq!(run(&["hide", "leak"])["error"]["code"], "wrong_token_kind");
    let send = json!({ "tool": "send", "arguments": { "session_id": "leak", "text": "Go on" } });
    assert!(host.caller(&secret).post("/api/tools", send).text.contains("only a session that Longhouse launched"));
}

#[test]
fn a_link_says_what_a_phone_would_lack() {
    let world = World::new();
    for (url, reach, lack) in [
        ("http://localhost:8080", "loopback", Some("A phone cannot reach this address.")),
        ("http://box.test", "plain", Some("Without TLS, a phone gets no notifications.")),
        ("https://box.test", "secure", None),
    ] {
        let host = Served::run(world.command(&SERVE).args(["--url", url]));
        assert_eq!(host.caller(&token(&world, "owner")).get("/api/whoami").json()["reach"], reach);
        let printed = world.run(&["token", "link"]).stdout;
        let hint = printed.lines().find(|line| line.contains("serve --url"));
        assert_eq!(hint.map(|line| line.split_once(" Put a TLS").unwrap().0), lack);
    }
}
