//! Brings session rows into line with their evidence, and with their relatives.
//!
//! The result depends on what the archive holds, and not on the order in which it came.

use std::collections::BTreeSet;

use longhouse_core::{Facts, LinkBasis, Parent, Relation, Role, Summary, resolve_ties};

use super::places::Places;
use crate::error::Result;
use crate::store::{Catalog, Description, ScopeKey, SessionKey};

pub(crate) fn settle(catalog: &Catalog, changed: BTreeSet<SessionKey>) -> Result<()> {
    let mut settler = Settler {
        catalog,
        places: Places::new(catalog)?,
        has_new_places: false,
        retied: BTreeSet::new(),
        waiting: BTreeSet::new(),
    };
    changed.iter().try_for_each(|session| settler.describe(*session))?;

    // Which holder made a shared response depends on the times that were just noted.
    for &session in &changed {
        settler.waiting.extend(catalog.apportion(session)?);
    }
    changed.union(&settler.waiting).try_for_each(|session| catalog.post_ledger(*session))?;
    for scope in std::mem::take(&mut settler.retied) {
        let ties = catalog.ties(scope)?;
        let parents = resolve_ties(ties.iter().flat_map(|(session, ties)| ties.iter().map(move |tie| (session, tie))));
        settler.waiting.extend(catalog.set_tied_parents(scope, &parents)?);
    }
    // Sessions that claim each other as parents could hand a folder round for ever.
    let mut rounds = 0..64;
    while !settler.waiting.is_empty() && rounds.next().is_some() {
        std::mem::take(&mut settler.waiting).into_iter().try_for_each(|session| settler.describe(session))?;
    }
    if settler.has_new_places { catalog.name_projects() } else { Ok(()) }
}

struct Settler<'a> {
    catalog: &'a Catalog,
    places: Places<'a>,
    has_new_places: bool,
    retied: BTreeSet<ScopeKey>,
    waiting: BTreeSet<SessionKey>,
}

impl Settler<'_> {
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
            self.retied.insert(scope.key);
        }

        let mut summary = Summary::merge(scope.provider.clone(), native_id, &parts);
        let copied_from =
            catalog.copied_from(session)?.map(|maker| Parent::new(maker, Relation::Fork, LinkBasis::Inferred));
        catalog.tied_parent(session)?.iter().chain(&copied_from).for_each(|parent| summary.adopt(parent));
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
