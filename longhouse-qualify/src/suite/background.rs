//! For writing the [scenario](crate::Profile::background_scenario) that proves a provider's background work.
//!
//! Its first check, the [`recorder`], runs a session and keeps a [`Recording`]. That check never waits
//! for the jobs that the host serves, so it also passes in a negative control, which stops them being
//! reported. The other checks judge the recording alone, so anyone who has the evidence can judge it again.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;
use serde_json::Value;

use super::{About, Body};
pub use super::{Check, Scenario};
use crate::Permissions;
#[doc(inline)]
pub use crate::ensure;
pub use crate::harness::{CheckError, CheckResult, Harness, Host, Prompt, list, text};

pub(super) const CAPABILITY: &str = "background";

const RECORDED: &str = "native_source_is_kept";
const NATIVE: &str = "native.jsonl";
const SERVED: &str = "served.json";

impl Scenario {
    /// A background scenario, in a world whose CLI never asks for permission.
    ///
    /// `source` is the source code of its checks, from `include_str!`. Its proofs carry a digest of that.
    pub const fn background(name: &'static str, checks: &'static [Check], source: &'static str) -> Self {
        Self { name, permissions: Permissions::Allowed, checks, source }
    }
}

/// The check that runs the session, and calls [`Recording::make`].
pub const fn recorder(run: fn(&mut Harness) -> CheckResult) -> Check {
    Check::new(About::Fact(CAPABILITY), RECORDED, run)
}

/// A check of the recording that does not depend on the jobs that are served.
pub const fn oracle(assertion: &'static str, judge: fn(&Recording) -> CheckResult) -> Check {
    Check::with_body(About::Fact(CAPABILITY), assertion, Body::Oracle(judge)).after(RECORDED)
}

/// A check of the jobs that are served. It must fail in a negative control.
pub const fn target(assertion: &'static str, judge: fn(&Recording) -> CheckResult) -> Check {
    Check { about: About::ServedJobs, ..oracle(assertion, judge) }
}

/// What the provider said in one session, and what the host served of it.
pub struct Recording {
    /// What the provider itself said, in order.
    pub native: Vec<Value>,
    /// The full state that the host served, by the scenario's name for the moment.
    pub served: BTreeMap<String, Value>,
}

impl Recording {
    /// Runs `play`, which fills in what is served, and keeps that with the JSON lines that the provider
    /// has written to the file `native`. Both are kept when `play` fails too.
    pub fn make(
        harness: &mut Harness,
        native: &Utf8Path,
        play: impl FnOnce(&mut Harness, &Host, &mut BTreeMap<String, Value>) -> CheckResult,
    ) -> CheckResult {
        let host = Host::start(harness)?;
        let mut served = BTreeMap::new();
        let played = play(harness, &host, &mut served);
        harness.evidence.push((SERVED.into(), serde_json::json!(served).to_string().into_bytes()));
        if let Ok(bytes) = std::fs::read(native) {
            harness.evidence.push((NATIVE.into(), bytes));
        }
        played.and_then(|()| Self::read(&harness.evidence).map(drop))
    }

    /// The recording in a scenario's evidence.
    pub(crate) fn read(evidence: &[(String, Vec<u8>)]) -> CheckResult<Self> {
        let file = |role| evidence.iter().find(|(known, _)| known == role).map_or(&[][..], |(_, bytes)| bytes);
        let damaged = |error| CheckError::Infrastructure(format!("the recording cannot be read: {error}"));
        let native = serde_json::Deserializer::from_slice(file(NATIVE)).into_iter().collect::<Result<Vec<_>, _>>();
        let native = native.map_err(damaged)?;
        if native.is_empty() {
            return Err(CheckError::Infrastructure("the native source is missing".into()));
        }
        Ok(Self { native, served: serde_json::from_slice(file(SERVED)).map_err(damaged)? })
    }

    /// What was served at a moment.
    pub fn at(&self, moment: &str) -> &Value {
        self.served.get(moment).unwrap_or(&Value::Null)
    }

    /// Checks that exactly these jobs, each an id and a kind, were served as running at that moment.
    pub fn ensure_served(&self, moment: &str, jobs: &BTreeSet<(&str, &str)>) -> CheckResult {
        let work = &self.at(moment)["background"];
        let served: BTreeSet<_> = list(&work["items"]).iter().map(|it| (text(&it["id"]), text(&it["kind"]))).collect();
        let state = if jobs.is_empty() { "none" } else { "active" };
        ensure!(work["state"] == state && served == *jobs, "the provider lists {jobs:?}, and the host serves {work}");
        Ok(())
    }
}

/// Named points at which a job waits until the scenario lets it go on.
pub mod gate {
    use crate::harness::{CheckResult, Harness};

    /// The shell command that waits at a gate.
    pub fn command(name: &str) -> String {
        format!("touch at-{name}; until test -e open-{name}; do sleep 0.2; done")
    }

    /// Waits until a job has reached a gate.
    pub fn reach(harness: &Harness, name: &str) -> CheckResult {
        let reached =
            harness.until("a job to reach its gate", || Ok(harness.has_file(&format!("at-{name}")).then_some(())));
        reached.map_err(|error| harness.unless_real_model(error))
    }

    /// Lets the job at a gate go on.
    pub fn open(harness: &Harness, name: &str) -> CheckResult {
        Ok(std::fs::write(harness.world.workspace().join(format!("open-{name}")), "")?)
    }
}
