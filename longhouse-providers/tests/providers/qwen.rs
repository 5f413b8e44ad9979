use longhouse_core::{Environment, Relation, Transcript, Usage};
use longhouse_providers::qwen::provider;
use serde_json::{Value, json};

use crate::fixtures::own_root;
use crate::scratch::{assert_typed_tools, lines, read_conforming, recorded, shown};

/// A session in which each of these records follows the one before.
fn read(records: &[Value]) -> Transcript {
    let mut records = records.to_vec();
    for (number, record) in records.iter_mut().enumerate() {
        record["uuid"] = json!(number.to_string());
        record["parentUuid"] = json!(number.checked_sub(1).map(|parent| parent.to_string()));
    }
    read_conforming(provider, &[(".qwen/projects/-shop/chats/archive/s.jsonl", lines(&records))]).remove(0)
}

fn user(text: &str) -> Value {
    json!({"type": "user", "message": {"parts": [{"text": text}]}})
}

fn system(subtype: &str, payload: &Value) -> Value {
    json!({"type": "system", "subtype": subtype, "systemPayload": payload})
}

fn reply(input: u64, total: u64) -> Value {
    let usage = json!({"promptTokenCount": input, "candidatesTokenCount": 10, "thoughtsTokenCount": 4, "totalTokenCount": total});
    json!({"type": "assistant", "model": "m", "usageMetadata": usage, "message": {"parts": [{"text": "Done."}]}})
}

fn telemetry(input: u64, prompt_id: &str) -> Value {
    let event = json!({
        "event.name": "qwen-code.api_response", "model": "m", "prompt_id": prompt_id, "input_token_count": input,
        "output_token_count": 10, "thoughts_token_count": 4, "total_token_count": input + 10,
    });
    system("ui_telemetry", &json!({"uiEvent": event}))
}

#[test]
fn recorded_calls_have_their_commands_codes_and_edits() {
    assert_typed_tools(&recorded("qwen/tools", provider));
}

#[test]
fn a_subagents_requests_have_their_model() {
    let sessions = recorded("qwen/tools", provider);
    let helper = sessions.iter().find(|session| session.summary.relation == Some(Relation::Subagent)).unwrap();
    let models: Vec<_> = helper.responses.iter().map(|response| response.model.as_deref()).collect();
    assert_eq!(models, [Some("scripted"); 2]);
}

#[test]
fn a_request_counts_once_in_either_order_and_with_either_record_missing() {
    let turn = "s########0";
    let session = read(&[
        telemetry(100, turn),
        telemetry(1000, "s#memory-extractor#0"),
        reply(100, 110),
        reply(100, 110),
        telemetry(100, turn),
        reply(300, 310),
    ]);
    assert_eq!(session.summary.usage, Some(Usage::new(1500, 40, 0)));
}

#[test]
fn reasoning_is_added_to_the_output_only_where_the_total_has_it_apart() {
    assert_eq!(read(&[reply(100, 114)]).summary.usage, Some(Usage::new(100, 14, 0)));
}

#[test]
fn what_the_cli_says_in_the_persons_name_is_no_prompt() {
    let of_subtype = |subtype: &str, text: &str| {
        let mut record = user(text);
        record["subtype"] = json!(subtype);
        record
    };
    let mut steer = of_subtype("mid_turn_user_message", "[User message received during tool execution]: Faster.");
    steer["systemPayload"] = json!({"displayText": "Faster."});
    let session = read(&[
        user("/etc/hosts is wrong"),
        steer,
        of_subtype("notification", "A job ended."),
        system("slash_command", &json!({"phase": "invocation", "rawCommand": "/review", "sentToModel": true})),
        user("Review the diff."),
        system("hologram", &json!({})),
    ]);
    let expected = [
        "Prompt: /etc/hosts is wrong",
        "Prompt: Faster.",
        "Context: A job ended.",
        "Command: /review",
        "Context: Review the diff.",
        r#"Gap: unknown system record type "hologram""#,
    ];
    assert_eq!(shown(&session), expected);
}

#[test]
fn a_loose_file_is_not_taken_for_claude_codes() {
    let environment = Environment::new(own_root().join("qwen/tools/home"));
    let sources = provider(&environment).source().unwrap().discover().sources;
    let transcripts = sources.iter().filter(|source| source.path.extension() == Some("jsonl"));
    let parsed =
        transcripts.flat_map(|source| longhouse_providers::registry(&environment).parse(&source.path).unwrap());
    let providers: Vec<_> = parsed.map(|session| session.summary.provider.to_string()).collect();
    assert_eq!(providers, ["qwen"; 3]);
}

#[test]
fn the_runtime_folder_outranks_the_home_variable() {
    let moved = Environment::new(own_root().join("qwen/acp")).with("QWEN_HOME", "/nonexistent");
    let found = |environment: &Environment| provider(environment).source().unwrap().discover().sources.len();
    assert_eq!((found(&moved), found(&moved.clone().with("QWEN_RUNTIME_DIR", "~/home/.qwen"))), (0, 1));
}
