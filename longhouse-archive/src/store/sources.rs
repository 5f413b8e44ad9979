//! What was last seen of each source, and what is wrong with it.

use camino::{Utf8Path, Utf8PathBuf};
use foldhash::HashMap;
use longhouse_core::{Checkpoint, NativeId, Problem, ProviderId, Source, Stamp};

use super::{Catalog, ScopeKey};
use crate::error::Result;

/// How a source was when it was last read.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SourceState {
    pub(crate) stamp: Stamp,
    /// Whether it had grown, and only the ends of what was kept were compared with it. This is stored as
    /// the sign of `changed_ns`, which no file has below zero.
    pub(crate) is_unverified: bool,
}

impl Catalog {
    /// By path. The key is a `String` because hashing a path walks its components.
    pub(crate) fn sources(&self, scope: ScopeKey) -> Result<HashMap<String, SourceState>> {
        self.all("SELECT path, inode, size, modified_ns, changed_ns FROM sources WHERE scope = ?", [scope], |row| {
            let mut stamp = Stamp::default();
            stamp.inode = row.get(1)?;
            stamp.size = row.get(2)?;
            let changed_ns: i64 = row.get(4)?;
            stamp.modified_ns = row.get(3)?;
            stamp.changed_ns = changed_ns.saturating_abs();
            Ok((row.get(0)?, SourceState { stamp, is_unverified: changed_ns < 0 }))
        })
    }

    /// Whether the source is stored with this very stamp.
    pub(crate) fn has_stamp(&self, scope: ScopeKey, source: &Source) -> Result<bool> {
        let Stamp { inode, size, modified_ns, changed_ns, .. } = source.stamp;
        let sql = "SELECT EXISTS (SELECT 1 FROM sources WHERE scope = ? AND path = ?
                   AND inode = ? AND size = ? AND modified_ns = ? AND abs(changed_ns) = ?)";
        self.one(sql, (scope, source.path.as_str(), inode, size, modified_ns, changed_ns), |row| row.get(0))
    }

    pub(crate) fn checkpoint(&self, scope: ScopeKey, path: &Utf8Path) -> Result<Option<Checkpoint>> {
        let sql = "SELECT checkpoint FROM sources WHERE scope = ? AND path = ? AND checkpoint IS NOT NULL";
        self.first(sql, (scope, path.as_str()), |row| row.get(0).map(Checkpoint))
    }

    pub(crate) fn put_source(
        &self,
        scope: ScopeKey,
        path: &Utf8Path,
        SourceState { stamp, is_unverified }: SourceState,
        checkpoint: Option<&Checkpoint>,
    ) -> Result<()> {
        let Stamp { inode, size, .. } = stamp;
        let changed_ns = if is_unverified { stamp.changed_ns.saturating_neg() } else { stamp.changed_ns };
        self.run(
            "INSERT INTO sources (scope, path, inode, size, modified_ns, changed_ns, checkpoint)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
             ON CONFLICT (scope, path) DO UPDATE
             SET inode = ?3, size = ?4, modified_ns = ?5, changed_ns = ?6, checkpoint = ?7",
            (scope, path.as_str(), inode, size, stamp.modified_ns, changed_ns, checkpoint.map(|kept| &kept.0)),
        )
        .map(drop)
    }

    pub(crate) fn remove_source(&self, scope: ScopeKey, path: &Utf8Path) -> Result<()> {
        self.release_all(scope, path)?;
        self.run("DELETE FROM sources WHERE scope = ? AND path = ?", (scope, path.as_str())).map(drop)
    }

    /// Notes that a source no longer holds any transcript.
    pub(crate) fn release_all(&self, scope: ScopeKey, path: &Utf8Path) -> Result<()> {
        let sql = "DELETE FROM holdings WHERE source = (SELECT id FROM sources WHERE scope = ? AND path = ?)";
        self.run(sql, (scope, path.as_str())).map(drop)
    }

    /// Notes whether a source holds a transcript of a session.
    pub(crate) fn set_holding(&self, scope: ScopeKey, path: &Utf8Path, session: &NativeId, held: bool) -> Result<()> {
        let pair = "SELECT src.id, s.id FROM sources src, sessions s
                    WHERE src.scope = ?1 AND src.path = ?2 AND s.scope = ?1 AND s.native_id = ?3";
        let sql = match held {
            true => format!("INSERT INTO holdings {pair} ON CONFLICT DO NOTHING"),
            false => format!("DELETE FROM holdings WHERE (source, session) = ({pair})"),
        };
        self.run(&sql, (scope, path.as_str(), session.as_str())).map(drop)
    }

    pub(crate) fn problems(&self, scope: ScopeKey) -> Result<Vec<Problem>> {
        self.all("SELECT path, message FROM problems WHERE scope = ?", [scope], |row| {
            Ok(Problem::new(Utf8PathBuf::from(row.get::<String>(0)?), row.get::<String>(1)?))
        })
    }

    /// Those of all the providers on the owner's own machine.
    pub(crate) fn local_problems(&self) -> Result<Vec<(ProviderId, Problem)>> {
        let sql = "SELECT sc.provider, p.path, p.message FROM problems p JOIN scopes sc ON sc.id = p.scope
                   JOIN machines m ON (m.owner, m.id) = (sc.owner, sc.machine)
                   WHERE sc.owner = ? AND m.is_local ORDER BY sc.provider, p.path";
        self.all(sql, [self.owner], |row| {
            let problem = Problem::new(Utf8PathBuf::from(row.get::<String>(1)?), row.get::<String>(2)?);
            Ok((ProviderId::new(row.get::<String>(0)?), problem))
        })
    }

    /// Notes what is wrong at a path, or that nothing is. Returns whether that is a new problem.
    pub(crate) fn set_problem(&self, scope: ScopeKey, path: &Utf8Path, message: Option<&str>) -> Result<bool> {
        let Some(message) = message else {
            return self
                .run("DELETE FROM problems WHERE scope = ? AND path = ?", (scope, path.as_str()))
                .map(|_| false);
        };
        let sql = "INSERT INTO problems VALUES (?1, ?2, ?3) ON CONFLICT (scope, path) DO UPDATE SET message = ?3
                   WHERE problems.message <> ?3";
        Ok(self.run(sql, (scope, path.as_str(), message))? > 0)
    }
}
