//! What a sync has to do, worked out from file metadata alone.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use jiff::Timestamp;
use longhouse_core::{Discovery, MachineId, Problem, Provider, ProviderId, Registry, Source, Stamp};

use super::projector::projection_version;
use super::{Survey, SyncReport};
use crate::error::{Error, Result};
use crate::store::{Catalog, Scope, SourceState};

/// File times move in ticks of up to 10 ms, so a write just after ours can leave the stamp as it was.
const CLOCK_TICK_NS: i128 = 20_000_000;
/// A file of up to this size is compared whole with what is kept, each time that it changes.
const SMALL_FILE_BYTES: u64 = 16 << 20;
/// While a file of over 16 MiB grows, a sync reads only its ends. The first sync after it has been left alone for
/// this long compares all of it, and so finds a rewrite in its middle.
pub const QUIET_PERIOD: Duration = Duration::from_secs(10);

/// What each provider has on disk.
pub(super) struct Scan<'a> {
    taken_at: Timestamp,
    providers: Vec<(&'a Provider, Discovery)>,
}

impl<'a> Scan<'a> {
    pub(super) fn take(registry: &'a Registry, excluded: &[ProviderId], has_machine: bool) -> Self {
        let taken_at = Timestamp::now();
        let waiting = Mutex::new(registry.iter().filter(|_| has_machine).enumerate());
        let found = Mutex::new(BTreeMap::new());
        let next = || waiting.lock().unwrap_or_else(PoisonError::into_inner).next();
        let discover = || {
            while let Some((place, provider)) = next() {
                let Some(source) = provider.source() else { continue };
                let discovery = if excluded.contains(provider.id()) { Discovery::default() } else { source.discover() };
                found.lock().unwrap_or_else(PoisonError::into_inner).insert(place, (provider, discovery));
            }
        };
        // Most of a catch-up is the kernel listing folders. Few people use more than two providers much.
        thread::scope(|threads| {
            threads.spawn(discover);
            discover();
        });
        let providers = found.into_inner().unwrap_or_else(PoisonError::into_inner).into_values().collect();
        Self { taken_at, providers }
    }
}

/// One source to read.
pub(super) struct SourceJob<'a> {
    pub(super) provider: &'a Provider,
    pub(super) scope: Scope,
    pub(super) source: &'a Source,
    /// Its stamp when it was last read.
    pub(super) before: Option<Stamp>,
    /// The stamp to store. One that is too young to trust is made to differ at the next sync.
    pub(super) after: Stamp,
    is_quiet: bool,
}

impl SourceJob<'_> {
    /// Whether to take it for an append once the ends match, and leave the middle for later.
    pub(super) fn defers_comparison(&self) -> bool {
        self.has_only_grown() && self.source.stamp.size > SMALL_FILE_BYTES && !self.is_quiet
    }

    fn has_only_grown(&self) -> bool {
        self.before
            .is_some_and(|before| before.inode == self.source.stamp.inode && before.size < self.source.stamp.size)
    }

    /// Roughly how much there is to read.
    pub(super) fn bytes(&self) -> u64 {
        self.source.stamp.size - self.before.filter(|_| self.has_only_grown()).map_or(0, |before| before.size)
    }
}

pub(super) struct Work<'a> {
    pub(super) jobs: Vec<SourceJob<'a>>,
    pub(super) bytes: u64,
}

pub(super) struct SyncPlan<'a> {
    taken_at: Timestamp,
    providers: Vec<ProviderPlan<'a>>,
}

struct ProviderPlan<'a> {
    provider: &'a Provider,
    scope: Option<Scope>,
    folders: Vec<Utf8PathBuf>,
    changed: Vec<(Source, Option<Stamp>)>,
    unchanged: Vec<Source>,
    vanished: Vec<Utf8PathBuf>,
    /// Known sources that were not found, but are still on disk.
    out_of_sight: Vec<Utf8PathBuf>,
    new_problems: Vec<Problem>,
    known_problems: Vec<Problem>,
    solved_problems: Vec<Problem>,
}

impl<'a> SyncPlan<'a> {
    pub(super) fn new(catalog: &Catalog, machine: Option<&MachineId>, scan: Scan<'a>, full: bool) -> Result<Self> {
        let scopes = catalog.scopes()?;
        let taken_at = scan.taken_at;
        let plan = |(provider, found): (&'a Provider, Discovery)| {
            let scope = scopes.iter().find(|scope| Some(&scope.machine) == machine && scope.provider == *provider.id());
            ProviderPlan::new(catalog, provider, scope.cloned(), found, taken_at, full)
        };
        Ok(Self { taken_at, providers: scan.providers.into_iter().map(plan).collect::<Result<_>>()? })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.providers.iter().all(ProviderPlan::is_empty)
    }

    /// The report of a sync that has done nothing yet.
    pub(super) fn report(&self) -> SyncReport {
        SyncReport {
            sources: self.providers.iter().map(|plan| plan.changed.len() + plan.unchanged.len()).sum(),
            known_problems: self.providers.iter().flat_map(|plan| plan.known_problems.clone()).collect(),
            ..SyncReport::default()
        }
    }

    /// The sources to read, newest first, so that recent sessions can be found while a long import runs.
    pub(super) fn work(&self, catalog: &Catalog) -> Result<Work<'_>> {
        let mut jobs = Vec::new();
        for plan in self.providers.iter().filter(|plan| !plan.is_empty()) {
            let scope = plan.scope(catalog)?;
            jobs.extend(plan.changed.iter().map(|(source, before)| {
                let mut after = source.stamp;
                if (self.taken_at.as_nanosecond() - i128::from(after.changed_ns)).abs() < CLOCK_TICK_NS {
                    after.changed_ns = 0;
                }
                let is_quiet = is_quiet(source.stamp, self.taken_at);
                SourceJob { provider: plan.provider, scope: scope.clone(), source, before: *before, after, is_quiet }
            }));
        }
        jobs.sort_by_key(|job| Reverse(job.source.stamp.modified_ns));
        Ok(Work { bytes: jobs.iter().map(SourceJob::bytes).sum(), jobs })
    }

    /// Notes vanished sources and unreadable folders. It comes last, so that a moved file is never missing.
    pub(super) fn record_vanished_and_problems(&self, catalog: &Catalog, report: &mut SyncReport) -> Result<()> {
        report.known_problems.clear();
        for plan in self.providers.iter() {
            if !plan.is_empty() {
                plan.record_vanished_and_problems(catalog, report)?;
            }
            if let Some(scope) = &plan.scope {
                let known = catalog.problems(scope.key)?.into_iter();
                report.known_problems.extend(known.filter(|problem| !report.problems.contains(problem)));
            }
        }
        Ok(())
    }

    /// What it looked at, once it has been carried out.
    pub(super) fn into_survey(self, catalog: &Catalog, version: i64) -> Result<Survey> {
        let mut survey = Survey { version, is_complete: true, ..Survey::default() };
        for plan in self.providers {
            survey.is_complete &= plan.are_stamps_stored(catalog)?;
            survey.folders.extend(plan.folders);
            survey.sources.extend(plan.out_of_sight);
            for Source { path, stamp, .. } in plan.changed.into_iter().map(|(source, _)| source).chain(plan.unchanged) {
                if stamp.size > SMALL_FILE_BYTES && !is_quiet(stamp, self.taken_at) {
                    let quiet_ns = i128::from(stamp.modified_ns) + QUIET_PERIOD.as_nanos().cast_signed();
                    survey.due_at = survey.due_at.into_iter().chain(Timestamp::from_nanosecond(quiet_ns).ok()).min();
                }
                survey.sources.push(path);
            }
        }
        Ok(survey)
    }
}

impl<'a> ProviderPlan<'a> {
    fn new(
        catalog: &Catalog,
        provider: &'a Provider,
        scope: Option<Scope>,
        found: Discovery,
        now: Timestamp,
        full: bool,
    ) -> Result<Self> {
        let (mut known, problems) = match &scope {
            Some(scope) => (catalog.sources(scope.key)?, catalog.problems(scope.key)?),
            None => Default::default(),
        };
        let mut sources = found.sources;
        sources.sort_unstable_by(|a, b| a.path.as_str().cmp(b.path.as_str()));
        sources.dedup_by(|a, b| a.path.as_str() == b.path.as_str());

        let is_source =
            |path: &Utf8Path| sources.binary_search_by_key(&path.as_str(), |source| source.path.as_str()).is_ok();
        let new_problems = found.problems.iter().filter(|problem| !problems.contains(problem)).cloned().collect();
        let (known_problems, solved_problems) = problems.into_iter().partition(|problem| {
            is_source(&problem.path) || found.problems.iter().any(|other| other.path == problem.path)
        });

        let is_up_to_date =
            |seen: SourceState, stamp| seen.stamp == stamp && !(seen.is_unverified && is_quiet(stamp, now));
        let (mut changed, mut unchanged) = (Vec::new(), Vec::new());
        for source in sources {
            match known.remove(source.path.as_str()) {
                Some(seen) if !full && is_up_to_date(seen, source.stamp) => unchanged.push(source),
                before => changed.push((source, before.map(|seen| seen.stamp))),
            }
        }
        // A source can also be out of sight: in an unreadable folder, or under a root that another shell named.
        let is_gone = |path: &Utf8PathBuf| {
            path.metadata().is_err_and(|error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory))
        };
        let (vanished, out_of_sight) = known.into_keys().map(Utf8PathBuf::from).partition(is_gone);
        Ok(Self {
            provider,
            scope,
            folders: found.folders,
            changed,
            unchanged,
            vanished,
            out_of_sight,
            new_problems,
            known_problems,
            solved_problems,
        })
    }

    fn is_empty(&self) -> bool {
        self.changed.is_empty()
            && self.vanished.is_empty()
            && self.new_problems.is_empty()
            && self.solved_problems.is_empty()
    }

    /// A source that is to be read again is stored with another stamp than its own.
    fn are_stamps_stored(&self, catalog: &Catalog) -> Result<bool> {
        if self.changed.is_empty() {
            return Ok(true);
        }
        let scope = self.scope(catalog)?.key;
        for (source, _) in &self.changed {
            if !catalog.has_stamp(scope, source)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn scope(&self, catalog: &Catalog) -> Result<Scope> {
        catalog.put_scope(
            &catalog.local_machine()?.ok_or(Error::NoLocalMachine)?,
            self.provider.id(),
            &projection_version(self.provider),
        )
    }

    fn record_vanished_and_problems(&self, catalog: &Catalog, report: &mut SyncReport) -> Result<()> {
        let scope = self.scope(catalog)?.key;
        self.vanished.iter().try_for_each(|path| catalog.remove_source(scope, path))?;
        report.sources_gone += self.vanished.len();
        for problem in &self.solved_problems {
            catalog.set_problem(scope, &problem.path, None)?;
        }
        for problem in &self.new_problems {
            catalog.set_problem(scope, &problem.path, Some(&problem.message))?;
            report.problems.push(problem.clone());
        }
        Ok(())
    }
}

/// Whether a file has been left alone for [`QUIET_PERIOD`]. A time far ahead of the clock counts too, or such a
/// file would never be compared.
fn is_quiet(stamp: Stamp, now: Timestamp) -> bool {
    (now.as_nanosecond() - i128::from(stamp.modified_ns)).unsigned_abs() >= QUIET_PERIOD.as_nanos()
}
