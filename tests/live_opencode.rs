//! Importing while the real OpenCode writes.

use camino::Utf8PathBuf;
use serde_json::{Value, json};

use crate::real_history::sealed;
use crate::world::{World, drop_ids, files_under, list, text};

/// The folder that has OpenCode 2 as `opencode`.
pub(crate) fn opencode_2() -> Utf8PathBuf {
    longhouse_qualify::pinned_clis().ancestors().nth(2).unwrap().join("opencode2/node_modules/.bin")
}

/// Both sides run in one sandbox, so they share the database's locks and memory as they would for a person.
const IMPORT_WHILE_IT_WRITES: &str = "
    . /opt/lab/opencode/prepare
    (until [ -e ~/stop ]; do LONGHOUSE_HOME=~/during longhouse sync --json || exit; done) 2>~/warnings &
    importer=$!
    PYTHONPATH=/opt python3 -B -m lab.opencode.busy >&2
    touch ~/stop
    wait $importer
    for archive in during after; do LONGHOUSE_HOME=~/$archive longhouse sync --json 2>>~/warnings; done
";

fn answers(world: &World, archive: &str) -> Value {
    let ask = |args: &[&str]| -> Value {
        let output =
            world.command(args).args(["--json", "--no-sync"]).env("LONGHOUSE_HOME", world.path(archive)).output();
        serde_json::from_slice(&output.unwrap().stdout).unwrap()
    };
    let sessions = list(ask(&["sessions", "--all"]));
    let shown: Value = sessions.iter().map(|session| ask(&["show", "--branches", &text(&session["id"])])).collect();
    let found = ["shelf", "fennel", "green", "catalogue"].map(|word| {
        let mut ids: Vec<_> =
            list(ask(&["search", word])).iter().map(|hit| text(&hit["session"]["native_id"])).collect();
        ids.sort();
        ids
    });
    let mut answers = json!({ "shown": shown, "found": found });
    drop_ids(&mut answers);
    answers
}

#[test]
#[ignore = "needs OpenCode and bubblewrap"]
fn imports_while_opencode_writes_end_equal_to_one_import_afterwards() {
    let world = World::new();
    let printed = sealed(&world, IMPORT_WHILE_IT_WRITES);
    let reports: Vec<Value> = serde_json::Deserializer::from_str(&printed).into_iter().map(Result::unwrap).collect();
    let fruitful = reports.iter().filter(|report| report["sessions_changed"] != 0).count();
    println!("{fruitful} of {} imports found something new", reports.len());
    assert!(fruitful >= 10, "the imports hardly overlapped with the writing");

    assert_eq!(std::fs::read_to_string(world.path("warnings")).unwrap(), "");
    assert_eq!(reports.iter().find(|report| report["problems"] != json!([])), None);
    let logs: Vec<u8> = files_under(&world.path(".local/share/opencode/log")).into_values().flatten().collect();
    let logs = String::from_utf8_lossy(&logs);
    assert!(!logs.is_empty() && !logs.contains("SQLITE_") && !logs.contains("is locked"), "{logs}");

    let after = answers(&world, "after");
    assert_eq!(after["shown"].as_array().unwrap().len(), 3, "a session, its subagent and its fork");
    assert!(list(after["found"].clone()).iter().all(|ids| ids[0].is_string()), "{}", after["found"]);
    assert_eq!(answers(&world, "during"), after);
}

#[test]
#[ignore = "needs OpenCode 2 and bubblewrap"]
fn a_session_that_opencode_2_has_just_written_is_listed_found_and_priced() {
    let world = World::new();
    // The command prints a word that no prompt holds.
    let steps = json!([{"calls": [{"name": "shell", "input": {"command": "echo nolemretaw | rev"}}]}, {"say": "Fed."}]);
    world.write("lab/script.json", json!({ "ocelot": steps }).to_string());
    let script = r#"
        . /opt/lab/opencode/prepare; use_opencode_2
        sed -i 's/"scripted-mini"/"claude-sonnet-4-5"/' ~/.config/opencode/opencode.json
        echo 'Feed the ocelot' | opencode run --standalone --model lab/claude-sonnet-4-5"#;
    sealed(&world, script);

    let [session] = world.sessions().try_into().unwrap();
    assert_eq!([&session["provider"], &session["cwd"]], ["opencode", "/home/dev/shop"]);
    for word in ["ocelot", "watermelon"] {
        assert_eq!(world.json(&["search", word])[0]["session"]["id"], session["id"], "{word}");
    }
    let log = std::fs::read_to_string(world.path("lab/model.log")).unwrap();
    let log: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let is_turn = |id: &Value| log.iter().any(|entry| entry["id"] == *id && entry["kind"] == "turn");
    let answers: Vec<_> = log.iter().filter(|entry| entry["outcome"] == "complete" && is_turn(&entry["id"])).collect();
    let spent = |name: &str| answers.iter().map(|answer| answer["usage"][name].as_f64().unwrap()).sum::<f64>();
    let list_price = (spent("input") * 3.0 + spent("cache_read") * 0.3 + spent("output") * 15.0) / 1e6;
    assert_eq!(answers.len(), 2);
    assert!((session["cost"]["tracked_usd"].as_f64().unwrap() - list_price).abs() < 1e-6, "{session:#}");
}
