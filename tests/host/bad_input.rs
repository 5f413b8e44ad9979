//! Requests that are malformed, too large or too many, and transcripts that hold markup.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use serde_json::json;

use super::served::{Served, token};
use crate::transcript::Transcript;
use crate::world::{World, list};

const BODY_BYTES: usize = 2 << 20;

/// The status with which the host answers exactly these bytes, though the connection stays open.
fn status_of(host: &Served, request: &str) -> String {
    let mut stream = TcpStream::connect(host.address()).unwrap();
    // It may stop reading what it has refused.
    let _ = stream.write_all(request.as_bytes());
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line).unwrap();
    line.split(' ').nth(1).unwrap().into()
}

#[test]
fn a_malformed_request_is_told_what_is_wrong() {
    let world = World::new();
    for id in ["leak-1", "leak-2"] {
        Transcript::new(id).prompt("Fix it").save(&world);
    }
    let host = Served::start(&world);
    let (owner, before) = (host.caller(&token(&world, "owner")), world.sessions());
    let (deep, long_title) = ("[".repeat(100_000), json!({ "title": "a".repeat(501) }).to_string());
    for (request, body, verdict, cause) in [
        ("GET /api/sessions?limit=-1", "", "400 invalid_request", "`limit` must be a whole number"),
        ("GET /api/sessions?limit=1&limit=2", "", "400 invalid_request", "given once"),
        ("GET /api/sessions?limt=1", "", "400 invalid_request", "limit"),
        ("GET /api/sessions?since=soon", "", "400 invalid_request", "not a time"),
        ("GET /api/sessions?provider=acme", "", "400 invalid_request", "give one of"),
        ("GET /api/usage?by=colour", "", "400 invalid_request", "week"),
        ("GET /api/usage?zone=Moon/Base", "", "400 invalid_request", "Moon/Base"),
        ("GET /api/sessions/%ff", "", "400 invalid_request", "UTF-8"),
        ("GET /api/sessions/%00", "", "404 no_session", "no session"),
        ("GET /api/sessions/leak", "", "400 ambiguous_id", "leak-2"),
        ("GET /api/sessions/leak-1/events?limit=1001", "", "400 invalid_request", "1000"),
        ("GET /api/sessions/leak-1/wait?until=idle&timeout_ms=30001", "", "400 invalid_request", "30000"),
        ("GET /api/nothing", "", "404 not_found", "openapi.json"),
        ("PUT /api/sessions", "{}", "405 method_not_allowed", "method"),
        ("PATCH /api/sessions/leak-1", r#"{"title":"#, "400 malformed_json", "EOF"),
        ("PATCH /api/sessions/leak-1", &format!(r#"{{"title":{deep}"#), "400 malformed_json", "recursion"),
        ("PATCH /api/sessions/leak-1", r#"{"hidden":"yes"}"#, "400 invalid_request", "boolean"),
        ("PATCH /api/sessions/leak-1", &long_title, "400 invalid_request", "500"),
        ("POST /api/sessions/leak-1/send", "{}", "400 invalid_request", "`text`"),
        ("POST /api/sessions/leak-1/answer", r#"{"allow":true,"answers":[]}"#, "400 invalid_request", "either"),
        ("POST /api/repairs/clocks?dry_run=true", "{}", "400 invalid_request", "no query"),
        ("POST /api/forget", r#"{"sessions":["leak-1"]}"#, "400 invalid_request", "`yes`"),
        ("POST /api/launch", r#"{"provider":"claude","folder":"shop"}"#, "400 invalid_request", "absolute"),
        ("POST /api/tools", r#"{"tool":"tail","mask":["("]}"#, "400 invalid_request", "regular expression"),
    ] {
        let (method, target) = request.split_once(' ').unwrap();
        let answer = owner.send(method, target, body);
        assert!(answer.verdict() == verdict && answer.text.contains(cause), "{request}: {answer:?}");
    }
    assert_eq!(status_of(&host, "not HTTP at all\r\n\r\n"), "400");
    assert_eq!(owner.get("/api/sessions?limit=4294967295&offset=4294967295").json(), json!([]));
    assert_eq!(world.sessions(), before);
}

#[test]
fn what_is_too_large_is_refused_without_waiting_for_the_rest() {
    let world = World::new();
    let (host, secret) = (Served::start(&world), token(&world, "owner"));
    let owner = host.caller(&secret);
    let post = |rest: &str| status_of(&host, &format!("POST /api/verify HTTP/1.1\r\nhost: localhost\r\n{rest}"));
    let bearer = format!("authorization: Bearer {secret}\r\n");

    assert_eq!(owner.post("/api/verify", " ".repeat(BODY_BYTES - 2) + "{}").verdict(), "200");
    assert_eq!(owner.post("/api/verify", " ".repeat(4 * BODY_BYTES)).verdict(), "413 body_too_large");
    assert_eq!(post(&format!("{bearer}content-length: {}\r\n\r\n", BODY_BYTES + 1)), "413");
    let endless = format!("transfer-encoding: chunked\r\n\r\nffffff\r\n{}", " ".repeat(BODY_BYTES + 1));
    assert_eq!(post(&format!("{bearer}{endless}")), "413");
    assert_eq!(post("content-length: 1000\r\n\r\n"), "401");
    assert_eq!(post(&format!("padding: {}", "a".repeat(64 << 10))), "431");
    assert_eq!(owner.get(&format!("/api/search?q={}", "a".repeat(32 << 10))).verdict(), "414 uri_too_long");
}

#[test]
fn too_many_from_one_caller_hold_up_no_other() {
    let world = World::new();
    let host = Served::start(&world);
    let [busy, calm] = [(); 2].map(|()| host.caller(&token(&world, "owner")));

    let changes = (0..20_000).position(|_| busy.post("/api/tokens", "{}").verdict() == "429 too_many_requests");
    assert!(changes.unwrap() >= 120);
    let guesses = (0..20_000).map(|_| host.caller("wrong").get("/api/sessions")).find(|answer| answer.status != 401);
    assert_eq!(guesses.map(|answer| (answer.status, answer.header("retry-after").into())), Some((429, "1".to_owned())));
    let _streams: Vec<_> = (0..32).map(|_| busy.listen()).collect();
    assert_eq!(busy.get("/api/events").verdict(), "429 too_many_requests");

    assert_eq!([calm.get("/api/events").status, calm.post("/api/verify", "").status], [200, 200]);
}

#[test]
fn markup_in_a_transcript_stays_text() {
    const MARKUP: &str = "<script>alert(1)</script><img src=x onerror=alert(1)> [go](javascript:alert(1))";
    let world = World::new();
    let diff = format!("--- a/{MARKUP}\n+++ b/x\n@@ -1 +1 @@\n-{MARKUP}\n+{MARKUP}\n");
    let transcript = Transcript::new("markup").prompt(MARKUP).tool(MARKUP, &diff).file_tool("Edit", MARKUP);
    transcript.reply(&format!("```html\n{MARKUP}\n```\n\n| a |\n| - |\n| {MARKUP} |")).save(&world);
    let host = Served::start(&world);
    let owner = host.caller(&token(&world, "owner"));

    let events = list(owner.get("/api/sessions/markup/events").json()["events"].take());
    let export = owner.get("/api/sessions/markup/export?format=html");
    let fragments: Vec<_> = events.iter().filter_map(|event| event["html"].as_str()).chain([&*export.text]).collect();
    assert_eq!(fragments.len(), 4);
    for html in fragments {
        assert!(html.contains("&lt;") || html.contains("&#60;"), "{html}");
        assert!(!["<script", "<img", "href=\"javascript"].iter().any(|live| html.contains(live)), "{html}");
    }
    assert_eq!(events[0]["text"], MARKUP);
    assert!(export.header("content-disposition").starts_with("attachment; filename=\"longhouse-"));
}
