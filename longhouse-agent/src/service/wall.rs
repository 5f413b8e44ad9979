//! The wall: what waits, what runs, and what ran lately.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use longhouse_archive::Filter;
use longhouse_core::control::RunState;

use super::notes::NoteState;
use super::{Disposition, Result, Service, Status, session_of};

/// How many sessions the wall shows unless it is asked for more.
pub const DEFAULT_WALL_ROWS: usize = 50;
/// The most that it shows.
const MAX_WALL_ROWS: usize = 200;
const RECENT: SignedDuration = SignedDuration::from_hours(7 * 24);

impl Service {
    /// The sessions that pass the filter: those that wait for a person, then those that run, however
    /// old, then the open ones of the last seven days. Each group has its newest activity first.
    pub async fn wall(&self, filter: &Filter) -> Result<Vec<Status>> {
        let filter = filter.clone();
        let limit = filter.limit.unwrap_or(MAX_WALL_ROWS).min(MAX_WALL_ROWS);
        let (runs, sightings) = tokio::join!(self.control.list(), self.live_sessions(filter.provider.as_ref()));
        let reported_states = self.reported_states.clone();
        self.with_archive(move |archive| {
            let now = Timestamp::now();
            let notes = archive.all_notes()?;
            let mut recent = filter.clone();
            recent.since = filter.since.or_else(|| filter.until.unwrap_or(now).checked_sub(RECENT).ok());
            // A closed session is left out below, and must not take the place of an open one.
            recent.limit = Some(limit + notes.len());
            let mut sessions = archive.sessions(&recent)?;

            let asking = notes.iter().filter(|(_, notes)| !NoteState::read(notes).ledger.pending(now).is_empty());
            let busy = reported_states.iter().filter(|(_, state)| state.is_live() || state.is_waiting());
            for id in sightings.keys().chain(asking.map(|(id, _)| id)).chain(busy.map(|(id, _)| id)) {
                match archive.session(id.as_str()) {
                    Err(longhouse_archive::Error::NotFound(_)) => {}
                    found => sessions.push(found?),
                }
            }
            for run in runs.iter().filter(|run| run.run != RunState::Ended) {
                sessions.push(session_of(archive, run)?);
            }
            sessions.retain(|session| filter.passes(session));
            sessions.sort_by(|a, b| a.id.cmp(&b.id));
            sessions.dedup_by(|a, b| a.id == b.id);

            let mut runs: BTreeMap<_, _> = runs.into_iter().map(|run| (run.session.id.clone(), run)).collect();
            let status = |session: longhouse_archive::Session| {
                let id = session.id.clone();
                Status::new(
                    session,
                    runs.remove(&id),
                    sightings.get(&id),
                    reported_states.get(&id),
                    notes.get(&id).map_or(&[], Vec::as_slice),
                )
            };
            let mut wall: Vec<_> = sessions.into_iter().map(status).collect();
            wall.retain(|Status { state, .. }| {
                state.disposition == Disposition::Open || state.is_live() || state.is_waiting()
            });
            wall.sort_by_key(|Status { session, state }| {
                Reverse((state.is_waiting(), state.is_live(), session.summary.last_activity_at))
            });
            wall.truncate(limit);
            Ok(wall)
        })
        .await
    }
}
