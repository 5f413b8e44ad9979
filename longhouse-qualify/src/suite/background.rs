//! What every background profile shares.
//!
//! A profile's first check plays the session, and keeps a [`Recording`]. It never waits on the jobs
//! that the host serves, so it passes with their writer disabled too. The other checks are oracles
//! over those kept bytes alone, so anyone who has the evidence can judge it again.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;
use serde_json::Value;

use super::{About, Check};
use crate::rig::{Checked, Host, Miss, Rig, ensure, list, text};

pub(super) const CELL: &str = "background";

const RECORDED: &str = "native_source_is_kept";
const NATIVE: &str = "native.jsonl";
const SERVED: &str = "served.json";

/// The check that plays the session.
pub(crate) const fn recorder(run: fn(&mut Rig) -> Checked) -> Check {
    Check::new(About::Fact(CELL), RECORDED, run)
}

/// An oracle that does not depend on the jobs that are served.
pub(crate) const fn oracle(assertion: &'static str, run: fn(&mut Rig) -> Checked) -> Check {
    Check::new(About::Fact(CELL), assertion, run).after(RECORDED)
}

/// An oracle of the jobs that are served, which a negative control must bring down.
pub(crate) const fn target(assertion: &'static str, run: fn(&mut Rig) -> Checked) -> Check {
    Check::new(About::ServedJobs, assertion, run).after(RECORDED)
}

/// Both sides of one session.
pub(crate) struct Recording {
    /// What the provider itself said, in order.
    pub(crate) native: Vec<Value>,
    /// The full state that the host served, by the profile's name for the moment.
    pub(crate) served: BTreeMap<String, Value>,
}

impl Recording {
    /// Runs `play`, which fills in what is served, and keeps that with the JSON lines that the provider
    /// has written to the file `native`. Both are kept when `play` fails too.
    pub(crate) fn make(
        rig: &mut Rig,
        native: &Utf8Path,
        play: impl FnOnce(&mut Rig, &Host, &mut BTreeMap<String, Value>) -> Checked,
    ) -> Checked {
        let (host, mut served) = (Host::start(rig)?, BTreeMap::new());
        let played = play(rig, &host, &mut served);
        rig.kept.push((SERVED.into(), serde_json::json!(served).to_string().into_bytes()));
        rig.kept.extend(std::fs::read(native).map(|bytes| (NATIVE.into(), bytes)));
        played.and_then(|()| Self::read(&rig.kept).map(drop))
    }

    /// The recording in a scenario's evidence.
    pub(crate) fn read(evidence: &[(String, Vec<u8>)]) -> Checked<Self> {
        let kept = |role| evidence.iter().find(|(known, _)| known == role).map_or(&[][..], |(_, bytes)| bytes);
        let damaged = |error| Miss::Breakdown(format!("the recording cannot be read: {error}"));
        let native = serde_json::Deserializer::from_slice(kept(NATIVE)).into_iter().collect::<Result<Vec<_>, _>>();
        let native = native.map_err(damaged)?;
        if native.is_empty() {
            return Err(Miss::Breakdown("the native source is missing".into()));
        }
        Ok(Self { native, served: serde_json::from_slice(kept(SERVED)).map_err(damaged)? })
    }

    /// What was served at a moment.
    pub(crate) fn at(&self, moment: &str) -> &Value {
        self.served.get(moment).unwrap_or(&Value::Null)
    }

    /// Checks that exactly these jobs, each an id and a kind, were served as running at that moment.
    pub(crate) fn ensure_served(&self, moment: &str, jobs: &BTreeSet<(&str, &str)>) -> Checked {
        let work = &self.at(moment)["background"];
        let served: BTreeSet<_> = list(&work["items"]).iter().map(|it| (text(&it["id"]), text(&it["kind"]))).collect();
        let state = if jobs.is_empty() { "none" } else { "active" };
        ensure!(work["state"] == state && served == *jobs, "the provider lists {jobs:?}, and the host serves {work}");
        Ok(())
    }
}

/// A place at which a job waits, until the profile has looked.
pub(crate) mod gate {
    use crate::rig::{Checked, Rig};

    pub(crate) fn command(name: &str) -> String {
        format!("touch at-{name}; until test -e open-{name}; do sleep 0.2; done")
    }

    pub(crate) fn reach(rig: &Rig, name: &str) -> Checked {
        let reached = rig.until("a job to reach its gate", || Ok(rig.has_file(&format!("at-{name}")).then_some(())));
        reached.map_err(|miss| rig.if_the_model_obeys(miss))
    }

    pub(crate) fn open(rig: &Rig, name: &str) -> Checked {
        Ok(std::fs::write(rig.world.workspace().join(format!("open-{name}")), "")?)
    }
}
