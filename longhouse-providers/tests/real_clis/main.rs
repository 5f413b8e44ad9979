//! The real CLI of each provider that has a profile, against the scripted model.
//!
//! The tests are ignored, because they need the pinned CLIs from `lab/install-clis`.
#![allow(clippy::unwrap_used)]

mod one_shot;
#[cfg(feature = "opencode")]
mod opencode;
mod terminal;

use std::process::ExitCode;
use std::sync::Arc;

use libtest_mimic::{Arguments, Trial};
use longhouse_core::Environment;
use longhouse_providers::registry;
use longhouse_qualify::{Profile, WithProfile};

/// A test's name, and its body.
type Test = (&'static str, fn(Arc<dyn Profile>));

fn main() -> ExitCode {
    if let Some(code) = longhouse_control::run_helper(registry) {
        return code;
    }
    let mut trials = Vec::new();
    for profile in registry(&Environment::new("/nonexistent")).iter().filter_map(WithProfile::profile) {
        // A CLI that is driven only over ACP has these checks in `tests/acp`.
        let Some(ui) = profile.terminal_ui() else { continue };
        let mut tests = one_shot::TESTS.to_vec();
        tests.push(("permits_in_its_terminal", terminal::permits));
        if ui.asks_questions {
            tests.push(("answers_in_its_terminal", terminal::answers));
        }
        for (name, test) in tests {
            let profile = Arc::clone(&profile);
            trials.push(ignored(format!("{}::{name}", profile.provider()), move || test(profile)));
        }
    }
    #[cfg(feature = "opencode")]
    trials.push(ignored("opencode::a_resume_keeps_its_profile".into(), opencode::a_resume_keeps_its_profile));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn ignored(name: String, test: impl FnOnce() + Send + 'static) -> Trial {
    let run = move || {
        test();
        Ok(())
    };
    Trial::test(name, run).with_ignored_flag(true)
}
