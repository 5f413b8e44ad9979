//! Compares a provider's reading of each fixture with the script that made the fixture.
//!
//! `LONGHOUSE_FIXTURES` names another folder of recordings with the same layout.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{Environment, Event, EventKind, Provider, Transcript, testing};
use serde_json::{Value, json};

/// Checks every case of a provider against its `expected.json`, the conformance suite and, for the
/// project's own, its snapshot.
pub(crate) fn check_all(name: &str, provider: fn(&Environment) -> Provider) {
    let other = std::env::var("LONGHOUSE_FIXTURES").ok();
    let root = other.as_deref().map_or_else(own_root, Utf8PathBuf::from).join(name);
    let mut cases: Vec<_> = root.read_dir_utf8().unwrap().map(|case| case.unwrap().into_path()).collect();
    cases.retain(|case| case.join("expected.json").exists());
    cases.sort();
    assert!(!cases.is_empty(), "{root} has no case");

    let read = |case: &Utf8PathBuf| testing::read_all(&provider(&Environment::new(case.join("home"))));
    let faults =
        cases.iter().flat_map(|case| faults(case, &read(case)).into_iter().map(move |f| format!("{case}: {f}")));
    let faults: Vec<_> = faults.collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));

    cases.iter().for_each(|case| testing::conformance(&case.join("home"), provider));

    for case in cases.iter().filter(|_| other.is_none()) {
        insta::with_settings!({ snapshot_path => format!("snapshots/{name}"), prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(case.file_name().unwrap(), testing::outline(&read(case)));
        });
    }
}

/// The error of each source that cannot be read.
#[allow(dead_code, reason = "a build can leave out every provider that uses it")]
pub(crate) fn read_errors(provider: &Provider) -> Vec<String> {
    let source = provider.source().unwrap();
    let read = |found: &longhouse_core::Source| {
        source.read(&found.path, None, &mut longhouse_core::MemoryStore::default()).err()
    };
    source.discover().sources.iter().filter_map(read).map(|error| error.to_string()).collect()
}

/// The folder that holds the project's fixtures, by provider and case.
pub(crate) fn own_root() -> Utf8PathBuf {
    Utf8Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures")
}

fn faults(case: &Utf8Path, found: &[Transcript]) -> Vec<String> {
    let expected: Value = serde_json::from_slice(&std::fs::read(case.join("expected.json")).unwrap()).unwrap();
    let mut expected: Vec<&Value> = expected["sessions"].as_array().unwrap().iter().collect();
    expected.sort_by_key(|session| session["native_id"].as_str());
    let expected_ids: Vec<_> = expected.iter().map(|session| session["native_id"].as_str().unwrap()).collect();
    let found_ids: Vec<_> = found.iter().map(|session| session.summary.native_id.as_str()).collect();
    if expected_ids != found_ids {
        return vec![format!("expected sessions {expected_ids:?}, found {found_ids:?}")];
    }
    expected.iter().zip(found).flat_map(|(expected, found)| session_faults(expected, found)).collect()
}

fn session_faults(expected: &Value, found: &Transcript) -> Vec<String> {
    let live = |kind| found.events.iter().filter(move |event| event.live && !event.from_parent && event.kind == kind);
    let texts = |kind| live(kind).map(|event| event.text.trim()).collect::<Vec<_>>();
    let strings = |value: &Value| -> Vec<String> {
        value.as_array().into_iter().flatten().map(|text| text.as_str().unwrap().trim().to_owned()).collect()
    };
    let holds = |events: Vec<&Event>, wanted: &Value| {
        strings(wanted).iter().all(|text| events.iter().any(|event| event.text.contains(text)))
    };
    let summary = &found.summary;
    let usage = json!(summary.usage.unwrap_or_default());
    let mut faults = Vec::new();
    for (key, wanted) in expected.as_object().unwrap() {
        let equal = |value: Value| (value == *wanted, value);
        let (right, value) = match key.as_str() {
            "parent_native_id" => equal(json!(summary.parent_native_id)),
            "relation" => equal(json!(summary.relation)),
            "cwd" => equal(json!(summary.cwd)),
            "title" if !wanted.is_null() => equal(json!(summary.title)),
            "prompts" => (texts(EventKind::Prompt) == strings(wanted), json!(texts(EventKind::Prompt))),
            "replies" => (texts(EventKind::Reply) == strings(wanted), json!(texts(EventKind::Reply))),
            "tool_calls" => {
                equal(live(EventKind::ToolCall).filter(|call| !call.nested).map(|call| json!(call.tool)).collect())
            }
            "tool_errors" => equal(json!(live(EventKind::ToolResult).filter(|result| result.is_error).count())),
            "tool_output_contains" => (holds(live(EventKind::ToolResult).collect(), wanted), json!("not all of it")),
            "abandoned" => (holds(found.events.iter().filter(|e| !e.live).collect(), wanted), json!("not all of it")),
            "usage" => (wanted.as_object().unwrap().iter().all(|(name, count)| usage[name] == *count), usage.clone()),
            "cost_usd" => {
                ((found.billed_usd.unwrap_or(0.0) - wanted.as_f64().unwrap()).abs() < 1e-6, json!(found.billed_usd))
            }
            _ => continue,
        };
        if !right {
            faults.push(format!("{}: {key}: expected {wanted}, found {value}", summary.native_id));
        }
    }
    faults
}
