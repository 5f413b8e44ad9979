//! The model, through a plain socket.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use longhouse_qualify::model::{Model, Outcome, Script};
use longhouse_qualify::{Permissions, Profile, profiles};
use serde_json::{Value, json};

fn model(patience: Duration) -> Model {
    Model::start(profiles::Omp.dialect(Permissions::Allowed), patience).unwrap()
}

const LONG: Duration = Duration::from_secs(60);

fn send(model: &Model, raw: &str) -> TcpStream {
    let mut stream = TcpStream::connect(model.address()).unwrap();
    stream.write_all(raw.as_bytes()).unwrap();
    stream
}

fn post(model: &Model, path: &str, body: &Value) -> TcpStream {
    let body = body.to_string();
    send(model, &format!("POST {path} HTTP/1.1\r\ncontent-length: {}\r\n\r\n{body}", body.len()))
}

/// A body that all three APIs read as one prompt.
fn turn(prompt: &str, stream: bool) -> Value {
    let messages = json!([{"role": "user", "content": prompt}]);
    json!({"stream": stream, "tools": [{"name": "bash"}], "messages": messages, "input": messages})
}

fn rest(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

#[test]
fn every_api_also_answers_without_a_stream() {
    let model = model(LONG);
    model.on("pears", Script::new().say("Looking.").call("count", json!({})));
    for (path, text, tool) in [
        ("/v1/messages?beta=true", "/content/0/text", "/content/1/name"),
        ("/v1/responses", "/output/0/content/0/text", "/output/1/name"),
        ("/v1/chat/completions", "/choices/0/message/content", "/choices/0/message/tool_calls/0/function/name"),
    ] {
        let response = rest(post(&model, path, &turn("pears", false)));
        let body: Value = serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap();
        assert_eq!((body.pointer(text), body.pointer(tool)), (Some(&json!("Looking.")), Some(&json!("count"))));
    }
    assert_eq!(model.times_heard("pears"), 3);
}

#[test]
fn a_clis_own_request_neither_plays_nor_counts() {
    let model = model(LONG);
    model.on("pears", Script::new().fail(500));
    let title = json!({"messages": [{"role": "user", "content": "Name this: pears"}]});
    assert!(rest(post(&model, "/v1/chat/completions", &title)).contains(profiles::TITLE));
    assert_eq!((model.requests().len(), model.times_heard("pears")), (1, 0));
}

#[test]
fn a_hold_keeps_one_response_open_and_no_other() {
    let model = model(LONG);
    let hold = model.hold();
    model.on("pears", Script::new().say("Before.").hold(&hold).say("After."));
    let held = post(&model, "/v1/messages", &turn("pears", true));
    hold.wait_until_reached().unwrap();

    assert!(rest(post(&model, "/v1/messages", &turn("plums", true))).contains(Script::DEFAULT_REPLY));
    assert_eq!(model.wait_for("pears").unwrap().outcome, Outcome::Open);
    hold.release();
    assert!(rest(held).contains("After."));
    assert_eq!(model.wait_for("pears").unwrap().outcome, Outcome::Complete);
}

#[test]
fn a_hang_up_is_noticed_during_a_hold() {
    let model = model(LONG);
    let hold = model.hold();
    model.on("pears", Script::new().hold(&hold));
    let held = post(&model, "/v1/responses", &turn("pears", true));
    hold.wait_until_reached().unwrap();
    drop(held);
    hold.wait_until_dropped().unwrap();
    assert_eq!(model.requests()[0].outcome, Outcome::Dropped);
}

#[test]
fn dropping_the_model_cuts_a_held_response() {
    let model = model(LONG);
    let hold = model.hold();
    model.on("pears", Script::new().say("Before.").hold(&hold).say("After."));
    let held = post(&model, "/v1/chat/completions", &turn("pears", true));
    hold.wait_until_reached().unwrap();
    drop(model);
    let sent = rest(held);
    assert!(sent.contains("Before.") && !sent.contains("After."), "{sent}");
}

#[test]
fn a_wait_that_fails_says_what_came_instead() {
    let model = model(Duration::from_millis(20));
    rest(post(&model, "/v1/messages", &turn("plums", true)));
    assert_eq!(
        model.wait_for("pears").unwrap_err().to_string(),
        r#"waited 20ms for the model to receive "pears"; the model's newest input was Some("plums")"#
    );
}

#[test]
fn a_chunked_body_is_read() {
    let model = model(LONG);
    let body = turn("pears", true).to_string();
    let chunks = format!("9\r\n{}\r\n{:x}\r\n{}\r\n0\r\n\r\n", &body[..9], body.len() - 9, &body[9..]);
    rest(send(&model, &format!("POST /v1/messages HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n{chunks}")));
    assert_eq!(model.times_heard("pears"), 1);
}

#[test]
fn bad_requests_and_other_hosts_are_refused() {
    let model = model(LONG);
    for (raw, status) in [
        ("POST /v1/messages HTTP/1.1\r\ncontent-length: 1\r\n\r\n{", 400),
        ("POST /v1/messages HTTP/1.1\r\ncontent-length: 99999999999\r\n\r\n", 400),
        ("GET /v1/models HTTP/1.1\r\n\r\n", 404),
        ("CONNECT one.invalid:443 HTTP/1.1\r\n\r\n", 403),
        ("GET http://two.invalid/v1/messages HTTP/1.1\r\n\r\n", 403),
    ] {
        assert!(rest(send(&model, raw)).starts_with(&format!("HTTP/1.1 {status} ")), "{raw}");
    }
    assert_eq!(model.refused_hosts(), ["one.invalid:443", "two.invalid"]);
    assert!(model.requests().is_empty());
}
