//! The one path by which evidence and projections reach the catalog.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::Sender;

use longhouse_core::{Checkpoint, NativeId, Problem, ProviderId};

use super::plan::SourceJob;
use super::summarize::summarize_changes;
use super::{Progress, SyncReport};
use crate::error::Result;
use crate::evidence::Packed;
use crate::index;
use crate::privacy::ImportFilter;
use crate::store::{
    Catalog, ChangedResponses, Chunk, ChunkKey, Generation, PendingResponse, Projection, Scope, SessionKey,
    SourceState, Stream, StreamKey,
};
use crate::tokens::Batch;

/// An import commits after this many bytes, so one that is killed loses no more.
const COMMIT_BYTES: u64 = 32 << 20;
/// The most tokens, in bytes, that wait for the word index.
const BATCH_BYTES: usize = 12 << 20;

/// One step, after which the archive is whole.
pub(super) enum Change<'a> {
    /// Notes a generation, and adds a chunk to it.
    Keep(&'a Scope, Generation, Option<Box<NewChunk>>),
    /// Projects a chunk that has no projection.
    Project(&'a ProviderId, &'a Stream, Chunk, Box<Projection>),
    Finished(&'a SourceJob<'a>, ReadOutcome),
    Report(Problem),
    Commit(Sender<()>),
}

impl Change<'_> {
    pub(super) fn passes(&self, filter: &ImportFilter<'_>) -> Result<bool> {
        let Self::Keep(scope, generation, chunk) = self else { return Ok(true) };
        let facts = chunk.as_ref().map(|chunk| chunk.projection.bookmark.facts());
        filter.admits(scope.key, &generation.part.session, facts)
    }
}

pub(super) struct NewChunk {
    /// Chunks whose bytes it starts with.
    pub(super) replaces: Vec<ChunkKey>,
    pub(super) start: u64,
    pub(super) new_bytes: u64,
    pub(super) packed: Packed,
    pub(super) projection: Projection,
}

/// How the reading of one source ended.
#[derive(Default)]
pub(super) struct ReadOutcome {
    pub(super) checkpoint: Option<Checkpoint>,
    /// Sessions of which the source holds a transcript, or no longer does.
    pub(super) holdings: Vec<(NativeId, bool)>,
    /// Whether `holdings` is all that it holds.
    pub(super) saw_everything: bool,
    /// Whether to read it again at the next sync even if it has not changed.
    pub(super) retry: bool,
    /// Whether the middle of what was kept has yet to be compared with it.
    pub(super) is_unverified: bool,
    /// Why the source, or some of it, could not be read. It is stored until a later read succeeds.
    pub(super) problem: Option<String>,
    /// Which of its records were kept but not understood. It is reported once, and never stored.
    pub(super) gaps: Option<String>,
    pub(super) new_bytes: u64,
}

pub(super) struct Writer<'w> {
    catalog: &'w Catalog,
    report: SyncReport,
    progress: Progress,
    on_progress: &'w mut dyn FnMut(Progress),
    commit_bytes: u64,
    uncommitted_bytes: u64,
    /// The documents that wait for the word index.
    batch: Batch,
    /// The number of the first of them.
    first_document: u64,
    responses: Vec<PendingResponse>,
    stale: BTreeMap<SessionKey, ChangedResponses>,
    changed: BTreeSet<SessionKey>,
}

impl<'w> Writer<'w> {
    /// A writer whose changes all land together, at the end of the transaction that it is made in.
    pub(super) fn new(
        catalog: &'w Catalog,
        report: SyncReport,
        total: u64,
        on_progress: &'w mut dyn FnMut(Progress),
    ) -> Result<Self> {
        Ok(Self {
            catalog,
            report,
            progress: Progress { done: 0, total },
            on_progress,
            commit_bytes: u64::MAX,
            uncommitted_bytes: 0,
            batch: Batch::default(),
            first_document: catalog.next_document()?,
            responses: Vec::new(),
            stale: BTreeMap::new(),
            changed: BTreeSet::new(),
        })
    }

    /// Makes it commit as it goes.
    pub(super) fn committing(self) -> Self {
        Self { commit_bytes: COMMIT_BYTES, ..self }
    }

    pub(super) fn apply(&mut self, change: Change<'_>) -> Result<()> {
        match change {
            Change::Keep(scope, generation, chunk) => self.keep(scope, &generation, chunk)?,
            Change::Project(provider, stream, chunk, projection) => {
                self.project(provider, (stream.session, stream.key, chunk.key), &projection, chunk.length)?;
            }
            Change::Finished(job, outcome) => self.finish_source(job, outcome)?,
            Change::Report(problem) => self.report.problems.push(problem),
            Change::Commit(done) => {
                self.commit()?;
                let _ = done.send(());
            }
        }
        if self.uncommitted_bytes >= self.commit_bytes { self.commit() } else { Ok(()) }
    }

    pub(super) fn finish(mut self) -> Result<SyncReport> {
        self.summarize()?;
        Ok(SyncReport { sessions_changed: self.changed.len(), ..self.report })
    }

    /// Has a session's summary made again, although its evidence has not changed.
    pub(super) fn mark_stale(&mut self, session: SessionKey) {
        self.stale.entry(session).or_default();
    }

    fn keep(&mut self, scope: &Scope, generation: &Generation, chunk: Option<Box<NewChunk>>) -> Result<()> {
        let catalog = self.catalog;
        let session = catalog.put_session(scope, &generation.part.session)?;
        let stream = catalog.put_stream(session, generation)?;
        self.mark_stale(session);
        let Some(chunk) = chunk else { return Ok(()) };

        let NewChunk { replaces, start, new_bytes, packed, projection } = *chunk;
        replaces.into_iter().try_for_each(|old| catalog.remove_chunk(old))?;
        let key = catalog.add_chunk(stream, start, packed.length, &packed.hash)?;
        for (piece, blob) in &packed.pieces {
            catalog.blobs().put(blob)?;
            catalog.add_piece(key, *piece)?;
        }
        self.report.new_bytes += new_bytes;
        self.project(&scope.provider, (session, stream, key), &projection, new_bytes)
    }

    fn project(
        &mut self,
        provider: &ProviderId,
        (session, stream, chunk): (SessionKey, StreamKey, ChunkKey),
        projection: &Projection,
        bytes: u64,
    ) -> Result<()> {
        let first = self.first_document + u64::from(self.batch.documents());
        self.catalog.add_projection(session, stream, chunk, first, projection)?;
        self.batch.append(&projection.documents);
        if self.batch.size() >= BATCH_BYTES {
            self.store_batch()?;
        }
        let changed_responses = self.stale.entry(session).or_default();
        // A provider can report one response on each of its lines.
        for reports in projection.responses.chunk_by(|a, b| a.id == b.id) {
            if let Some(best) = reports.iter().reduce(|best, later| if later.outranks(best) { later } else { best }) {
                changed_responses.add(self.responses.push_mut(self.catalog.pending(provider, session, best.clone())));
            }
        }
        self.changed.insert(session);
        self.uncommitted_bytes += bytes;
        self.advance(bytes);
        Ok(())
    }

    fn store_batch(&mut self) -> Result<()> {
        self.catalog.put_responses(std::mem::take(&mut self.responses))?;
        if self.batch.documents() > 0 {
            index::add(self.catalog, &self.batch, self.first_document)?;
            self.first_document += u64::from(self.batch.documents());
            self.batch.clear();
        }
        Ok(())
    }

    fn advance(&mut self, bytes: u64) {
        self.progress.done = self.progress.total.min(self.progress.done + bytes);
        (self.on_progress)(self.progress);
    }

    fn finish_source(&mut self, job: &SourceJob<'_>, outcome: ReadOutcome) -> Result<()> {
        let catalog = self.catalog;
        let scope = job.scope.key;
        let path = &job.source.path;
        self.report.sources_read += 1;
        self.advance(job.bytes().saturating_sub(outcome.new_bytes));

        let seen = if outcome.retry {
            SourceState::default()
        } else {
            SourceState { stamp: job.after, is_unverified: outcome.is_unverified }
        };
        catalog.put_source(scope, path, seen, outcome.checkpoint.as_ref())?;
        if outcome.saw_everything && job.before.is_some() {
            catalog.release_all(scope, path)?;
        }
        outcome.holdings.iter().try_for_each(|(session, held)| catalog.set_holding(scope, path, session, *held))?;

        let is_new = catalog.set_problem(scope, path, outcome.problem.as_deref())?;
        let messages = outcome.problem.filter(|_| is_new).into_iter().chain(outcome.gaps);
        self.report.problems.extend(messages.map(|message| Problem::new(path, message)));
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        self.summarize()?;
        self.uncommitted_bytes = 0;
        self.catalog.commit_so_far()
    }

    fn summarize(&mut self) -> Result<()> {
        self.store_batch()?;
        summarize_changes(self.catalog, std::mem::take(&mut self.stale))
    }
}
