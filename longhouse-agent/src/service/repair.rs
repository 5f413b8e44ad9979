//! The repairs. Each previews or applies by the same code, can be repeated, and edits no transcript.

use jiff::Timestamp;
use longhouse_archive::{ClockRepair, ClockVerdict, Clocks, Filter, Note, Session};
use longhouse_control::Expired;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::notes::NoteState;
use super::{Error, Result, Service, blocking};

/// A clock repair, and its result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ClockReport {
    /// What was asked for.
    #[serde(flatten)]
    pub repair: ClockRepair,
    /// The result.
    #[serde(flatten)]
    pub verdict: ClockVerdict,
}

impl Service {
    /// `interaction.expire_due.v2`: records the expiries that are due at `now`, and closes the runs
    /// that are over, in one session or in all. Each session is judged afresh under its own lock.
    pub async fn expire_due(&self, now: Timestamp, dry_run: bool, session: Option<&str>) -> Result<Expired> {
        let only = match session {
            Some(id) => Some(self.session(id).await?.id),
            None => None,
        };
        let (control, asked) = (self.control.clone(), only.clone());
        let mut report = blocking(move || control.expire_due(now, dry_run, asked.as_ref())).await?;
        self.with_archive(move |archive| {
            for (id, notes) in archive.all_notes()? {
                let mut due = NoteState::read(&notes).ledger.due(now);
                if due.is_empty() || only.as_ref().is_some_and(|only| *only != id) {
                    continue;
                }
                if !dry_run {
                    due = archive.annotate(&archive.session(id.as_str())?, |notes| {
                        let due = NoteState::read(notes).ledger.due(now);
                        Ok::<_, Error>((due.iter().cloned().map(Box::new).map(Note::Interaction).collect(), due))
                    })?;
                }
                report.add_waits(&id, &due);
            }
            Ok(report)
        })
        .await
    }

    /// `storage.cursor.activity.repair.v2`: gives one session the clocks that the request names.
    pub async fn repair_clock(&self, repair: ClockRepair, dry_run: bool) -> Result<ClockReport> {
        self.with_archive(move |archive| Ok(ClockReport { verdict: archive.repair_clock(&repair, dry_run)?, repair }))
            .await
    }

    /// Gives one session the clocks of its kept evidence. With no `session`, it does so for each
    /// that can be repaired and whose clocks differ from those.
    pub async fn repair_clocks(&self, session: Option<&str>, dry_run: bool) -> Result<Vec<ClockReport>> {
        let named = session.map(str::to_owned);
        self.with_archive(move |archive| {
            let mut repairs = Vec::new();
            match named {
                Some(id) => repairs.push(archive.plan_clock_repair(&archive.session(&id)?)?),
                None => {
                    for session in repairable(archive)? {
                        let repair = archive.plan_clock_repair(&session)?;
                        if repair.source() != Clocks::from(&session.summary) {
                            repairs.push(repair);
                        }
                    }
                }
            }
            let run = |repair| Ok(ClockReport { verdict: archive.repair_clock(&repair, dry_run)?, repair });
            repairs.into_iter().map(run).collect()
        })
        .await
    }
}

fn repairable(archive: &longhouse_archive::Archive) -> Result<Vec<Session>> {
    let mut sessions = Vec::new();
    for provider in archive.registry().iter().filter(|provider| provider.has_clock_repair()) {
        for hidden in [false, true] {
            let mut filter = Filter::default();
            filter.provider = Some(provider.id().clone());
            filter.subagents = true;
            filter.hidden = hidden;
            sessions.extend(archive.sessions(&filter)?);
        }
    }
    Ok(sessions)
}
