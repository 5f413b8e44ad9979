//! Each fault costs at most itself, and is reported once.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use crate::transcript::Transcript;
use crate::world::{World, files_under, list};

fn three_prompts() -> Transcript {
    Transcript::new("s1").prompt("one").prompt("two").prompt("three")
}

fn gap_reasons(world: &World) -> Vec<serde_json::Value> {
    let events = list(world.json(&["show", "s1"])["events"].take());
    events.into_iter().filter(|event| event["kind"] == "gap").map(|mut event| event["reason"].take()).collect()
}

#[test]
fn a_corrupt_line_is_a_gap_and_is_reported_once() {
    let world = World::new();
    let transcript = three_prompts();
    world.write(transcript.path(), transcript.lines[..2].join("{\"type\": torn\n"));
    let warning = world.run(&["sync"]).stderr;
    assert!(warning.contains("s1.jsonl") && warning.contains("not the JSON expected"), "{warning}");

    world.append(transcript.path(), &transcript.lines[2]);
    assert_eq!(world.run(&["sync"]).stderr, "");
    assert_eq!(world.texts("s1", "prompt"), ["one", "two", "three"]);
    assert_eq!(gap_reasons(&world), ["malformed"]);
}

#[test]
fn a_bom_crlf_blank_lines_and_a_half_written_line_change_nothing() {
    let (clean, messy) = (World::new(), World::new());
    let transcript = three_prompts().save(&clean);
    messy.write(transcript.path(), format!("\u{feff}{}{{\"type\":\"us", transcript.text().replace('\n', "\r\n\r\n")));
    assert_eq!(messy.run(&["sync"]).stderr, "");
    assert_eq!(messy.texts("s1", "prompt"), clean.texts("s1", "prompt"));
    assert_eq!((gap_reasons(&messy), messy.found("three")), (vec![], vec!["s1".into()]));
}

#[test]
fn half_an_emoji_is_shown_as_a_replacement_and_kept_as_it_was() {
    let world = World::new();
    let transcript = three_prompts();
    let bytes = transcript.text().replace("two", r"cut \ud83d");
    world.write(transcript.path(), &bytes);
    assert_eq!(world.texts("s1", "prompt")[1], "cut \u{fffd}");
    world.run(&["export", "s1", "--format", "raw", "--out", "out"]);
    assert!(files_under(&world.path("out")).into_values().eq([bytes.into_bytes()]));
}

#[test]
fn an_unreadable_source_is_reported_once_and_read_when_it_is_mended() {
    let world = World::new().with_fixture("codex/plain");
    let (path, bytes) =
        files_under(world.home()).into_iter().find(|(path, _)| path.as_str().contains("rollout-")).unwrap();
    fs::remove_dir_all(world.path(".codex")).unwrap();
    world.write(format!("{path}.zst"), b"\x28\xb5\x2f\xfd starts as zstd does");
    three_prompts().save(&world);

    assert!(world.run(&["sync"]).stderr.contains(".zst: cannot be read"));
    let again = world.run(&["sync"]);
    assert!(again.stderr.is_empty() && again.stdout.contains("1 problem as before"), "{again:?}");
    assert_eq!(world.sessions().len(), 1);

    world.write(format!("{path}.zst"), zstd::encode_all(&bytes[..], 0).unwrap());
    assert_eq!(world.json(&["sync"])["known_problems"], serde_json::json!([]));
    assert_eq!(world.sessions().len(), 2);
}

#[test]
#[cfg(target_os = "linux")]
fn a_name_that_is_not_utf8_is_reported_once() {
    let world = World::new();
    let folder = world.path(three_prompts().save(&world).path()).into_std_path_buf();
    fs::write(folder.with_file_name(OsStr::from_bytes(b"\xff.jsonl")), "{}").unwrap();
    assert!(world.run(&["sync"]).stderr.contains("not UTF-8"));
    assert_eq!(world.run(&["sync"]).stderr, "");
}

#[test]
fn a_line_of_100_mb_is_read() {
    let world = World::new();
    let transcript = Transcript::new("s1").prompt("one").tool("cat", "PAD haystack").prompt("two");
    world.write(transcript.path(), transcript.text().replace("PAD", &" ".repeat(100_000_000)));
    assert_eq!(world.run(&["sync"]).stderr, "");
    assert_eq!(world.found("two haystack"), ["s1"]);
}

#[test]
fn past_the_limits_of_size_and_nesting_the_bytes_are_kept_as_gaps() {
    let world = World::new();
    let transcript = three_prompts();
    let huge = format!("{{\"pad\":\"{}\"}}\n", " ".repeat(130 << 20));
    let nested = format!("{}\"x\"{}", "[{\"type\":\"tool_result\",\"content\":".repeat(200), "}]".repeat(200));
    let deep = format!("{{\"type\":\"user\",\"message\":{{\"role\":\"user\",\"content\":{nested}}}}}\n");
    let bytes = [&*transcript.lines[0], &huge, &transcript.lines[1], &deep, &transcript.lines[2]].concat();
    world.write(transcript.path(), &bytes);

    assert!(world.run(&["sync"]).stderr.contains("larger than 128 MiB"));
    assert_eq!(world.texts("s1", "prompt"), ["one", "two", "three"]);
    assert_eq!(gap_reasons(&world), ["too_large", "too_deep"]);
    assert_eq!(world.json(&["verify"])["bytes"], bytes.len());
}
