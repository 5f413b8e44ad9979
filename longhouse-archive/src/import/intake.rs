//! Takes what one source offers, and sends the writer what is new in it.

use std::io::{self, ErrorKind, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use longhouse_core::{Bookmark, Content, Framing, NativeId, Part, RecordSink, Role, Row, RowLog, SourceError};

use super::compare::{self, Likeness};
use super::pipeline::Worker;
use super::plan::Job;
use super::projector::{Gaps, Passage};
use super::writer::{Change, NewChunk, Outcome};
use crate::error::{Error, Result};
use crate::evidence::{CHUNK_BYTES, Chunker, unpack};
use crate::store::{Chunk, Generation, ScopeKey, Stream};

/// The parts that this import has touched. Two sources can offer one part, as while a file is being
/// compressed, and the second must see what the first brought.
#[derive(Default)]
pub(super) struct Claims(Mutex<HashMap<(ScopeKey, NativeId, String), Touched>>);

type Touched = Arc<Mutex<bool>>;

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error(transparent)]
    Source(#[from] io::Error),
    #[error(transparent)]
    Archive(#[from] Error),
}

pub(super) struct Intake<'w, 'a> {
    worker: &'w mut Worker<'a>,
    job: &'a Job<'a>,
    claims: &'w Claims,
    trusts_growth: bool,
    gaps: Gaps,
    outcome: Outcome,
    fatal: Option<Error>,
}

impl<'w, 'a> Intake<'w, 'a> {
    pub(super) fn read(worker: &'w mut Worker<'a>, job: &'a Job<'a>, claims: &'w Claims, full: bool) -> Result<()> {
        let Some(source) = job.provider.source() else { return Ok(()) };
        let resumes = !full && job.before.is_some();
        let from = if resumes { worker.catalog.checkpoint(job.scope.key, &job.source.path)? } else { None };
        let (trusts_growth, gaps, outcome) = (!full && job.has_only_grown(), Gaps::default(), Outcome::default());
        let mut intake = Self { worker, job, claims, trusts_growth, gaps, outcome, fatal: None };

        let read = catch_unwind(AssertUnwindSafe(|| source.read(&job.source.path, from.as_ref(), &mut intake)));
        let read = read.unwrap_or_else(|_| Err(SourceError::Invalid("made its reader panic, which is a bug".into())));
        let Self { worker, gaps, mut outcome, fatal, .. } = intake;
        fatal.map_or(Ok(()), Err)?;
        outcome.gaps = gaps.message();
        match read {
            Ok(checkpoint) => (outcome.saw_everything, outcome.checkpoint) = (from.is_none(), checkpoint),
            Err(SourceError::Io(error)) if error.kind() == ErrorKind::NotFound => outcome.retry = true,
            Err(error) => {
                (outcome.retry, outcome.checkpoint) = (may_pass(&error), from);
                outcome.problem = Some(error.to_string());
            }
        }
        worker.send(Change::Finished(job, outcome))
    }

    /// Runs `take`, which says whether the source holds anything of the part, with the part to ourselves.
    fn claim(
        &mut self,
        part: &Part,
        take: impl FnOnce(&mut Self, Vec<Stream>) -> Result<bool, Failure>,
    ) -> Result<(), SourceError> {
        let scope = self.job.scope.key;
        let key = (scope, part.session.clone(), part.name.clone());
        let claim = self.claims.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        let mut touched = claim.lock().unwrap_or_else(PoisonError::into_inner);
        let attempt = || {
            if self.worker.catalog.is_forgotten(scope, &part.session)? {
                return Ok(true);
            }
            if std::mem::replace(&mut *touched, true) {
                self.worker.wait_for_commit()?;
            }
            let generations = self.worker.catalog.generations(scope, part)?;
            take(self, generations)
        };
        match attempt() {
            Ok(holds) => {
                self.outcome
                    .holdings
                    .extend((part.role == Role::Transcript && holds).then(|| (part.session.clone(), true)));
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
            let likeness = match trusted && compare::ends_match(&chunks, content)? {
                true => Likeness::Extends,
                false => compare::likeness(&self.worker.catalog, &chunks, content)?,
            };
            if likeness == Likeness::Extends {
                let rest = content.read_from(chunks.last().map_or(0, Chunk::end))?;
                self.extend(self.generation(part, kept, Some(stream)), Some(stream), &chunks, rest)?;
            }
            if likeness != Likeness::Differs {
                return Ok(true);
            }
        }
        self.extend(self.generation(part, kept, None), None, &[], content.read_from(0)?)?;
        Ok(true)
    }

    fn take_rows(&mut self, part: &Part, rows: &[Row], kept: &[Stream]) -> Result<bool, Failure> {
        let (stream, mut log) = (kept.last(), RowLog::default());
        let chunks = stream.map_or(Ok(Vec::new()), |stream| self.worker.catalog.chunks(stream.key))?;
        for chunk in &chunks {
            log.replay(&unpack(&self.worker.catalog, chunk)?);
        }
        self.extend(self.generation(part, kept, stream), stream, &chunks, &log.changes(rows)[..])?;
        Ok(!rows.is_empty())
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
        let number = stream.map_or(kept.len() as u32, |stream| stream.generation.number);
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
        let mut chunker = Chunker::new(rest, generation.part.framing);
        let incoming = chunker.peek()?;
        if incoming == 0 {
            if stream.is_some_and(|stream| stream.generation != generation) {
                self.worker.send(Change::Keep(job, generation, None))?;
            }
            return Ok(());
        }

        let mut tail = stream.map_or(Ok(Tail::default()), |stream| self.tail(stream, chunks, incoming))?;
        chunker.prepend(&tail.bytes);
        while let Some(bytes) = chunker.next()? {
            let redone = std::mem::take(&mut tail.bytes);
            let whole_records = memchr::memrchr(b'\n', &redone).filter(|_| generation.part.framing != Framing::Whole);
            let seen = whole_records.map_or(0, |line_end| line_end + 1);
            let passage = Passage { provider: job.provider, generation: &generation, start: tail.start, bytes, seen };
            let chunk = NewChunk {
                replaces: tail.chunks.drain(..).map(|chunk| chunk.key).collect(),
                start: tail.start,
                new_bytes: (bytes.len() - redone.len()) as u64,
                packed: self.worker.packer.pack(bytes),
                projection: self.worker.projector.project(passage, &mut tail.bookmark, &mut self.gaps),
            };
            tail.start += bytes.len() as u64;
            self.outcome.new_bytes += chunk.new_bytes;
            self.worker.send(Change::Keep(job, generation.clone(), Some(Box::new(chunk))))?;
        }
        Ok(())
    }

    /// The last chunks, to be made again together with what comes in: one that ends inside a record,
    /// and small ones. Sizes at least double with each merge, so a byte is redone only a few times.
    fn tail(&self, stream: &Stream, chunks: &[Chunk], incoming: usize) -> Result<Tail> {
        let catalog = &self.worker.catalog;
        let mut start = chunks.last().map_or(0, Chunk::end);
        let mut unfinished = catalog.bookmark_before(stream.key, start)?.is_provisional();
        let (mut merged, mut size) = (Vec::new(), incoming as u64);
        for chunk in chunks.iter().rev() {
            let small = chunk.length <= 2 * size && chunk.length + size <= CHUNK_BYTES as u64;
            if !(std::mem::take(&mut unfinished) || small) {
                break;
            }
            (start, size) = (chunk.start, size + chunk.length);
            merged.insert(0, *chunk);
        }
        let bytes = merged.iter().map(|chunk| unpack(catalog, chunk)).collect::<Result<Vec<_>>>()?.concat();
        Ok(Tail { bookmark: catalog.bookmark_before(stream.key, start)?, start, chunks: merged, bytes })
    }
}

/// Where an append takes up.
#[derive(Default)]
struct Tail {
    start: u64,
    bookmark: Bookmark,
    chunks: Vec<Chunk>,
    bytes: Vec<u8>,
}

impl RecordSink for Intake<'_, '_> {
    fn file(&mut self, part: &Part, content: &mut dyn Content) -> Result<(), SourceError> {
        self.claim(part, |intake, kept| intake.take_file(part, content, &kept))
    }

    fn rows(&mut self, part: &Part, rows: &[Row]) -> Result<(), SourceError> {
        self.claim(part, |intake, kept| intake.take_rows(part, rows, &kept))
    }

    fn gone(&mut self, session: &NativeId) {
        self.outcome.holdings.push((session.clone(), false));
    }

    fn warn(&mut self, message: &str) {
        self.outcome.problem = Some(message.to_owned());
    }
}

/// Whether the source may become readable with no change to itself, as when we ran out of descriptors.
fn may_pass(error: &SourceError) -> bool {
    match error {
        SourceError::Io(error) => error.raw_os_error().is_some(),
        SourceError::Invalid(_) => false,
        _ => true,
    }
}
