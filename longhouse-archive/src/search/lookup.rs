//! Looks words up among what a reader may see, so that nothing else decides whether a word is known or rare.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::query::Query;
use super::rank::Document;
use super::{Screen, Searcher};
use crate::Filter;
use crate::error::Result;
use crate::index;
use crate::store::{Postings, SessionKey};
use crate::tokens::TokenQuery;

/// Once this many events show a word through the screen, the index is believed for the rest. They are checked in the
/// order of their import, so a reader who writes down a guess at a secret cannot put off the check of that secret.
const ENOUGH_SCREENED: usize = 8;

pub(super) struct Lookup<'a> {
    pub(super) searcher: Searcher<'a>,
    filter: Filter,
    /// Whether each session that has come up so far passes the filter.
    passes: HashMap<SessionKey, bool>,
}

impl<'a> Lookup<'a> {
    /// Looks in the sessions that pass the filter.
    pub(super) fn filtered(searcher: Searcher<'a>, filter: &Filter) -> Self {
        Self { searcher, filter: filter.clone(), passes: HashMap::default() }
    }

    /// Looks in all that the filter's caller may read, however far the filter narrows that.
    pub(super) fn readable(searcher: Searcher<'a>, filter: &Filter) -> Self {
        Self::filtered(searcher, &Filter { scope: filter.scope.clone(), hidden: filter.hidden, ..Filter::default() })
    }

    /// The events that hold a word, given as the tokens that it `needs` and the `forms` that it has in a text.
    pub(super) fn events_with(&mut self, needs: &TokenQuery, forms: &Query) -> Result<Vec<Postings>> {
        let mut found = index::events_with(&self.searcher.archive.catalog, needs)?;
        self.learn(found.iter().map(|postings| postings.session))?;
        found.retain(|postings| self.passes[&postings.session]);
        if self.searcher.screen.is_some() {
            self.remove_screened(&mut found, forms)?;
        }
        Ok(found)
    }

    /// The sessions whose title shows a word through the `screen`.
    pub(super) fn screened_titles_with(
        &mut self,
        screen: &dyn Screen,
        needs: &TokenQuery,
        forms: &Query,
    ) -> Result<BTreeSet<SessionKey>> {
        let mut shown = BTreeSet::new();
        for key in self.written_titles_with(needs)? {
            let title = screen.title(&self.searcher.archive.load(key)?);
            if forms.match_text(&title.unwrap_or_default()).terms != 0 {
                shown.insert(key);
            }
        }
        Ok(shown)
    }

    /// Whether a title holds a word. Behind a screen none counts, since the title may be masked.
    pub(super) fn is_in_a_title(&mut self, needs: &TokenQuery) -> Result<bool> {
        Ok(self.searcher.screen.is_none() && !self.written_titles_with(needs)?.is_empty())
    }

    fn written_titles_with(&mut self, needs: &TokenQuery) -> Result<BTreeSet<SessionKey>> {
        let mut sessions = self.searcher.archive.catalog.titles_with(needs)?;
        self.learn(sessions.iter().copied())?;
        sessions.retain(|session| self.passes[session]);
        Ok(sessions)
    }

    fn learn(&mut self, sessions: impl Iterator<Item = SessionKey>) -> Result<()> {
        let mut new = Vec::new();
        for session in sessions {
            self.passes.entry(session).or_insert_with(|| {
                new.push(session);
                false
            });
        }
        if !new.is_empty() {
            let passing = self.searcher.archive.catalog.candidates(&self.filter, &new)?;
            self.passes.extend(passing.iter().map(|session| (session.key, true)));
        }
        Ok(())
    }

    fn remove_screened(&self, found: &mut Vec<Postings>, forms: &Query) -> Result<()> {
        let mut shown = 0;
        for postings in found.iter_mut() {
            if shown == ENOUGH_SCREENED {
                break;
            }
            let Some(mut reader) = self.searcher.reader(postings.session)? else {
                postings.documents.clear();
                continue;
            };
            let documents: Vec<_> = postings.documents.iter().map(|entry| Document::new(postings, *entry, 0)).collect();
            for (document, event) in reader.events(&documents)? {
                if shown == ENOUGH_SCREENED {
                    break;
                }
                match self.searcher.matching(forms, event, |held| held.terms != 0) {
                    Some(_) => shown += 1,
                    None => postings.documents.retain(|(position, _)| *position != document.position),
                }
            }
        }
        found.retain(|postings| !postings.documents.is_empty());
        Ok(())
    }
}

pub(super) fn count_events(found: &[Postings]) -> usize {
    found.iter().map(|postings| postings.documents.len()).sum()
}
