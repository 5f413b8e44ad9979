//! The word index of titles, which unlike events change in place.

use std::collections::BTreeSet;

use super::{Catalog, SessionKey};
use crate::error::Result;
use crate::tokens::TokenQuery;

type Sessions = BTreeSet<SessionKey>;

impl Catalog {
    /// Sets the tokens, parted by spaces, by which a session's title is found.
    pub(super) fn index_title(&self, session: SessionKey, tokens: &str) -> Result<()> {
        self.run("DELETE FROM title_tokens WHERE session = ?", [session])?;
        let insert = |token| self.run("INSERT INTO title_tokens VALUES (?, ?)", (token, session)).map(drop);
        tokens.split_terminator(' ').collect::<BTreeSet<_>>().into_iter().try_for_each(insert)
    }

    pub(crate) fn titles_with(&self, needs: &TokenQuery) -> Result<Sessions> {
        common(needs.words.iter().map(|spellings| self.titles_with_any(spellings)))
    }

    fn titles_with_any(&self, spellings: &[Vec<String>]) -> Result<Sessions> {
        let mut sessions = Sessions::new();
        for tokens in spellings {
            sessions.extend(common(tokens.iter().map(|token| self.titles_with_token(token)))?);
        }
        Ok(sessions)
    }

    fn titles_with_token(&self, token: &str) -> Result<Sessions> {
        let last = token.strip_suffix('*').map_or_else(|| token.to_owned(), |stem| format!("{stem}{}", char::MAX));
        let sql = "SELECT session FROM title_tokens CROSS JOIN sessions s ON s.id = session
                   CROSS JOIN scopes sc ON sc.id = s.scope WHERE token BETWEEN ? AND ? AND sc.owner = ?";
        self.all(sql, (token.trim_end_matches('*'), last, self.owner), |row| row.get(0))
    }
}

fn common(mut sets: impl Iterator<Item = Result<Sessions>>) -> Result<Sessions> {
    let first = sets.next().transpose()?.unwrap_or_default();
    sets.try_fold(first, |common, set| Ok(&common & &set?))
}
