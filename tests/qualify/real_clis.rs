//! The behaviour suite on each real CLI.

use std::time::Duration;

use longhouse_providers::claude::ClaudeProfile;
use longhouse_qualify::model::{Model, Script};
use longhouse_qualify::{Permissions, Profile, pinned_clis};
use serde_json::{Value, json};

use super::{Person, missed};
use crate::world::{Ran, files_under, text};

/// The levels that a machine with no proofs shows, and the README with it, are those that proofs give.
fn assert_bears_out_the_release(person: &Person, provider: &str) {
    let (proved, released) = (person.provider(provider), Person::new().provider(provider));
    assert_eq!(proved["capabilities"], released["capabilities"]);
    assert_eq!(proved["version"], released["tested_version"]);
    for (action, level) in proved["capabilities"].as_object().unwrap() {
        let is_judged = proved["judged_here"].as_array().unwrap().contains(&json!(action));
        assert_eq!(level, if is_judged { "verified" } else { "unsupported" }, "{action}");
    }
    assert_eq!(proved["facts"]["archive"], "verified");
    assert_eq!(proved["facts"]["background"] == "verified", ["claude", "omp"].contains(&provider));
    for stand_in in ["cursor", "antigravity"] {
        assert_eq!(person.provider(stand_in)["capabilities"]["send"], "unproven");
    }
    person.json(0, &["proofs", "audit"]);
}

pub(crate) fn passes(provider: &str) {
    let person = Person::with_pinned(provider);
    assert_eq!(person.qualify(0, &[provider])["evidence_class"], "live_no_token");
    assert_bears_out_the_release(&person, provider);
    assert_eq!(person.world.sessions(), [Value::Null; 0]);
    let mut folders: Vec<_> = person.world.home().read_dir_utf8().unwrap().map(|it| it.unwrap().into_path()).collect();
    folders.sort();
    assert_eq!(folders, [".local", "bin", "tmp"].map(|name| person.world.path(name)));
}

fn survives_faults(provider: &str) {
    let report = Person::with_pinned(provider).qualify(0, &[provider, "--scenario", "faults"]);
    assert_eq!(report["checks"].as_array().unwrap().len(), 3);
}

macro_rules! on {
    ($provider:ident: $($check:ident),*) => {
        mod $provider {
            $(
                #[test]
                #[ignore = "needs the pinned CLI: lab/install-clis"]
                fn $check() {
                    super::$check(stringify!($provider));
                }
            )*
        }
    };
}

// Claude Code passes at the end of the wrapper's test.
on!(claude: survives_faults);
on!(codex: passes, survives_faults);
on!(opencode: passes, survives_faults);
on!(omp: passes, survives_faults);

#[test]
#[ignore = "needs the pinned CLI: lab/install-clis"]
fn a_wrapper_that_breaks_one_capability_withdraws_it_until_it_passes_again() {
    let person = Person::new();
    person.world.add_fixture("claude/tools");
    let (history, id) = (files_under(&person.world.path(".claude")), text(&person.world.sessions()[0]["id"]));
    let resume = || person.attempt(&["resume", &id, "--detach", "--folder", "."]);
    let real = pinned_clis().join("claude");
    // The terminal UI can no longer resume. Print mode, which Console uses, still can.
    let sabotage = r#"[[ " $* " == *" --resume"* && -t 0 ]] && { echo "unknown option --resume" >&2; exit 1; }"#;
    person.install("claude", &format!("{sabotage}\nexec {real} \"$@\""));

    assert_eq!(missed(&person.qualify(1, &["claude"])), ["resume_continues_once: semantic_fail"]);
    let mut expected = Person::new().provider("claude")["capabilities"].take();
    expected["resume"] = json!("failing");
    assert_eq!(person.provider("claude")["capabilities"], expected);
    let refused = resume();
    assert!(refused.code == Some(3) && refused.stderr.contains("[withdrawn]"), "{refused:?}");
    assert!(files_under(&person.world.path(".claude")) == history);

    // A proof speaks only for the version that it names. This one starts nothing.
    let outcome_with = |version: &str| {
        person.install("claude", &format!("[ \"$1\" = --version ] && echo {version}"));
        resume().stderr
    };
    let version = text(&person.provider("claude")["version"]);
    assert!(!outcome_with("99.0.0").contains("[withdrawn]"));
    assert!(outcome_with(&version).contains("[withdrawn]"));

    person.install("claude", &format!("exec {real} \"$@\""));
    person.qualify(0, &["claude"]);
    assert_bears_out_the_release(&person, "claude");
    assert!(!outcome_with(&version).contains("[withdrawn]"));
    assert_eq!(person.world.sessions().len(), 1);
}

#[test]
#[ignore = "needs the pinned CLI: lab/install-clis"]
fn a_record_that_is_not_understood_is_reported_and_withdraws_nothing() {
    let person = Person::new();
    let novelty = r#"for file in ~/.claude/projects/*/*.jsonl; do
        [ -f "$file" ] && echo '{"type":"novelty"}' >> "$file"; done"#;
    person.install("claude", &format!("{novelty}\nexec {} \"$@\"", pinned_clis().join("claude")));

    let report = person.qualify(1, &["claude", "--scenario", "console"]);

    assert_eq!(missed(&report), ["archive_is_whole: semantic_fail"]);
    assert!(text(&report["checks"][1]["reason"]).contains("novelty"), "{report:#}");
    let claude = person.provider("claude");
    assert_eq!([&claude["facts"]["archive"], &claude["capabilities"]["console"]], ["failing", "verified"]);
}

/// The person's model is a scripted one here, so this shows the borrowing of a login and nothing of a real model.
#[test]
#[ignore = "needs the pinned CLI: lab/install-clis"]
fn own_account_uses_the_persons_key_and_model_and_changes_none_of_their_files() {
    let person = Person::with_pinned("claude");
    let model = Model::start(ClaudeProfile.dialect(Permissions::Allowed), Duration::from_secs(60)).unwrap();
    for word in ["Medlar", "Damson"] {
        model.on(word, Script::new().say(word));
    }
    person.world.write(".claude/settings.json", r#"{"model": "their-model"}"#);
    let before = files_under(&person.world.path(".claude"));

    let mut command = person.command(&["qualify", "claude", "--own-account", "--scenario", "console"]);
    command.env("ANTHROPIC_API_KEY", "their-key").env("NO_PROXY", "127.0.0.1");
    let ran = Ran::from(
        command.envs(["ANTHROPIC_BASE_URL", "HTTPS_PROXY"].map(|name| (name, model.url()))).output().unwrap(),
    );

    assert!(ran.code == Some(0) && ran.stdout.contains("live_token"), "{ran:?}");
    let request = model.wait_for("Damson").unwrap();
    assert_eq!((&*request.headers["x-api-key"], &request.body["model"]), ("their-key", &json!("their-model")));
    assert!(files_under(&person.world.path(".claude")) == before);
    let kept = files_under(&person.world.data_folder());
    assert!(!kept.values().any(|bytes| String::from_utf8_lossy(bytes).contains("their-key")));
    person.assert_cleared_away();
}

#[test]
#[ignore = "needs the pinned CLI: lab/install-clis"]
fn a_cli_that_is_only_slow_withdraws_nothing() {
    let person = Person::new();
    let real = pinned_clis().join("claude");
    // Each turn works, and ends only after the qualification has stopped waiting for it.
    let hooks = r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "/bin/sleep 60"}]}]}}"#;
    let slow_down = format!("[[ -t 0 ]] && /bin/mkdir -p .claude && echo '{hooks}' >.claude/settings.json");
    person.install("claude", &format!("{slow_down}\nexec {real} \"$@\""));

    let report = person.qualify(1, &["claude", "--scenario", "helm", "--patience", "30"]);

    let missed = missed(&report);
    assert_eq!(missed[0], "launch_takes_keys: infrastructure_error");
    assert!(text(&report["checks"][0]["reason"]).contains("did not get there"), "{report:#}");
    assert!(!missed.iter().any(|check| check.ends_with("semantic_fail")), "{report:#}");
}
