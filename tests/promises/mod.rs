//! What a release has stored or answered, every later one does too. `docs/compatibility.md` has the rules.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::host::served::{Served, token};
use crate::world::{World, list, project_root, text};

/// Text for a person may be reworded, and ranks and list prices change.
const FREE: [&str; 7] = ["message", "note", "reason", "score", "snippet", "tracked_usd", "actual_usd"];

/// The rows of a report, which are ranked by cost, in the order of their keys.
fn by_key(rows: &Value) -> Value {
    let mut rows = list(rows.clone());
    rows.sort_by_key(|row| row["key"].to_string());
    rows.into()
}

/// Where `now` lacks something of `then`. It may have gained fields.
fn losses(then: &Value, now: &Value, at: &str) -> Vec<String> {
    match (then, now) {
        (Value::Object(then), Value::Object(now)) => {
            let of_field = |(name, then): (&String, _)| match now.get(name) {
                None => vec![format!("{at}.{name} is gone")],
                Some(_) if FREE.contains(&name.as_str()) => Vec::new(),
                Some(now) if name == "rows" => losses(&by_key(then), &by_key(now), &format!("{at}.rows")),
                Some(now) => losses(then, now, &format!("{at}.{name}")),
            };
            then.iter().flat_map(of_field).collect()
        }
        (Value::Array(then), Value::Array(now)) if then.len() == now.len() => {
            then.iter().zip(now).flat_map(|(then, now)| losses(then, now, &format!("{at}[]"))).collect()
        }
        (Value::Array(then), Value::Array(now)) => {
            let is_lost = |then: &&Value| now.iter().all(|now| !losses(then, now, "").is_empty());
            let lost = then.iter().filter(is_lost).map(|item| format!("{at}[] no longer has {item}"));
            lost.chain([format!("{at} had {} items, and has {}", then.len(), now.len())]).collect()
        }
        _ if then == now => Vec::new(),
        _ => vec![format!("{at} was {then}, and is {now}")],
    }
}

#[test]
fn every_stored_format_opens_whole_and_can_be_rebuilt_and_added_to() {
    let formats = project_root().join("tests/promises/stored").read_dir_utf8().unwrap();
    let formats: Vec<_> = formats.map(|entry| entry.unwrap().into_path()).collect();
    assert!(!formats.is_empty());
    for format in formats {
        let (world, answers) = (World::new(), fs::read_to_string(format.join("answers.json")).unwrap());
        fs::create_dir_all(world.data_folder()).unwrap();
        let mut unpack = world.program("/usr/bin/env");
        unpack.env("PATH", "/usr/bin:/bin").args([
            "tar",
            "-xzf",
            format.join("data.tar.gz").as_str(),
            "-C",
            ".local/share",
        ]);
        assert!(unpack.status().unwrap().success());
        let differences = || {
            let mut lines = BTreeSet::new();
            for recorded in list(serde_json::from_str(&answers).unwrap()) {
                let args: Vec<_> = list(recorded["args"].clone()).iter().map(text).collect();
                let now =
                    world.json(&["--no-sync"].into_iter().chain(args.iter().map(String::as_str)).collect::<Vec<_>>());
                lines.extend(losses(&recorded["answer"], &now, &format!("{}: ", args.join(" "))));
            }
            lines
        };
        let as_stored = differences();
        world.run(&["rebuild"]);
        let rebuilt = differences();
        let section = |name: &str, lines: BTreeSet<String>| format!("# {name}\n{}\n", Vec::from_iter(lines).join("\n"));
        // Each line is a result that was corrected on purpose. Any other difference is a loss.
        let corrections = section("Always", &as_stored & &rebuilt)
            + &section("Until it is rendered again", &as_stored - &rebuilt)
            + &section("Once it is rendered again", &rebuilt - &as_stored);
        insta::assert_snapshot!(format!("corrections_since_format_{}", format.file_name().unwrap()), corrections);
        crate::transcript::Transcript::new("later").prompt("narwhal").save(&world);
        assert_eq!(world.found("narwhal"), ["later"]);
        world.run(&["verify"]);
    }
}

/// One line for each value, so that a change to the snapshot that only adds lines breaks no client.
fn lines(value: &Value, at: &str) -> Vec<String> {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            let is_prose =
                |name: &str, field: &Value| field.is_string() && matches!(name, "description" | "summary" | "version");
            let fields = fields.iter().filter(|(name, field)| !is_prose(name, field));
            fields.flat_map(|(name, field)| lines(field, &format!("{at} {name}"))).collect()
        }
        Value::Array(items) if items.iter().any(Value::is_object) => items
            .iter()
            .flat_map(|item| lines(item, &format!("{at} [{}]", item["name"].as_str().unwrap_or_default())))
            .collect(),
        value => vec![format!("{} = {value}", at.trim_start())],
    }
}

/// `host::answers` holds the routes to this document, and `host::remote` the commands' JSON to the routes.
#[test]
fn the_routes_and_their_json() {
    let world = World::new();
    let document = Served::start(&world).caller(&token(&world, "owner")).get("/api/openapi.json").json();
    let mut lines = lines(&document, "");
    lines.retain(|line| !line.contains(" responses default "));
    lines.sort();
    insta::assert_snapshot!(lines.join("\n"));
}
