//! The word index of titles, which unlike events change in place.

use std::collections::BTreeSet;

use super::{Catalog, SessionKey};
use crate::error::Result;
use crate::search::Needs;

impl Catalog {
    /// Sets the tokens by which a session's title is found.
    pub(super) fn index_title(&self, session: SessionKey, tokens: &str) -> Result<()> {
        self.run("INSERT OR REPLACE INTO title_words (rowid, words) VALUES (?, ?)", (session, tokens)).map(drop)
    }

    pub(crate) fn titles_with(&self, needs: &Needs) -> Result<BTreeSet<SessionKey>> {
        self.all("SELECT rowid FROM title_words WHERE title_words MATCH ?", [expression(needs)], |row| row.get(0))
    }
}

/// Tokens hold only letters and digits, so quoting them is enough to keep them from being syntax.
fn expression(needs: &Needs) -> String {
    let one_of = |spellings: &Vec<Vec<String>>| {
        let all_of = |tokens: &Vec<String>| {
            let quoted = tokens.iter().map(|token| match token.strip_suffix('*') {
                Some(stem) => format!("\"{stem}\" *"),
                None => format!("\"{token}\""),
            });
            format!("({})", quoted.collect::<Vec<_>>().join(" AND "))
        };
        format!("({})", spellings.iter().map(all_of).collect::<Vec<_>>().join(" OR "))
    };
    needs.words.iter().map(one_of).collect::<Vec<_>>().join(" AND ")
}
