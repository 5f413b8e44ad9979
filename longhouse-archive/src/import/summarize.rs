//! Brings session rows into line with their evidence, and with their relatives.
//!
//! The result depends on what the archive holds, and not on the order in which it came.

use std::collections::{BTreeMap, BTreeSet};

use longhouse_core::{Facts, LinkBasis, Parent, Relation, Role, Summary, resolve_ties};

use super::places::Places;
use crate::error::Result;
use crate::store::{Catalog, ChangedResponses, Description, ScopeKey, SessionKey};

const MAX_ROUNDS: usize = 64;

/// Makes again the summary, usage, lineage and project of these sessions, and of those that depend on them.
pub(crate) fn summarize(catalog: &Catalog, changed: BTreeSet<SessionKey>) -> Result<()> {
    summarize_changes(catalog, changed.into_iter().map(|session| (session, ChangedResponses::Any)).collect())
}

/// Like [`summarize`], for a caller who knows which responses have changed.
pub(super) fn summarize_changes(catalog: &Catalog, mut changed: BTreeMap<SessionKey, ChangedResponses>) -> Result<()> {
    let mut summarizer = Summarizer {
        catalog,
        places: Places::new(catalog)?,
        has_new_places: false,
        scopes_with_new_ties: BTreeSet::new(),
        waiting: BTreeSet::new(),
    };
    changed.keys().try_for_each(|session| summarizer.describe(*session))?;

    // Which holder made a shared response depends on the times that were just noted.
    for &session in changed.keys() {
        summarizer.waiting.extend(catalog.assign_shared_responses(session)?);
    }
    changed.extend(summarizer.waiting.iter().map(|holder| (*holder, ChangedResponses::Any)));
    changed.into_iter().try_for_each(|(session, responses)| catalog.update_ledger(session, responses))?;
    for scope in std::mem::take(&mut summarizer.scopes_with_new_ties) {
        let ties = catalog.ties(scope)?;
        let parents = resolve_ties(ties.iter().flat_map(|(session, ties)| ties.iter().map(move |tie| (session, tie))));
        summarizer.waiting.extend(catalog.set_tied_parents(scope, &parents)?);
    }
    // Sessions that claim each other as parents could pass a folder back and forth without end, so the rounds are limited.
    for _ in 0..MAX_ROUNDS {
        for session in std::mem::take(&mut summarizer.waiting) {
            summarizer.describe(session)?;
        }
    }
    if summarizer.has_new_places { catalog.name_projects() } else { Ok(()) }
}

struct Summarizer<'a> {
    catalog: &'a Catalog,
    places: Places<'a>,
    has_new_places: bool,
    /// The scopes in which ties changed.
    scopes_with_new_ties: BTreeSet<ScopeKey>,
    /// The sessions that have to be described again, because a relative changed.
    waiting: BTreeSet<SessionKey>,
}

impl Summarizer<'_> {
    fn describe(&mut self, session: SessionKey) -> Result<()> {
        let catalog = self.catalog;
        let (scope, native_id) = catalog.identity(session)?;
        let scope = catalog.scope_at(scope)?;
        let mut parts: Vec<(Role, Facts)> = Vec::new();
        for stream in catalog.streams(scope.key, &native_id)? {
            parts.push((stream.generation.part.role, catalog.bookmark_before(stream.key, u64::MAX)?.facts().clone()));
        }
        let facts = || parts.iter().map(|(_, facts)| facts);
        if catalog.set_ties(session, &facts().flat_map(|facts| &facts.ties).collect())? {
            self.scopes_with_new_ties.insert(scope.key);
        }

        let mut summary = Summary::merge(scope.provider.clone(), native_id, &parts);
        let copied_from =
            catalog.copied_from(session)?.map(|maker| Parent::new(maker, Relation::Fork, LinkBasis::Inferred));
        for parent in [catalog.tied_parent(session)?, copied_from].into_iter().flatten() {
            summary.adopt(&parent);
        }
        if let (None, Some(Relation::Subagent), Some(parent)) =
            (&summary.cwd, summary.relation, &summary.parent_native_id)
        {
            summary.cwd = catalog.cwd_of(scope.key, parent)?;
        }
        let place = summary.cwd.as_ref().map(|cwd| self.places.of(&scope.machine, cwd, summary.branch.as_deref()));
        let remote = facts().find_map(|facts| facts.remote.as_deref());
        let place = place.transpose()?.map(|place| place.with_recorded_remote(remote));
        self.has_new_places |= catalog.set_place(session, place.as_ref())?;

        let description = Description {
            listed: facts().any(|facts| facts.is_session),
            opened_at: facts().filter_map(|facts| facts.opened_at).min().or(summary.started_at),
            quota: facts().flat_map(|facts| facts.quota.clone()).collect(),
            summary,
        };
        if catalog.describe(session, &description)? {
            self.waiting.extend(catalog.subagents(session)?);
        }
        Ok(())
    }
}
