//! Repairing a session's stored clocks. It changes the catalog, and never a kept byte.

use jiff::Timestamp;
use longhouse_core::{ErrorCode, Provider, Summary};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::timeline::View;
use crate::{Archive, Session};

/// When a session began, and when it was last active.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[expect(missing_docs, reason = "they are those of a summary")]
#[non_exhaustive]
pub struct Clocks {
    #[schemars(with = "Option<longhouse_core::schema::DateTime>")]
    pub started_at: Option<Timestamp>,
    #[schemars(with = "Option<longhouse_core::schema::DateTime>")]
    pub last_activity_at: Option<Timestamp>,
}

impl From<&Summary> for Clocks {
    fn from(summary: &Summary) -> Self {
        Self { started_at: summary.started_at, last_activity_at: summary.last_activity_at }
    }
}

/// A request to give a session the clocks of its source, if it still has the expected ones.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[expect(missing_docs, reason = "the fields are named for what they hold")]
pub struct ClockRepair {
    pub session_id: String,
    #[schemars(with = "Option<longhouse_core::schema::DateTime>")]
    pub expected_started_at: Option<Timestamp>,
    #[schemars(with = "Option<longhouse_core::schema::DateTime>")]
    pub expected_last_activity_at: Option<Timestamp>,
    #[schemars(with = "Option<longhouse_core::schema::DateTime>")]
    pub source_started_at: Option<Timestamp>,
    #[schemars(with = "Option<longhouse_core::schema::DateTime>")]
    pub source_last_activity_at: Option<Timestamp>,
}

/// The result of a [`ClockRepair`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "result", rename_all = "snake_case")]
#[non_exhaustive]
pub enum ClockVerdict {
    /// It is not allowed.
    Refused {
        /// A stable code for scripts.
        code: ErrorCode,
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

fn refused(code: ErrorCode, reason: &str) -> ClockVerdict {
    ClockVerdict::Refused { code, reason: reason.into() }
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
            return refused(ErrorCode::SourceClockMissing, "the source does not give both clocks");
        };
        if stored == self.source() {
            ClockVerdict::Unchanged
        } else if stored != expected {
            ClockVerdict::Conflict { stored }
        } else if stored.started_at.is_some_and(|stored| start > stored) {
            refused(ErrorCode::StartMovesLater, "the source's start is later than the stored one")
        } else if start > activity {
            refused(ErrorCode::StartAfterActivity, "the source's start is later than its last activity")
        } else if stored.last_activity_at.is_none_or(|stored| activity > stored) {
            refused(ErrorCode::ActivityMovesLater, "only an import moves the last activity later")
        } else {
            ClockVerdict::WouldRepair
        }
    }
}

impl Archive {
    /// The repair that would give a session the clocks that its evidence gives when decoded afresh.
    pub fn plan_clock_repair(&self, session: &Session) -> Result<ClockRepair> {
        let source = self.catalog.snapshot(|| {
            let stored = self.require(&session.id)?;
            let kept = View::whole(&self.catalog, stored.scope);
            self.provider(&stored.provider)?.summary(&stored.native_id, &kept).map_err(Error::from_kept)
        })?;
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
            return self.catalog.snapshot(|| self.judge_and_repair_clock(repair, false));
        }
        let _lock = self.catalog.lock()?;
        self.catalog.write(|| self.judge_and_repair_clock(repair, true))
    }

    fn judge_and_repair_clock(&self, repair: &ClockRepair, apply: bool) -> Result<ClockVerdict> {
        let session = match self.session(&repair.session_id) {
            Err(error @ Error::NotFound(_)) => return Ok(refused(ErrorCode::NotFound, &error.to_string())),
            session => session?,
        };
        if !self.registry.get(&session.summary.provider).is_some_and(Provider::has_clock_repair) {
            let reason = format!("the clocks of {} are not repaired", session.summary.provider);
            return Ok(refused(ErrorCode::NotCursor, &reason));
        }
        match repair.judge(Clocks::from(&session.summary)) {
            ClockVerdict::WouldRepair if apply => {
                self.catalog.set_clocks(self.require(&session.id)?.key, repair.source())?;
                Ok(ClockVerdict::Repaired)
            }
            verdict => Ok(verdict),
        }
    }
}
