//! Times come from what Cursor wrote, and are the same for an import and for `parse`.

use jiff::Timestamp;
use longhouse_core::Transcript;
use serde_json::{Value, json};

use super::compose::*;

fn stamped(prompt: &str, time: &str) -> Value {
    said(
        "user",
        &format!("<timestamp>Monday, Nov 2, 2026, {time} AM (UTC-5)</timestamp>\n<user_query>{prompt}</user_query>"),
    )
}

fn seconds_in(at: Option<Timestamp>) -> Option<i64> {
    at.map(|at| at.as_second() - (CREATED / 1000) as i64)
}

fn span(session: &Transcript) -> [Option<i64>; 2] {
    [session.summary.started_at, session.summary.last_activity_at].map(seconds_in)
}

fn metadata(updated_after_seconds: u64) -> String {
    json!({"createdAtMs": CREATED, "updatedAtMs": CREATED + updated_after_seconds * 1000}).to_string()
}

#[test]
fn a_transcript_without_a_clock_has_no_time() {
    let home = Home::new();
    home.transcript(TRANSCRIPT, &[line(user("a")), line(reply("b"))]);
    assert_eq!(span(&home.session()), [None, None]);
    assert_eq!(span(&home.parse(TRANSCRIPT).unwrap()[0]), [None, None]);
}

#[test]
fn a_stamp_is_the_start_only_when_there_is_no_exact_one() {
    let home = Home::new();
    home.transcript(TRANSCRIPT, &[line(stamped("a", "4:00")), line(stamped("b", "4:02"))]);
    assert_eq!(span(&home.session()), [Some(-30), Some(90)]);
    assert_eq!(span(&home.write(META, metadata(200)).session()), [Some(0), Some(200)]);
}

#[test]
fn steps_date_their_events_and_outlast_stale_metadata() {
    let at = |seconds: u64| CREATED + seconds * 1000;
    let text = |start| field(1, [field(1, "Done."), number(2, at(start))].concat());
    let in_request = |mut message: Value, id: &str| {
        message["providerOptions"] = json!({"cursor": {"requestId": id}});
        message
    };
    let mut store = Store::new();
    let messages = store.list(&[
        in_request(stamped("a", "4:00"), "r1"),
        json!({"role": "assistant", "content": [{"type": "reasoning", "text": "Hm."}]}),
        call("c\n1", "Shell", json!({})),
        result("c\n1", "Shell", json!("ok"), "success"),
        reply("Done."),
        in_request(said("user", "<system_notification>job ended</system_notification>"), "r2"),
        reply("Done."),
        stamped("no turn", "4:01"),
    ]);
    let thought = field(3, [field(1, "Hm."), number(2, 900), number(3, at(2))].concat());
    let tool = field(2, [field(57, "c\n1"), number(59, at(3)), number(60, at(4))].concat());
    let first = store.turn("r1", &[field(18, [9; 32]), number(25, at(1))], &[thought, tool, text(5)]);
    let woken = store.turn("r2", &[number(5, 1)], &[text(500)]);
    store.root([messages, first, woken].concat());

    let session = Home::new().store(STORE, &store).write(META, metadata(100)).session();
    let times: Vec<_> = session.events.iter().map(|event| seconds_in(event.at)).collect();
    assert_eq!(times, [Some(1), Some(2), Some(3), Some(4), Some(5), None, Some(500), Some(30)]);
    assert_eq!(span(&session), [Some(0), Some(500)]);
}

#[test]
fn parse_gives_the_clocks_of_an_import_even_for_a_copy() {
    let home = Home::new();
    home.store(STORE, &Store::of(&[stamped("a", "4:00")])).write(META, metadata(700));
    home.transcript(TRANSCRIPT, &[line(stamped("a", "4:00"))]);
    let imported = home.session();
    assert_eq!(span(&imported), [Some(0), Some(700)]);
    for (original, copy) in [(STORE, "copies/backup.bin"), (TRANSCRIPT, "copies/chat.jsonl")] {
        assert_eq!(home.parse(original).unwrap()[0], imported);
        std::fs::copy(home.path(original), home.path(copy)).unwrap();
        assert_eq!(span(&home.parse(copy).unwrap()[0]), span(&imported), "{copy}");
    }
}
