//! When a wait is pending, and how it ends.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::{Expiry, Holder, JournalEntry, JournalEvent, Phase, Refusal, Wait, WaitKind, WaitOutcome};
use crate::RunId;

/// The runs and waits of one session.
///
/// It stores what was observed and derives the rest, so entries may come in any order and more
/// than once. A wait ends at the earliest event that can end it. A lack of events never ends one.
#[derive(Clone, Debug, Default)]
pub struct Ledger {
    starts: BTreeMap<RunId, Timestamp>,
    exits: BTreeMap<RunId, Timestamp>,
    exits_without_run: BTreeSet<Timestamp>,
    activity: BTreeMap<RunId, BTreeSet<(Timestamp, Activity)>>,
    asked: BTreeMap<String, Asked>,
    settled: BTreeMap<String, (Timestamp, WaitOutcome)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Activity {
    Working,
    Idle,
}

#[derive(Clone, Debug)]
struct Asked {
    wait: Wait,
    run: Option<RunId>,
    first_seen: Timestamp,
    last_seen: Timestamp,
}

/// When each run ended, and the exits that could not be given to one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RunEnds {
    /// The time of each exit. A run's connections end then too.
    pub ended: BTreeMap<RunId, Timestamp>,
    /// Exits that no run could own.
    pub unmatched: Vec<Timestamp>,
    /// Exits that several runs could own.
    pub ambiguous: Vec<Timestamp>,
}

impl Ledger {
    /// Takes in an entry of the session's journal.
    pub fn record(&mut self, entry: &JournalEntry) {
        let at = entry.at;
        match (&entry.event, entry.run.clone()) {
            (JournalEvent::Started { .. }, Some(run)) => keep_earliest(&mut self.starts, run, at),
            (JournalEvent::Ended { .. }, Some(run)) => keep_earliest(&mut self.exits, run, at),
            (JournalEvent::Ended { .. }, None) => {
                self.exits_without_run.insert(at);
            }
            (JournalEvent::Phase { phase }, Some(run)) => {
                let activity = match phase {
                    Phase::Thinking | Phase::Executing => Activity::Working,
                    Phase::Idle => Activity::Idle,
                    _ => return,
                };
                self.activity.entry(run).or_default().insert((at, activity));
            }
            (JournalEvent::Asked { wait }, run) => {
                let new = Asked { wait: wait.clone(), run, first_seen: at, last_seen: at };
                let known = self.asked.entry(wait.id.clone()).or_insert_with(|| new.clone());
                let last_seen = known.last_seen.max(at);
                if at < known.first_seen {
                    *known = new;
                }
                known.last_seen = last_seen;
            }
            (JournalEvent::Settled { wait, outcome }, _) => {
                keep_earliest(&mut self.settled, wait.clone(), (at, *outcome))
            }
            _ => {}
        }
    }

    /// Whether this wait was ever asked.
    pub fn knows(&self, wait: &str) -> bool {
        self.asked.contains_key(wait)
    }

    /// The waits that are still open, oldest first.
    pub fn pending(&self, now: Timestamp) -> Vec<&Wait> {
        let ends = self.run_ends();
        let mut open: Vec<_> = self.unsettled().filter(|asked| self.expiry(asked, &ends, now).is_none()).collect();
        open.sort_by_key(|asked| asked.first_seen);
        open.into_iter().map(|asked| &asked.wait).collect()
    }

    /// When and how a wait ended. `None` while it is pending, or if it was never asked.
    pub fn outcome(&self, wait: &str, now: Timestamp) -> Option<(Timestamp, WaitOutcome)> {
        let expired = self.expiry(self.asked.get(wait)?, &self.run_ends(), now);
        expired.into_iter().chain(self.settled.get(wait).copied()).min()
    }

    /// Tells whoever answers too late what became of a wait. `by` ends the sentence, as "at its terminal" does.
    pub fn describe_outcome(&self, wait: &str, by: &str, now: Timestamp) -> Option<String> {
        let is_question = self.asked.get(wait)?.wait.kind == WaitKind::Question;
        let what = match self.outcome(wait, now)?.1 {
            WaitOutcome::Resolved if is_question => format!("it was already answered {by}"),
            WaitOutcome::Resolved => format!("it was already allowed {by}"),
            WaitOutcome::Rejected if is_question => format!("it was already dismissed {by}"),
            WaitOutcome::Rejected => format!("it was already denied {by}"),
            WaitOutcome::Failed => format!("it was already answered {by}, though the provider has not confirmed that"),
            WaitOutcome::Expired(Expiry::Deadline) => "nobody answered it before its deadline".into(),
            WaitOutcome::Expired(Expiry::ExecutionEnded) => "its run ended before anyone answered".into(),
            WaitOutcome::Expired(Expiry::ProviderContinued) => "the provider has gone on without an answer".into(),
            WaitOutcome::Expired(Expiry::Superseded) => "a newer request has taken its place".into(),
        };
        Some(format!("too late: {what}"))
    }

    /// The wait, if it is still pending and can be answered remotely.
    pub fn answerable(&self, wait: &str, now: Timestamp) -> Result<&Wait, Refusal> {
        let wait = self.pending(now).into_iter().find(|pending| pending.id == wait).ok_or(Refusal::NotPending)?;
        wait.answerable.then_some(wait).ok_or(Refusal::NotAnswerable)
    }

    /// Journal entries for the waits that have expired and are not yet recorded as settled. Once they are
    /// recorded, they are final and no longer returned.
    pub fn due(&self, now: Timestamp) -> Vec<JournalEntry> {
        let ends = self.run_ends();
        let entry = |asked: &Asked| {
            let (at, outcome) = self.expiry(asked, &ends, now)?;
            let settled = JournalEvent::Settled { wait: asked.wait.id.clone(), outcome };
            Some(JournalEntry::new(at, asked.run.clone(), settled))
        };
        self.unsettled().filter_map(entry).collect()
    }

    /// When each run ended. An exit that names no run goes to the only one that could own it.
    pub fn run_ends(&self) -> RunEnds {
        let mut ends = RunEnds { ended: self.exits.clone(), ..RunEnds::default() };
        for &at in &self.exits_without_run {
            let mut open = self.starts.iter().filter(|(run, started)| **started <= at && !ends.ended.contains_key(run));
            match (open.next(), open.next()) {
                (Some((run, _)), None) => {
                    ends.ended.insert(run.clone(), at);
                }
                (Some(_), Some(_)) => ends.ambiguous.push(at),
                (None, _) => ends.unmatched.push(at),
            }
        }
        ends
    }

    fn unsettled(&self) -> impl Iterator<Item = &Asked> {
        self.asked.values().filter(|asked| !self.settled.contains_key(&asked.wait.id))
    }

    fn expiry(&self, asked: &Asked, ends: &RunEnds, now: Timestamp) -> Option<(Timestamp, WaitOutcome)> {
        let causes = [
            (asked.wait.deadline.filter(|deadline| *deadline <= now), Expiry::Deadline),
            (execution_end(asked, ends), Expiry::ExecutionEnded),
            (self.continued_at(asked), Expiry::ProviderContinued),
            (self.superseded_at(asked), Expiry::Superseded),
        ];
        causes.into_iter().filter_map(|(at, expiry)| Some((at?, WaitOutcome::Expired(expiry)))).min()
    }

    /// When the run that asked a question had since worked and gone idle.
    fn continued_at(&self, asked: &Asked) -> Option<Timestamp> {
        if (asked.wait.kind, asked.wait.holder) != (WaitKind::Question, Holder::Execution) {
            return None;
        }
        let mut since = self.activity.get(asked.run.as_ref()?)?.iter().filter(|(at, _)| *at > asked.first_seen);
        since.find(|(_, activity)| *activity == Activity::Working)?;
        since.find(|(_, activity)| *activity == Activity::Idle).map(|(at, _)| *at)
    }

    /// When a newer exclusive wait of the same kind replaced this one.
    fn superseded_at(&self, asked: &Asked) -> Option<Timestamp> {
        let replaces = |newer: &&Asked| {
            newer.wait.exclusive
                && newer.first_seen > asked.first_seen
                && (newer.wait.kind, newer.wait.holder) == (asked.wait.kind, asked.wait.holder)
                // A late request of an ended run must not displace one of the run after it.
                && (newer.run == asked.run || asked.wait.holder == Holder::Durable)
        };
        self.asked.values().filter(replaces).map(|newer| newer.first_seen).min()
    }
}

fn execution_end(asked: &Asked, ends: &RunEnds) -> Option<Timestamp> {
    match (asked.wait.holder, &asked.run) {
        (Holder::Durable, _) => None,
        (_, Some(run)) => ends.ended.get(run).copied(),
        (_, None) => ends.ended.values().copied().filter(|exit| asked.last_seen <= *exit).min(),
    }
}

fn keep_earliest<K: Ord, V: Ord + Copy>(map: &mut BTreeMap<K, V>, key: K, value: V) {
    map.entry(key).and_modify(|known| *known = value.min(*known)).or_insert(value);
}

#[cfg(test)]
mod tests;
