use std::collections::BTreeMap;
use std::fs;
use std::ops::ControlFlow;

use longhouse_core::{
    Bookmark, ByteRun, Environment, Event, Kept, KeptError, NativeId, Part, Provider, Response, Usage,
};
use longhouse_providers::codex::provider;
use serde_json::{Value, json};

use super::{Home, header, id, jsonl, line, output_tokens, read, reply, report, rollout_path, time, token_count};
use crate::fixtures::own_root;

fn codex() -> Provider {
    provider(&Environment::new("/nowhere"))
}

/// Decodes a part in `runs`, with the bookmark stored between them as an archive stores it.
fn decode<'a>(part: &Part, runs: impl IntoIterator<Item = &'a [u8]>) -> (Vec<Event>, Vec<Response>, Bookmark) {
    let (mut events, mut responses, mut bookmark, mut offset) = (Vec::new(), Vec::new(), Bookmark::default(), 0);
    for bytes in runs {
        responses.extend(codex().decode(ByteRun::new(part, 0, offset, bytes), &mut bookmark, |event| {
            events.push(event);
            ControlFlow::Continue(())
        }));
        bookmark = serde_json::from_value(json!(bookmark)).unwrap();
        offset += bytes.len() as u64;
    }
    (events, responses, bookmark)
}

/// The plain rollouts under a folder of fixtures, by name.
fn recorded(folder: &str) -> Vec<(Part, Vec<u8>)> {
    let files = walkdir::WalkDir::new(own_root().join("codex").join(folder)).sort_by_file_name().into_iter();
    let rollout = |file: walkdir::DirEntry| {
        let stem = file.file_name().to_str()?.strip_prefix("rollout-")?.strip_suffix(".jsonl")?;
        let thread = &stem["2026-01-01T00-00-00-".len()..][..36];
        Some((Part::transcript(NativeId::new(thread), stem), fs::read(file.path()).unwrap()))
    };
    let found: Vec<_> = files.map(Result::unwrap).filter_map(rollout).collect();
    assert!(!found.is_empty(), "{folder} has no rollout");
    found
}

fn spent_once<'a>(part: &Part, generations: impl IntoIterator<Item = &'a [u8]>) -> Usage {
    let responses = generations.into_iter().flat_map(|bytes| decode(part, [bytes]).1);
    responses.map(|response| (response.id, response.usage)).collect::<BTreeMap<_, _>>().into_values().sum()
}

struct Rewritten<'a>(&'a Part, [&'a [u8]; 2]);

impl Kept for Rewritten<'_> {
    fn parts(&self, _: &NativeId) -> Result<Vec<Part>, KeptError> {
        Ok(vec![self.0.clone()])
    }

    fn read(&self, part: &Part, each: &mut dyn FnMut(ByteRun<'_>)) -> Result<(), KeptError> {
        (0..).zip(self.1).for_each(|(generation, bytes)| each(ByteRun::new(part, generation, 0, bytes)));
        Ok(())
    }
}

#[test]
fn decoding_a_line_at_a_time_equals_decoding_the_whole() {
    for (part, bytes) in recorded("") {
        let (whole, split) = (decode(&part, [&*bytes]), decode(&part, bytes.split_inclusive(|byte| *byte == b'\n')));
        assert_eq!((&whole.0, &whole.1, whole.2.facts()), (&split.0, &split.1, split.2.facts()), "{}", part.name);
    }
}

#[test]
fn a_migration_neither_doubles_nor_loses_anything() {
    for ((part, before), (_, after)) in recorded("migrated/before").iter().zip(&recorded("migrated/home")) {
        assert_ne!(before, after);
        assert_eq!(spent_once(part, [&**before, after]), spent_once(part, [&**before]));
        let timeline = |generations| {
            let events = codex().timeline(&part.session, &Rewritten(part, generations)).unwrap();
            let said = events.into_iter().filter(|event| !event.text.starts_with("Rolled back"));
            said.map(|event| (event.kind, event.text, event.live)).collect::<Vec<_>>()
        };
        assert_eq!(timeline([before, after]), timeline([b"", before]));
    }
}

#[test]
fn a_repeat_that_outlives_its_original_is_the_same_response() {
    let mut repeat = token_count(7, 7);
    repeat["timestamp"] = time(9).into();
    let (before, after) = (jsonl(&[token_count(7, 7), repeat.clone()]), jsonl(&[repeat]));
    let part = Part::transcript(NativeId::new("s"), "rollout");
    assert_eq!(spent_once(&part, [before.as_bytes(), after.as_bytes()]).output, 7);
}

#[test]
fn totals_that_restart_are_new_even_where_they_match_old_ones() {
    let counts = [(5, 5), (5, 5), (8, 3), (5, 5), (8, 3)].map(|(total, last)| token_count(total, last));
    assert_eq!(output_tokens(&read(jsonl(&counts))), 16);
}

#[test]
fn a_legacy_thread_resumed_by_a_newer_cli_counts_each_response_once() {
    let record = |thread: u32, turn: u32| {
        let usage =
            json!({"input_tokens": 100, "cached_input_tokens": 60, "cache_write_input_tokens": 30, "output_tokens": 2});
        line(
            "token_usage_record",
            json!({"thread_id": id(thread), "turn_id": id(turn), "response_id": "r", "usage": usage}),
        )
    };
    let session = read(jsonl(&[token_count(5, 5), record(1, 2), token_count(7, 2), record(1, 3), record(9, 4)]));
    assert_eq!(session.summary.usage, Some(Usage::new(20, 9, 120).with_cache_writes(60, 0)));
}

#[test]
fn a_total_carried_over_from_a_base_is_not_spending() {
    let home = Home::new();
    let fork = header(2, json!({"history_base": {"thread_id": id(1), "end_ordinal_exclusive": 9}}));
    home.write(&rollout_path(2), jsonl(&[fork, token_count(10, 10), reply("Hi"), token_count(13, 3)]));
    assert_eq!(output_tokens(&home.session(2)), 3);
}

#[test]
fn the_latest_reading_of_each_limit_is_kept() {
    let limits = |limits: Value| report(json!({"type": "token_count", "info": null, "rate_limits": limits}));
    let lines = jsonl(&[
        limits(json!({"primary": {"used_percent": 1}, "secondary": {"used_percent": 2.5, "resets_in_seconds": 30}})),
        limits(
            json!({"limit_id": "codex", "primary": {"used_percent": 40, "window_minutes": 300, "resets_at": 1_772_359_250}}),
        ),
        limits(json!({"limit_id": "codex", "primary": null, "secondary": null})),
    ]);
    let (.., bookmark) = decode(&Part::transcript(NativeId::new("s"), "rollout"), [lines.as_bytes()]);
    let quota = bookmark.facts().quota.iter();
    let quota: Vec<_> =
        quota.map(|window| (&*window.name, window.used_percent, window.minutes, window.resets_at)).collect();
    let at = |second| time(second).parse().ok();
    assert_eq!(quota, [("codex secondary", 2.5, None, at(30)), ("codex primary", 40.0, Some(300), at(50))]);
}
