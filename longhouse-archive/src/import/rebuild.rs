//! Projecting the evidence afresh, with no need of the sources.

use longhouse_core::{Bookmark, Problem, Provider, ProviderId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::pipeline::{self, Worker};
use super::projector::{ChunkInput, Gaps, projection_version};
use super::writer::{Change, Writer};
use super::{Progress, SyncReport};
use crate::Archive;
use crate::error::{Error, Result};
use crate::evidence::unpack;
use crate::index;
use crate::store::{Chunk, ScopeKey, Stream};

/// What a rebuild did.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RebuildReport {
    /// How many sessions were projected.
    pub sessions: usize,
    /// Evidence that is damaged, and was passed over.
    pub problems: Vec<Problem>,
}

struct StreamJob<'a> {
    provider: &'a Provider,
    /// The scope's provider. That of a family renders for several.
    provider_id: ProviderId,
    stream: Stream,
    chunks: Vec<Chunk>,
}

impl Archive {
    /// Makes the summaries, totals and search index again from the evidence.
    ///
    /// Readers see the old ones until all is done. Providers that are not in the registry keep theirs.
    pub fn rebuild(&mut self, mut progress: impl FnMut(Progress)) -> Result<RebuildReport> {
        let _lock = self.catalog.lock()?;
        let scopes = self.catalog.scopes()?.into_iter();
        let scopes: Vec<_> =
            scopes.filter_map(|scope| Some((scope.key, self.registry.get(&scope.provider)?))).collect();
        self.reproject(&scopes, &mut progress)
    }

    /// The scopes that another version of the code projected.
    pub(super) fn outdated_scopes(&self) -> Result<Vec<(ScopeKey, &Provider)>> {
        let outdated = self.catalog.scopes()?.into_iter().filter_map(|scope| {
            let provider = self.registry.get(&scope.provider)?;
            (scope.projection != projection_version(provider)).then_some((scope.key, provider))
        });
        Ok(outdated.collect())
    }

    pub(super) fn reproject(
        &self,
        scopes: &[(ScopeKey, &Provider)],
        progress: &mut dyn FnMut(Progress),
    ) -> Result<RebuildReport> {
        if scopes.is_empty() {
            return Ok(RebuildReport::default());
        }
        let catalog = &self.catalog;
        catalog.write(|| {
            catalog.clear_projections(&scopes.iter().map(|(scope, _)| *scope).collect::<Vec<_>>())?;
            index::compact(catalog)?;
            let mut jobs = Vec::new();
            let kept_for_forks = catalog.kept_for_forks()?;
            for &(scope, provider) in scopes {
                catalog.set_projection(scope, &projection_version(provider))?;
                let provider_id = catalog.scope_at(scope)?.provider;
                for stream in
                    catalog.streams_in(scope)?.into_iter().filter(|stream| !kept_for_forks.contains(&stream.session))
                {
                    let chunks = catalog.chunks(stream.key)?;
                    jobs.push(StreamJob { provider, provider_id: provider_id.clone(), chunks, stream });
                }
            }
            let total = jobs.iter().flat_map(|job| &job.chunks).map(|chunk| chunk.length).sum();
            let mut writer = Writer::new(catalog, SyncReport::default(), total, progress)?;
            pipeline::run(catalog, &jobs, project, |change| writer.apply(change))?;
            let SyncReport { sessions_changed, problems, .. } = writer.finish()?;
            Ok(RebuildReport { sessions: sessions_changed, problems })
        })
    }
}

fn project<'a>(worker: &mut Worker<'a>, job: &'a StreamJob<'a>) -> Result<()> {
    let StreamJob { provider, provider_id, stream, chunks } = job;
    let mut bookmark = Bookmark::default();
    for chunk in chunks {
        let bytes = match unpack(&worker.catalog, chunk) {
            Err(damage @ Error::Damaged(_)) => {
                worker.changes.send(Change::Report(Problem::new(&stream.generation.origin, damage)))?;
                Vec::new()
            }
            bytes => bytes?,
        };
        let input = ChunkInput { provider, generation: &stream.generation, start: chunk.start, bytes: &bytes, seen: 0 };
        let projection = worker.projector.project(input, &mut bookmark, &mut Gaps::default());
        worker.changes.send(Change::Project(provider_id, stream, *chunk, Box::new(projection)))?;
    }
    Ok(())
}
