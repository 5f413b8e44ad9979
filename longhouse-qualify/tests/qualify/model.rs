//! The model, through a plain socket.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use longhouse_qualify::model::{Dialect, Intent, Model, Request, RequestOutcome, Script, Standalone, ToolCall};
use longhouse_qualify::support::TITLE;
use serde_json::{Value, json};

/// A CLI that has a shell, and asks for a title with a request that offers no tools.
struct Plain;

impl Dialect for Plain {
    fn call(&self, intent: Intent, _: &Request) -> ToolCall {
        match intent {
            Intent::Shell { command } => ToolCall::new("bash", json!({"command": command})),
            Intent::Call(call) => call,
            _ => unreachable!("these tests script no other call"),
        }
    }

    fn own_answer(&self, request: &Request) -> Option<String> {
        request.tools.is_empty().then(|| TITLE.to_owned())
    }
}

fn model(timeout: Duration) -> Model {
    Model::start(Box::new(Plain), timeout).unwrap()
}

const LONG: Duration = Duration::from_secs(60);

fn send(address: SocketAddr, raw: &str) -> TcpStream {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.write_all(raw.as_bytes()).unwrap();
    stream
}

fn post(address: SocketAddr, path: &str, body: &Value) -> TcpStream {
    let body = body.to_string();
    send(address, &format!("POST {path} HTTP/1.1\r\ncontent-length: {}\r\n\r\n{body}", body.len()))
}

/// A body that Anthropic's and OpenAI's APIs read as one prompt.
fn turn(prompt: &str, stream: bool) -> Value {
    let messages = json!([{"role": "user", "content": prompt}]);
    json!({"stream": stream, "tools": [{"name": "bash"}], "messages": messages, "input": messages})
}

fn read_all(mut stream: TcpStream) -> String {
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
        let response = read_all(post(model.address(), path, &turn("pears", false)));
        let body: Value = serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap();
        assert_eq!((body.pointer(text), body.pointer(tool)), (Some(&json!("Looking.")), Some(&json!("count"))));
    }
    assert_eq!(model.times_heard("pears"), 3);
}

#[test]
fn geminis_api_has_its_model_and_stream_in_the_path() {
    let usage = json!({"first": {"input": 100, "cache_read": 30, "output": 9, "reasoning": 2}, "increment": {}});
    let steps = json!([{"think": "Hm."}, {"calls": [{"name": "count", "input": {"of": "pears"}}]}, {"say": "Three."}]);
    let own_requests = json!([{"kind": "other", "offers_tools": false, "answer": ""}]);
    let settings = json!({"usage": usage, "own_requests": own_requests});
    let lab = Lab::start(&settings, &json!({"pears": steps, "plums": [{"fail": 429}]}));
    let body =
        |contents: Value| json!({"tools": [{"functionDeclarations": [{"name": "count"}]}], "contents": contents});
    let prompt = |text: &str| json!({"role": "user", "parts": [{"text": text}]});

    let first = lab.ask("/v1beta/models/flash:generateContent", &body(json!([prompt("pears")])));
    let content = &first["candidates"][0]["content"];
    assert_eq!(first["modelVersion"], "flash");
    assert_eq!(content["parts"][0], json!({"text": "Hm.", "thought": true}));
    assert_eq!(content["parts"][1]["functionCall"]["args"], json!({"of": "pears"}));
    let counts = json!({
        "promptTokenCount": 130, "cachedContentTokenCount": 30, "candidatesTokenCount": 7, "thoughtsTokenCount": 2,
        "totalTokenCount": 139,
    });
    assert_eq!(first["usageMetadata"], counts);

    let result = json!({"role": "user", "parts": [{"functionResponse": {"response": {"output": "a b c"}}}]});
    let path = "/v1beta/models/flash:streamGenerateContent?alt=sse";
    let stream = read_all(post(lab.model.address(), path, &body(json!([prompt("pears"), content, result]))));
    let data = stream.lines().filter_map(|line| line.strip_prefix("data: "));
    let chunks: Vec<Value> = data.map(|chunk| serde_json::from_str(chunk).unwrap()).collect();
    assert_eq!(chunks[0]["candidates"][0]["content"]["parts"], json!([{"text": "Three."}]));
    assert_eq!(chunks[1]["candidates"][0]["finishReason"], "STOP");
    assert_eq!(lab.logged("request")[1]["input"], json!(["a b c"]));

    assert_eq!(lab.ask(path, &body(json!([prompt("plums")])))["error"]["code"], 429);
    assert!(lab.ask("/v1beta/models/flash:countTokens", &body(json!([])))["totalTokens"].is_u64());
}

#[test]
fn every_chat_chunk_says_what_it_is_and_when_it_was_made() {
    let model = model(LONG);
    let stream = read_all(post(model.address(), "/v1/chat/completions", &turn("pears", true)));
    let data = stream.lines().filter_map(|line| line.strip_prefix("data: "));
    let chunks: Vec<Value> = data.filter_map(|chunk| serde_json::from_str(chunk).ok()).collect();
    assert_eq!(chunks.len(), 3);
    assert!(chunks.iter().all(|chunk| chunk["object"] == "chat.completion.chunk" && chunk["created"].is_u64()));
}

#[test]
fn a_reminder_starts_a_script_unless_it_quotes_an_earlier_prompt() {
    let lab = Lab::start(&json!({}), &json!({"pears": [{"say": "Three."}], "plums": [{"say": "None."}]}));
    let reminder = |text: &str| format!("<system-reminder>{text}</system-reminder>");
    for (inputs, answer) in [
        (["plums".to_owned(), reminder("It is Monday.")], "None."),
        (["plums".to_owned(), reminder("You were asked for pears.")], "None."),
        (["Hello.".to_owned(), reminder("A new message came: plums")], "None."),
        (["plums".to_owned(), reminder("It is Monday.") + "pears"], "Three."),
    ] {
        let mut messages = vec![json!({"role": "user", "content": "pears"}), json!({"role": "assistant"})];
        messages.extend(inputs.iter().map(|text| json!({"role": "user", "content": text})));
        let reply = lab.ask("/v1/chat/completions", &json!({"messages": messages}));
        assert_eq!(reply["choices"][0]["message"]["content"], answer, "{inputs:?}");
    }
}

#[test]
fn a_clis_own_request_neither_plays_nor_counts() {
    let model = model(LONG);
    model.on("pears", Script::new().fail(500));
    let title = json!({"messages": [{"role": "user", "content": "Name this: pears"}]});
    assert!(read_all(post(model.address(), "/v1/chat/completions", &title)).contains(TITLE));
    assert_eq!((model.requests().len(), model.times_heard("pears")), (1, 0));
}

#[test]
fn a_hold_keeps_one_response_open_and_no_other() {
    let model = model(LONG);
    let hold = model.hold();
    model.on("pears", Script::new().say("Before.").hold(&hold).say("After."));
    let held = post(model.address(), "/v1/messages", &turn("pears", true));
    hold.wait_until_reached().unwrap();

    assert!(read_all(post(model.address(), "/v1/messages", &turn("plums", true))).contains(Script::DEFAULT_REPLY));
    assert_eq!(model.wait_for("pears").unwrap().outcome, RequestOutcome::Open);
    hold.release();
    assert!(read_all(held).contains("After."));
    assert_eq!(model.wait_for("pears").unwrap().outcome, RequestOutcome::Complete);
}

#[test]
fn a_hang_up_is_noticed_during_a_hold() {
    let model = model(LONG);
    let hold = model.hold();
    model.on("pears", Script::new().hold(&hold));
    let held = post(model.address(), "/v1/responses", &turn("pears", true));
    hold.wait_until_reached().unwrap();
    drop(held);
    hold.wait_until_dropped().unwrap();
    assert_eq!(model.requests()[0].outcome, RequestOutcome::Dropped);
}

#[test]
fn dropping_the_model_cuts_a_held_response() {
    let model = model(LONG);
    let hold = model.hold();
    model.on("pears", Script::new().say("Before.").hold(&hold).say("After."));
    let held = post(model.address(), "/v1/chat/completions", &turn("pears", true));
    hold.wait_until_reached().unwrap();
    drop(model);
    let sent = read_all(held);
    assert!(sent.contains("Before.") && !sent.contains("After."), "{sent}");
}

#[test]
fn a_wait_that_fails_says_what_came_instead() {
    let model = model(Duration::from_millis(20));
    read_all(post(model.address(), "/v1/messages", &turn("plums", true)));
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
    read_all(send(
        model.address(),
        &format!("POST /v1/messages HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n{chunks}"),
    ));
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
        assert!(read_all(send(model.address(), raw)).starts_with(&format!("HTTP/1.1 {status} ")), "{raw}");
    }
    assert_eq!(model.refused_hosts(), ["one.invalid:443", "two.invalid"]);
    assert!(model.requests().is_empty());
}

/// A standalone model and its files.
struct Lab {
    model: Standalone,
    folder: Utf8PathBuf,
    _temporary: tempfile::TempDir,
}

impl Lab {
    fn start(settings: &Value, scripts: &Value) -> Self {
        let temporary = tempfile::tempdir().unwrap();
        let folder = Utf8PathBuf::try_from(temporary.path().to_owned()).unwrap();
        fs::write(folder.join("settings"), settings.to_string()).unwrap();
        let model = Standalone::start(0, &folder.join("settings"), &folder.join("scripts"), &folder.join("log"));
        let lab = Self { model: model.unwrap(), folder, _temporary: temporary };
        lab.write_scripts(scripts);
        lab
    }

    fn write_scripts(&self, scripts: &Value) {
        fs::write(self.folder.join("scripts"), scripts.to_string()).unwrap();
    }

    fn ask(&self, path: &str, body: &Value) -> Value {
        let response = read_all(post(self.model.address(), path, body));
        serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
    }

    fn logged(&self, event: &str) -> Vec<Value> {
        let log = fs::read_to_string(self.folder.join("log")).unwrap();
        let finished_lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let entries = finished_lines.map(|line| serde_json::from_str::<Value>(line).unwrap());
        entries.filter(|entry| entry["event"] == event).collect()
    }
}

#[test]
fn a_script_file_gives_reasoning_parallel_calls_and_usage_in_every_api() {
    let usage = json!({
        "first": {"input": 100, "cache_read": 30, "cache_write_1h": 4, "output": 9, "reasoning": 2},
        "increment": {"input": 10, "reasoning": 1},
    });
    let calls = json!([{"name": "count", "input": {}}, {"name": "weigh", "input": {}, "item_fields": {"mark": 1}}]);
    let lab = Lab::start(&json!({"usage": usage}), &json!({"pears": [{"think": "Hm."}, {"calls": calls}]}));

    let message = lab.ask("/v1/messages", &turn("pears", false));
    assert_eq!(message["content"][0]["thinking"], "Hm.");
    assert_eq!(message["content"][2]["name"], "weigh");
    assert_eq!(message["usage"]["input_tokens"], 100);
    assert_eq!(message["usage"]["cache_creation"]["ephemeral_1h_input_tokens"], 4);

    let response = lab.ask("/v1/responses", &turn("pears", false));
    assert_eq!(response["output"][0]["summary"][0]["text"], "Hm.");
    assert_eq!(response["output"][2]["mark"], 1);
    assert_eq!(response["usage"]["input_tokens"], 110 + 30 + 4);
    assert_eq!(response["usage"]["output_tokens_details"]["reasoning_tokens"], 3);

    let chat = lab.ask("/v1/chat/completions", &turn("pears", false));
    assert_eq!(chat["choices"][0]["message"]["reasoning_content"], "Hm.");
    assert_eq!(chat["choices"][0]["message"]["tool_calls"][1]["index"], 1);
    assert_eq!(chat["usage"]["prompt_tokens_details"]["cached_tokens"], 30);

    lab.write_scripts(&json!({"pears": [{"input_tokens": 5000}]}));
    let chat = lab.ask("/v1/chat/completions", &turn("pears", false));
    assert_eq!(chat["choices"][0]["message"]["content"], Script::DEFAULT_REPLY);
    assert_eq!(chat["usage"]["prompt_tokens"], 5000);
    assert_eq!(chat["usage"]["completion_tokens_details"]["reasoning_tokens"], 0);

    let inputs: Vec<_> = lab.logged("response").iter().map(|entry| entry["usage"]["input"].clone()).collect();
    assert_eq!(inputs, [100, 110, 120, 4966]);
}

#[test]
fn settings_recognise_a_clis_own_requests_and_a_script_can_answer_them() {
    let own_requests = json!([
        {"kind": "title", "offers_tools": false, "input_contains": "Name this", "answer": "A title"},
        {"kind": "summary", "body_contains": {"/format": "summary"}, "answer": "A summary"},
    ]);
    let scripts = json!({"pears": [{"say": "Three."}], "@summary": [{"say": "Scripted."}]});
    let lab = Lab::start(&json!({"own_requests": own_requests}), &scripts);
    let messages = json!([{"role": "user", "content": "Name this: pears"}]);
    for (body, answer) in [
        (json!({"messages": messages}), "A title"),
        (json!({"messages": messages, "tools": [{"name": "bash"}]}), "Three."),
        (json!({"messages": [], "format": {"name": "summary"}}), "Scripted."),
    ] {
        assert_eq!(lab.ask("/v1/messages", &body)["content"][0]["text"], answer);
    }
    let logged: Value = lab.logged("request").iter().map(|entry| json!([entry["kind"], entry["marker"]])).collect();
    assert_eq!(logged, json!([["title", null], ["turn", "pears"], ["summary", null]]));
}

#[test]
fn a_call_can_use_a_field_of_the_newest_tool_result() {
    let wait = json!({"name": "wait", "input": {"targets": ["$result.agent_id"]}});
    let lab =
        Lab::start(&json!({}), &json!({"pears": [{"calls": [{"name": "spawn", "input": {}}]}, {"calls": [wait]}]}));
    let after = |result: &str| {
        let messages =
            json!([{"role": "user", "content": "pears"}, {"role": "assistant"}, {"role": "tool", "content": result}]);
        lab.ask("/v1/messages", &json!({"messages": messages}))
    };
    assert_eq!(after(r#"{"agent_id": "a7"}"#)["content"][0]["input"], json!({"targets": ["a7"]}));
    assert_eq!(after("no such agent")["error"]["message"], r#"the newest tool result has no field "agent_id""#);
}

#[test]
fn the_log_has_only_the_blocks_that_were_sent_before_a_hang_up() {
    let steps = json!([{"say": "Before."}, {"pace": 600}, {"say": "First second."}]);
    let lab = Lab::start(&json!({}), &json!({"pears": steps}));
    let stream = post(lab.model.address(), "/v1/chat/completions", &turn("pears", true));
    let word = BufReader::new(stream).lines().map(Result::unwrap).find(|line| line.contains("First")).unwrap();
    assert!(!word.contains("second"), "{word}");

    let deadline = Instant::now() + LONG;
    while lab.logged("response").is_empty() {
        assert!(Instant::now() < deadline, "the hang-up was not logged");
        std::thread::sleep(Duration::from_millis(10));
    }
    let response = &lab.logged("response")[0];
    assert_eq!(response["outcome"], "dropped");
    assert_eq!(response["blocks"], json!([{"text": "Before."}]));
}

#[test]
fn two_standalone_models_give_different_ids() {
    let first_id = || Lab::start(&json!({}), &json!({})).ask("/v1/messages", &turn("pears", false))["id"].take();
    assert_ne!(first_id(), first_id());
}

#[test]
fn a_bad_script_is_refused_with_the_files_name() {
    let lab = Lab::start(&json!({}), &json!({}));
    for (step, reason) in
        [(json!({"shout": "Hi."}), "shout"), (json!({"hold": 0}), "hold"), (json!({"stall": -1}), "negative")]
    {
        lab.write_scripts(&json!({"pears": [step]}));
        let refusal = lab.ask("/v1/messages", &turn("pears", false));
        let message = refusal["error"]["message"].as_str().unwrap();
        assert!(message.starts_with(lab.folder.join("scripts").as_str()) && message.contains(reason), "{message}");
    }
}

#[test]
fn a_calls_input_is_streamed_as_it_is_written() {
    let lab = Lab::start(&json!({}), &json!({}));
    let scripts = r#"{"pears": [{"calls": [{"name": "edit", "input": {"old": 1, "new": 2}}]}]}"#;
    fs::write(lab.folder.join("scripts"), scripts).unwrap();
    for path in ["/v1/messages", "/v1/responses", "/v1/chat/completions"] {
        let events = read_all(post(lab.model.address(), path, &turn("pears", true)));
        assert!(events.contains(r#"{\"old\": 1, \"new\": 2}"#), "{path}: {events}");
    }
}
