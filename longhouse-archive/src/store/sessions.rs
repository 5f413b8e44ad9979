//! Changes to session rows.

use jiff::Timestamp;
use longhouse_core::control::Mode;
use longhouse_core::{NativeId, QuotaWindow, Relation, SessionId, Summary};

use super::{Catalog, Json, Scope, ScopeKey, SessionKey, nanos};
use crate::Clocks;
use crate::error::{Error, Result};
use crate::tokens::tokens_of;

/// What is projected about a session as a whole.
#[derive(Debug)]
pub(crate) struct Description {
    pub(crate) summary: Summary,
    pub(crate) listed: bool,
    pub(crate) opened_at: Option<Timestamp>,
    pub(crate) quota: Vec<QuotaWindow>,
}

impl Catalog {
    /// The session's row, made if there is none.
    pub(crate) fn put_session(&self, scope: &Scope, native: &NativeId) -> Result<SessionKey> {
        let sql = "SELECT id FROM sessions WHERE scope = ? AND native_id = ?";
        if let Some(key) = self.first(sql, (scope.key, native.as_str()), |row| row.get(0))? {
            return Ok(key);
        }
        let id = SessionId::derive(&scope.machine, &scope.provider, native);
        let sql = "INSERT INTO sessions (scope, native_id, public_id) VALUES (?, ?, ?)";
        self.insert(sql, (scope.key, native.as_str(), id.as_str())).map(SessionKey)
    }

    pub(crate) fn identity(&self, session: SessionKey) -> Result<(ScopeKey, NativeId)> {
        self.one("SELECT scope, native_id FROM sessions WHERE id = ?", [session], |row| {
            Ok((row.get(0)?, NativeId::new(row.get::<String>(1)?)))
        })
    }

    pub(crate) fn is_forgotten(&self, scope: ScopeKey, native: &NativeId) -> Result<bool> {
        let sql = "SELECT 1 FROM tombstones WHERE scope = ? AND native_id = ?";
        self.any(sql, (scope, native.as_str()))
    }

    /// Returns whether the session's folder changed.
    pub(crate) fn describe(&self, session: SessionKey, description: &Description) -> Result<bool> {
        let Description { summary, listed, opened_at, quota } = description;
        let sql = "SELECT cwd, title FROM sessions WHERE id = ?";
        let (old_cwd, old_title): (Option<String>, Option<String>) =
            self.one(sql, [session], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let title = summary.title.as_ref().filter(|_| summary.titled);
        self.defer(
            "UPDATE sessions SET listed = ?2, subagent = ?3, opened_at = ?4, started_at = ?5, last_activity_at = ?6,
                 parent_native_id = ?7, cwd = ?8, title = ?9, quota = ?10, summary = ?11, mode = ?12, revision = ?13,
                 documents = (SELECT coalesce(sum(length(weights)), 0) FROM streams st JOIN chunks c ON c.stream = st.id
                              JOIN projections p ON p.chunk = c.id WHERE st.session = ?1)
             WHERE id = ?1",
            (
                session,
                listed,
                summary.relation == Some(Relation::Subagent),
                nanos(*opened_at),
                nanos(summary.started_at),
                nanos(summary.last_activity_at),
                summary.parent_native_id.as_ref().map(NativeId::as_str),
                &summary.cwd,
                title,
                (!quota.is_empty()).then_some(Json(quota)),
                Json(summary),
                summary.managed_as.unwrap_or(Mode::Shadow).name(),
                fresh_revision()?,
            ),
        )?;
        let sql = "UPDATE sessions SET continued_from = ?2 WHERE id = ?1 AND continued_from IS DISTINCT FROM ?2";
        self.defer(sql, (session, summary.continued_from.as_ref().map(SessionId::as_str)))?;
        if old_title.as_ref() != title {
            self.reindex_title(session)?;
        }
        Ok(old_cwd != summary.cwd)
    }

    pub(crate) fn set_clocks(&self, session: SessionKey, clocks: Clocks) -> Result<()> {
        let mut summary = self.session(session)?.summary;
        summary.started_at = clocks.started_at;
        summary.last_activity_at = clocks.last_activity_at;
        let sql = "UPDATE sessions SET started_at = ?, last_activity_at = ?, summary = ?, revision = ? WHERE id = ?";
        self.run(
            sql,
            (nanos(clocks.started_at), nanos(clocks.last_activity_at), Json(&summary), fresh_revision()?, session),
        )
        .map(drop)
    }

    pub(crate) fn set_custom_title(&self, session: SessionKey, title: Option<&str>) -> Result<()> {
        self.run(
            "UPDATE sessions SET custom_title = ?, revision = ? WHERE id = ?",
            (title, fresh_revision()?, session),
        )?;
        self.reindex_title(session)
    }

    pub(crate) fn set_hidden(&self, session: SessionKey, hidden: bool) -> Result<()> {
        self.run("UPDATE sessions SET hidden = ?, revision = ? WHERE id = ?", (hidden, fresh_revision()?, session))
            .map(drop)
    }

    pub(crate) fn reindex_title(&self, session: SessionKey) -> Result<()> {
        let sql = "SELECT coalesce(custom_title, title, '') FROM sessions WHERE id = ?";
        self.index_title(session, &tokens_of(&self.one(sql, [session], |row| row.get::<String>(0))?))
    }
}

/// Random, so that a machine that was put back from a backup never repeats one that its host has seen.
pub(super) fn fresh_revision() -> Result<i64> {
    let random = getrandom::u64().map_err(|error| Error::Store(error.into()))?;
    // It is even, and below 2^53 so that JSON holds it exactly.
    Ok(((random >> 12) << 1).cast_signed())
}
