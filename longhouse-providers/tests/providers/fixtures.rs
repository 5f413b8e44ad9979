//! Runs every registered provider on its fixtures, which are the folders `tests/fixtures/PROVIDER/CASE`.
//!
//! `LONGHOUSE_FIXTURES` names another folder of recordings with the same layout. Only the providers that
//! have a folder there are checked, and no snapshots.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{Environment, Event, EventKind, Provider, ProviderId, Transcript, testing};
use longhouse_providers::registry;
use serde_json::{Value, json};

#[test]
fn every_provider_has_a_fixture() {
    for provider in provider_ids() {
        let folder = own_root().join(provider.as_str());
        assert!(!cases_of(&provider, &own_root()).is_empty(), "{folder} needs a case: a `home` and an `expected.json`");
    }
}

#[test]
fn fixtures_read_as_scripted() {
    let mut report = Vec::new();
    for case in selected_cases() {
        for fault in faults(&case.folder, &case.read()) {
            report.push(format!("{}: {fault}", case.folder));
        }
    }
    assert!(report.is_empty(), "{}", report.join("\n"));
}

#[test]
fn fixtures_conform() {
    let cases = selected_cases();
    // This is the slow check, so each provider has a thread.
    std::thread::scope(|scope| {
        for cases in cases.chunk_by(|one, next| one.provider == next.provider) {
            scope.spawn(move || {
                for case in cases {
                    testing::conformance(&case.home(), |environment| case.provider_in(environment));
                }
            });
        }
    });
}

#[test]
fn fixtures_match_their_snapshots() {
    for case in all_cases(&own_root()) {
        let mut settings = insta::Settings::clone_current();
        settings.set_snapshot_path(format!("snapshots/{}", case.provider));
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        settings.bind(|| insta::assert_snapshot!(case.folder.file_name().unwrap(), testing::outline(&case.read())));
    }
}

/// One recording of one provider.
struct Case {
    provider: ProviderId,
    folder: Utf8PathBuf,
}

impl Case {
    fn home(&self) -> Utf8PathBuf {
        self.folder.join("home")
    }

    fn provider_in(&self, environment: &Environment) -> Provider {
        registry(environment).get(&self.provider).unwrap().clone()
    }

    fn read(&self) -> Vec<Transcript> {
        testing::read_all(&self.provider_in(&Environment::new(self.home())))
    }
}

fn provider_ids() -> Vec<ProviderId> {
    registry(&Environment::new("/nonexistent")).iter().map(|provider| provider.id().clone()).collect()
}

/// The cases under `LONGHOUSE_FIXTURES` if it is set, and otherwise the project's own.
fn selected_cases() -> Vec<Case> {
    let Ok(root) = std::env::var("LONGHOUSE_FIXTURES") else { return all_cases(&own_root()) };
    let cases = all_cases(root.as_ref());
    assert!(!cases.is_empty(), "{root} has no case of a provider in this build");
    cases
}

fn all_cases(root: &Utf8Path) -> Vec<Case> {
    provider_ids().iter().flat_map(|provider| cases_of(provider, root)).collect()
}

fn cases_of(provider: &ProviderId, root: &Utf8Path) -> Vec<Case> {
    let folder = root.join(provider.as_str());
    if !folder.exists() {
        return Vec::new();
    }
    let mut folders: Vec<_> = folder.read_dir_utf8().unwrap().map(|case| case.unwrap().into_path()).collect();
    folders.retain(|folder| folder.join("expected.json").exists());
    folders.sort();
    folders.into_iter().map(|folder| Case { provider: provider.clone(), folder }).collect()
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
