//! What bears on a response's cost besides its tokens.

use longhouse_core::{Billing, Response, Speed, Usage};
use serde_json::{Value, json};

use super::{item, jsonl, line, read, report, time, token_count};

/// The responses, each of which has more output than the one before.
fn responses(lines: &[Value]) -> Vec<Response> {
    let mut responses = read(jsonl(lines)).responses;
    responses.sort_by_key(|response| response.usage.output);
    responses
}

fn usage_record(output: u64, thread_output: u64) -> Value {
    let counts = |output| json!({"input_tokens": 10, "output_tokens": output});
    let payload = json!({"turn_id": "t", "response_id": "same", "usage": counts(output), "thread_token_usage": counts(thread_output)});
    line("token_usage_record", payload)
}

fn limits(limits: Value) -> Value {
    let mut line = report(json!({"type": "token_count", "info": null, "rate_limits": limits}));
    line["timestamp"] = time(30).into();
    line
}

#[test]
fn a_response_has_the_service_tier_that_was_last_applied() {
    let settings = |settings| report(json!({"type": "thread_settings_applied", "thread_settings": settings}));
    let found = responses(&[
        token_count(1, 1),
        settings(json!({"service_tier": "priority"})),
        token_count(3, 2),
        settings(json!({"model": "m"})),
        token_count(6, 3),
        settings(json!({"service_tier": "flex"})),
        usage_record(4, 10),
    ]);
    let speeds: Vec<_> = found.iter().map(|response| response.speed).collect();
    assert_eq!(speeds, [Speed::Standard, Speed::Fast, Speed::Standard, Speed::Flex]);
}

#[test]
fn a_search_counts_for_the_response_that_made_it_and_opening_a_page_does_not() {
    let web = |action| item(json!({"type": "web_search_call", "status": "completed", "action": {"type": action}}));
    let lines =
        [web("search"), web("open_page"), web("search"), token_count(1, 1), token_count(1, 1), token_count(3, 2)];
    assert_eq!(responses(&lines).iter().map(|response| response.searches).collect::<Vec<_>>(), [2, 0]);
}

#[test]
fn a_plan_shows_a_subscription_unless_credits_pay() {
    let (window, credits) = (|used| json!({"used_percent": used}), json!({"has_credits": true}));
    for (reading, billing) in [
        (json!({"plan_type": "team"}), Some(Billing::Subscription)),
        (json!({"primary": window(5)}), Some(Billing::Subscription)),
        (json!({"plan_type": "pro", "primary": window(5), "credits": credits}), Some(Billing::Subscription)),
        (json!({"plan_type": "pro", "primary": window(100), "credits": credits}), None),
        (json!({"plan_type": "self_serve_business_usage_based"}), None),
        (json!({"limit_id": "codex", "plan_type": null, "primary": null}), None),
    ] {
        for response in [usage_record(1, 1), token_count(1, 1)] {
            let found = responses(&[response, limits(reading.clone())]);
            assert_eq!((found.len(), found[0].billing, found[0].at), (1, billing, time(0).parse().ok()), "{reading}");
        }
    }
    let (plan, key) = (limits(json!({"plan_type": "plus"})), limits(json!({"plan_type": null})));
    let found = responses(&[usage_record(1, 1), plan, usage_record(2, 3), key]);
    assert_eq!([found[0].billing, found[1].billing], [Some(Billing::Subscription), None]);
}

#[test]
fn responses_with_the_same_id_and_counts_stay_apart_and_a_repeated_record_does_not() {
    assert_eq!(responses(&[usage_record(5, 5), usage_record(5, 10), usage_record(5, 10)]).len(), 2);
}

#[test]
fn a_count_may_be_a_string_or_a_float() {
    let counts = json!({"input_tokens": "120", "cached_input_tokens": 20.0, "output_tokens": 7.0});
    let total =
        report(json!({"type": "token_count", "info": {"total_token_usage": counts, "last_token_usage": counts}}));
    for record in [total, line("token_usage_record", json!({"usage": counts}))] {
        assert_eq!(responses(&[record])[0].usage, Usage::new(100, 7, 20));
    }
}
