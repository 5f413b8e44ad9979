//! Repairing a session's stored clocks. It changes the catalog, and never a kept byte.

use jiff::Timestamp;
use longhouse_core::{Provider, Summary};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::evidence::KeptScope;
use crate::{Archive, Session};

/// When a session began, and when it was last active.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "they are those of a summary")]
#[non_exhaustive]
pub struct Clocks {
    pub started_at: Option<Timestamp>,
    pub last_activity_at: Option<Timestamp>,
}

impl From<&Summary> for Clocks {
    fn from(summary: &Summary) -> Self {
        Self { started_at: summary.started_at, last_activity_at: summary.last_activity_at }
    }
}

/// A request to give a session the clocks of its source, if it still has the expected ones.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the fields are named for what they hold")]
pub struct ClockRepair {
    pub session_id: String,
    pub expected_started_at: Option<Timestamp>,
    pub expected_last_activity_at: Option<Timestamp>,
    pub source_started_at: Option<Timestamp>,
    pub source_last_activity_at: Option<Timestamp>,
}

/// What a [`ClockRepair`] came to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "result", rename_all = "snake_case")]
#[non_exhaustive]
pub enum ClockVerdict {
    /// It is not allowed.
    Refused {
        /// A stable code for scripts.
        code: String,
        /// The cause.
        reason: String,
    },
    /// The stored clocks are the source's already.
    Unchanged,
    /// The stored clocks are not the expected ones.
    Conflict {
        /// What they are.
        stored: Clocks,
    },
    /// Applying it would change them.
    WouldRepair,
    /// They were changed.
    Repaired,
}

fn refused(code: &str, reason: &str) -> ClockVerdict {
    ClockVerdict::Refused { code: code.into(), reason: reason.into() }
}

impl ClockRepair {
    /// The clocks that it would give.
    pub fn source(&self) -> Clocks {
        Clocks { started_at: self.source_started_at, last_activity_at: self.source_last_activity_at }
    }

    fn judge(&self, stored: Clocks) -> ClockVerdict {
        let expected =
            Clocks { started_at: self.expected_started_at, last_activity_at: self.expected_last_activity_at };
        let Some((start, activity)) = self.source_started_at.zip(self.source_last_activity_at) else {
            return refused("source_clock_missing", "the source does not give both clocks");
        };
        if stored == self.source() {
            ClockVerdict::Unchanged
        } else if stored != expected {
            ClockVerdict::Conflict { stored }
        } else if stored.started_at.is_some_and(|stored| start > stored) {
            refused("start_moves_later", "the source's start is later than the stored one")
        } else if start > activity {
            refused("start_after_activity", "the source's start is later than its last activity")
        } else if stored.last_activity_at.is_none_or(|stored| activity > stored) {
            refused("activity_moves_later", "only an import moves the last activity later")
        } else {
            ClockVerdict::WouldRepair
        }
    }
}

impl Archive {
    /// The repair that would give a session the clocks that its evidence gives when decoded afresh.
    pub fn plan_clock_repair(&self, session: &Session) -> Result<ClockRepair> {
        let Summary { provider: name, native_id, .. } = &session.summary;
        let provider = self.registry.get(name).ok_or_else(|| Error::NoRenderer(name.clone()))?;
        let kept = KeptScope { catalog: &self.catalog, scope: session.scope };
        let source = self.catalog.snapshot(|| provider.summary(native_id, &kept).map_err(Error::from_kept))?;
        Ok(ClockRepair {
            session_id: session.id.to_string(),
            expected_started_at: session.summary.started_at,
            expected_last_activity_at: session.summary.last_activity_at,
            source_started_at: source.started_at,
            source_last_activity_at: source.last_activity_at,
        })
    }

    /// Judges a repair, and unless it is a dry run, changes both clocks in one write. A retry is safe.
    pub fn repair_clock(&mut self, repair: &ClockRepair, dry_run: bool) -> Result<ClockVerdict> {
        if dry_run {
            return self.catalog.snapshot(|| self.mend_clock(repair, false));
        }
        let _lock = self.catalog.lock()?;
        self.catalog.write(|| self.mend_clock(repair, true))
    }

    fn mend_clock(&self, repair: &ClockRepair, apply: bool) -> Result<ClockVerdict> {
        let session = match self.session(&repair.session_id) {
            Err(error @ Error::NotFound(_)) => return Ok(refused("not_found", &error.to_string())),
            session => session?,
        };
        if !self.registry.get(&session.summary.provider).is_some_and(Provider::has_clock_repair) {
            let repairable = self.registry.iter().filter(|provider| provider.has_clock_repair());
            let names = repairable.map(|provider| provider.id().as_str()).collect::<Vec<_>>().join("_or_");
            let reason = format!("the clocks of {} are not repaired", session.summary.provider);
            return Ok(refused(&format!("not_{names}"), &reason));
        }
        match repair.judge(Clocks::from(&session.summary)) {
            ClockVerdict::WouldRepair if apply => {
                self.catalog.set_clocks(session.key, repair.source()).map(|()| ClockVerdict::Repaired)
            }
            verdict => Ok(verdict),
        }
    }
}
