//! What responses spent.

use longhouse_core::{Billing, Speed, Usage};

use super::*;

fn spending(uuid: &str, id: &str, minute: u32, usage: Value) -> Value {
    let message = json!({"id": id, "model": "main", "content": "x", "usage": usage});
    with(record("assistant", uuid, ""), json!({"message": message, "timestamp": at(minute)}))
}

fn counts(input: u64, output: u64) -> Value {
    json!({"input_tokens": input, "output_tokens": output})
}

fn spent(session: &Transcript) -> Vec<(&str, u64, u64)> {
    let spent = session.responses.iter().map(|r| (r.model.as_deref().unwrap(), r.usage.input, r.usage.output));
    let mut spent: Vec<_> = spent.collect();
    spent.sort_unstable();
    spent
}

#[test]
fn counts_may_be_strings_or_floats() {
    let usage =
        json!({"input_tokens": "12", "output_tokens": 3.0, "cache_creation": {"ephemeral_1h_input_tokens": "5"}});
    assert_eq!(
        session(&[spending("a", "m", 1, usage)]).summary.usage,
        Some(Usage::new(12, 3, 0).with_cache_writes(0, 5))
    );
}

#[test]
fn speed_searches_and_billing_come_from_the_record() {
    let read = |id, fields| {
        let response = session(&[spending("a", id, 1, with(counts(1, 1), fields))]).responses.remove(0);
        (response.speed, response.searches, response.billing)
    };
    let fast = json!({"speed": "fast", "server_tool_use": {"web_search_requests": "2"}});
    assert_eq!(read("msg_bdrk_1", fast), (Speed::Fast, 2, Some(Billing::Api)));
    assert_eq!(read("msg_1", json!({"service_tier": "standard"})), (Speed::Standard, 0, None));
}

#[test]
fn a_gateway_may_repeat_an_id_within_a_session_and_across_sessions() {
    for id in ["relay", "msg_0123456789abcdef01234567"] {
        let home = Home::new();
        let first = [
            spending("a", id, 1, counts(10, 1)),
            spending("b", id, 2, counts(10, 2)),
            user("c", "b", result("t", "ok")),
            spending("d", id, 3, counts(20, 3)),
            user("e", "d", "again"),
            spending("f", id, 4, counts(20, 4)),
        ];
        home.records("s.jsonl", &first);
        home.records(
            "t.jsonl",
            &[&first[..], &[user("g", "f", "in a copy"), spending("h", id, 5, counts(30, 5))]].concat(),
        );
        home.records("u.jsonl", &[spending("i", id, 6, counts(40, 6))]);
        let sessions = home.sessions();
        assert_eq!(spent(&sessions[0]), [("main", 10, 2), ("main", 20, 3), ("main", 20, 4)]);
        assert_eq!([spent(&sessions[1]), spent(&sessions[2])], [[("main", 30, 5)], [("main", 40, 6)]]);
    }
}

#[test]
fn a_response_is_one_though_results_lie_between_its_lines_or_it_is_written_again() {
    let last = spending("c", "msg_1", 2, counts(10, 9));
    let records = [
        spending("a", "msg_1", 1, counts(10, 1)),
        user("b", "a", result("t", "ok")),
        last.clone(),
        user("d", "c", "x"),
        last,
    ];
    assert_eq!(spent(&session(&records)), [("main", 10, 9)]);
}

fn request(kind: &str, model: Option<&str>, input: u64, output: u64) -> Value {
    with(counts(input, output), json!({"type": kind, "model": model}))
}

#[test]
fn each_request_of_a_response_counts_under_its_own_model() {
    let requests = [
        request("message", None, 10, 1),
        request("advisor_message", Some("wise"), 500, 50),
        request("message", None, 20, 2),
    ];
    let usage = with(counts(30, 3), json!({"iterations": requests, "speed": "fast"}));
    let found = session(&[spending("a", "msg_1", 1, counts(10, 1)), spending("b", "msg_1", 2, usage)]);
    assert_eq!(spent(&found), [("main", 10, 1), ("main", 20, 2), ("wise", 500, 50)]);
    assert_eq!(found.summary.model.as_deref(), Some("main"));
    assert!(found.responses.iter().all(|response| (response.speed == Speed::Fast) == (response.usage.input < 500)));
}

#[test]
fn a_model_that_declined_counts_only_if_it_wrote_something() {
    let declined_after = |output| {
        let requests =
            [request("message", Some("first"), 10, output), request("fallback_message", Some("main"), 11, 5)];
        session(&[spending("a", "msg_1", 1, with(counts(11, 5), json!({"iterations": requests})))])
    };
    assert_eq!(spent(&declined_after(0)), [("main", 11, 5)]);
    assert_eq!(spent(&declined_after(2)), [("first", 10, 2), ("main", 11, 5)]);
}
