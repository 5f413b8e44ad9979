//! Takes what one source offers, and sends the writer what is new in it.

use std::io::{ErrorKind, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use longhouse_core::{Content, LogEnd, NativeId, Part, RecordSink, Role, Row, RowLog, SourceError};

use super::append::{Appender, Failure};
use super::compare::{self, Comparison};
use super::pipeline::Worker;
use super::plan::SourceJob;
use super::projector::Gaps;
use super::writer::{Change, ReadOutcome};
use crate::error::{Error, Result};
use crate::evidence::unpack;
use crate::store::{Chunk, Generation, ScopeKey, Stream};

/// The parts that this import has touched. Two sources can offer one part, as while a file is being
/// compressed, and the second must see what the first brought.
#[derive(Default)]
pub(super) struct PartLocks {
    by_part: Mutex<HashMap<(ScopeKey, NativeId, String), Touched>>,
}

type Touched = Arc<Mutex<bool>>;

pub(super) struct Intake<'w, 'a> {
    worker: &'w mut Worker<'a>,
    job: &'a SourceJob<'a>,
    locks: &'w PartLocks,
    trusts_growth: bool,
    gaps: Gaps,
    outcome: ReadOutcome,
    fatal: Option<Error>,
}

impl<'w, 'a> Intake<'w, 'a> {
    pub(super) fn read(
        worker: &'w mut Worker<'a>,
        job: &'a SourceJob<'a>,
        locks: &'w PartLocks,
        full: bool,
    ) -> Result<()> {
        let Some(source) = job.provider.source() else { return Ok(()) };
        let resumes = !full && job.before.is_some();
        let from = if resumes { worker.catalog.checkpoint(job.scope.key, &job.source.path)? } else { None };
        let trusts_growth = !full && job.defers_comparison();
        let gaps = Gaps::default();
        let outcome = ReadOutcome::default();
        let mut intake = Self { worker, job, locks, trusts_growth, gaps, outcome, fatal: None };

        let read = catch_unwind(AssertUnwindSafe(|| source.read(&job.source.path, from.as_ref(), &mut intake)));
        let read = read.unwrap_or_else(|_| Err(SourceError::Invalid("made its reader panic, which is a bug".into())));
        let Self { worker, gaps, mut outcome, fatal, .. } = intake;
        if let Some(error) = fatal {
            return Err(error);
        }
        outcome.gaps = gaps.message();
        match read {
            Ok(checkpoint) => {
                outcome.saw_everything = from.is_none();
                outcome.checkpoint = checkpoint;
            }
            Err(SourceError::Io(error)) if error.kind() == ErrorKind::NotFound => outcome.retry = true,
            Err(error) => {
                outcome.retry = is_transient(&error);
                outcome.checkpoint = from;
                outcome.problem = Some(error.to_string());
            }
        }
        worker.changes.send(Change::Finished(job, outcome))
    }

    /// Runs `take` while no other worker can touch the part. `take` returns whether the source holds any of it.
    fn lock_part(
        &mut self,
        part: &Part,
        take: impl FnOnce(&mut Self, Vec<Stream>) -> Result<bool, Failure>,
    ) -> Result<(), SourceError> {
        let scope = self.job.scope.key;
        let key = (scope, part.session.clone(), part.name.clone());
        let lock = self.locks.by_part.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        let mut touched = lock.lock().unwrap_or_else(PoisonError::into_inner);
        let attempt = || {
            if self.worker.catalog.is_forgotten(scope, &part.session)? {
                return Ok(true);
            }
            if std::mem::replace(&mut *touched, true) {
                self.worker.changes.wait_for_commit()?;
            }
            let generations = self.worker.catalog.generations(scope, part)?;
            take(self, generations)
        };
        match attempt() {
            Ok(holds) => {
                if holds && part.role == Role::Transcript {
                    self.outcome.holdings.push((part.session.clone(), true));
                }
                Ok(())
            }
            Err(Failure::Source(error)) => Err(error.into()),
            Err(Failure::Archive(damage @ Error::Damaged(_))) => Err(SourceError::Invalid(damage.to_string())),
            Err(Failure::Archive(error)) => {
                self.fatal = Some(error);
                Err(SourceError::Stopped)
            }
        }
    }

    fn take_file(&mut self, part: &Part, content: &mut dyn Content, kept: &[Stream]) -> Result<bool, Failure> {
        if content.read_from(0)?.read(&mut [0])? == 0 {
            return Ok(false);
        }
        for stream in kept.iter().rev() {
            let chunks = self.worker.catalog.chunks(stream.key)?;
            let trusted = self.trusts_growth && stream.generation.origin == self.job.source.path;
            let comparison = if trusted && compare::ends_match(&chunks, content)? {
                self.outcome.is_unverified = true;
                Comparison::Extends
            } else {
                compare::compare(&self.worker.catalog, &chunks, content)?
            };
            if comparison == Comparison::Extends {
                let rest = content.read_from(chunks.last().map_or(0, Chunk::end))?;
                self.extend(self.generation(part, kept, Some(stream)), Some(stream), &chunks, rest)?;
            }
            if comparison != Comparison::Differs {
                return Ok(true);
            }
        }
        self.extend(self.generation(part, kept, None), None, &[], content.read_from(0)?)?;
        Ok(true)
    }

    /// Appends how `rows` differ from the log. With `since`, they are known to, and the log must end there.
    fn take_rows(&mut self, part: &Part, since: Option<LogEnd>, rows: &[Row]) -> Result<Option<LogEnd>, SourceError> {
        let mut new_end = None;
        self.lock_part(part, |intake, kept| {
            let stream = kept.last();
            let chunks = stream.map_or(Ok(Vec::new()), |stream| intake.worker.catalog.chunks(stream.key))?;
            let end = chunks.last().map_or(0, Chunk::end);
            let mut log = RowLog::default();
            match since {
                Some(since) if since != LogEnd(end) => return Ok(false),
                Some(_) => {}
                None => {
                    for chunk in &chunks {
                        log.replay(&unpack(&intake.worker.catalog, chunk)?);
                    }
                }
            }
            let changes = log.changes(rows);
            intake.extend(intake.generation(part, &kept, stream), stream, &chunks, &changes[..])?;
            new_end = Some(LogEnd(end + changes.len() as u64));
            Ok(since.is_some() || !rows.is_empty())
        })?;
        Ok(new_end)
    }

    /// How to note a generation that the source holds now: `stream`, or else a new one.
    ///
    /// A source's present state outranks its past, whatever its clock says. Between sources, the one
    /// modified last wins, so a stale copy never hides the original.
    fn generation(&self, part: &Part, kept: &[Stream], stream: Option<&Stream>) -> Generation {
        let origin = self.job.source.path.clone();
        let others = kept.iter().filter(|other| stream.is_none_or(|stream| stream.key != other.key));
        let own_past = others.filter(|other| other.generation.origin == origin);
        let floor = own_past.map(|other| other.generation.precedence.saturating_add(1));
        let precedence = floor
            .chain(stream.map(|stream| stream.generation.precedence))
            .fold(self.job.source.stamp.modified_ns, i64::max);
        let unused = kept.iter().map(|other| other.generation.number.saturating_add(1)).max().unwrap_or(0);
        let number = stream.map_or(unused, |stream| stream.generation.number);
        Generation { part: part.clone(), number, precedence, origin }
    }

    /// Appends `rest` to a generation that so far has `chunks`.
    fn extend(
        &mut self,
        generation: Generation,
        stream: Option<&Stream>,
        chunks: &[Chunk],
        rest: impl Read,
    ) -> Result<(), Failure> {
        let job = self.job;
        let Worker { catalog, packer, projector, changes } = &mut *self.worker;
        let mut appender = Appender { catalog, packer, projector, provider: job.provider, gaps: &mut self.gaps };
        appender.append(&generation, stream, chunks, rest, |chunk| {
            self.outcome.new_bytes += chunk.as_ref().map_or(0, |chunk| chunk.new_bytes);
            changes.send(Change::Keep(&job.scope, generation.clone(), chunk))
        })
    }
}

impl RecordSink for Intake<'_, '_> {
    fn file(&mut self, part: &Part, content: &mut dyn Content) -> Result<(), SourceError> {
        self.lock_part(part, |intake, kept| intake.take_file(part, content, &kept))
    }

    fn rows(&mut self, part: &Part, rows: &[Row]) -> Result<(), SourceError> {
        self.take_rows(part, None, rows).map(drop)
    }

    fn track_rows(&mut self, part: &Part, rows: &[Row]) -> Result<Option<LogEnd>, SourceError> {
        self.take_rows(part, None, rows)
    }

    fn changed_rows(&mut self, part: &Part, since: LogEnd, rows: &[Row]) -> Result<Option<LogEnd>, SourceError> {
        self.take_rows(part, Some(since), rows)
    }

    fn gone(&mut self, session: &NativeId) {
        self.outcome.holdings.push((session.clone(), false));
    }

    fn warn(&mut self, message: &str) {
        self.outcome.problem = Some(message.to_owned());
    }
}

/// Whether the source may become readable with no change to itself, as when we ran out of descriptors.
fn is_transient(error: &SourceError) -> bool {
    match error {
        SourceError::Io(error) => error.raw_os_error().is_some(),
        SourceError::Invalid(_) => false,
        _ => true,
    }
}
