//! Finding session rows.

use std::collections::{BTreeMap, BTreeSet};

use longhouse_core::control::Mode;
use longhouse_core::{MachineId, NativeId, ProviderId, SessionId, Summary};
use longhouse_store::{Argument, Row};

use super::{Catalog, Json, Read, ScopeKey, SessionKey, nanos};
use crate::error::Result;
use crate::{Filter, project};

/// Whether the session `s` in the scope `sc` is of a filter's provider, project and machine.
pub(super) const PLACE: &str = "sc.owner = ?1 AND (sc.provider = ?2 OR ?2 IS NULL)
    AND (CAST(?3 AS TEXT) IS NULL
        OR lower(substr('/' || s.project, length(s.project) - length(?3) + 1)) = lower('/' || ?3)
        OR instr(s.cwd || '/', ?3 || '/') = 1 OR instr(s.checkout || '/', ?3 || '/') = 1
        OR s.project IN (SELECT project FROM sessions WHERE ?3 IN (root, checkout)
                         AND scope IN (SELECT id FROM scopes WHERE owner = ?1)))
    AND (CAST(?4 AS TEXT) IS NULL OR sc.machine IN (SELECT id FROM machines WHERE owner = ?1 AND ?4 IN (id, name)))";

/// The arguments of [`PLACE`]: the owner, the provider, the project and the machine.
type PlaceArguments<'a> = (i64, Option<&'a str>, Option<String>, Option<&'a str>);

/// A branch as it stands in a summary's JSON. No string in that can hold this text, since its quotes would be escaped.
pub(super) fn branch_member(branch: &str) -> String {
    format!(r#""branch":{}"#, serde_json::Value::from(branch))
}

/// Whether the session `s` is hidden: itself, by an excluded folder, or as a subagent of one that is.
pub(super) const HIDDEN: &str =
    "(s.hidden OR EXISTS (SELECT 1 FROM tombstones WHERE (scope, native_id) = (s.scope, s.native_id))
    OR s.subagent AND s.id IN (
        WITH RECURSIVE under (id, scope, native_id) AS (
            SELECT id, scope, native_id FROM sessions WHERE hidden UNION
            SELECT child.id, child.scope, child.native_id FROM under CROSS JOIN sessions child
            ON child.scope = under.scope AND child.parent_native_id = under.native_id WHERE child.subagent)
        SELECT id FROM under))";

/// [`HIDDEN`], for a statement about one session. It goes up from `s`, and not down from every hidden session.
const ONE_HIDDEN: &str =
    "(s.hidden OR EXISTS (SELECT 1 FROM tombstones WHERE (scope, native_id) = (s.scope, s.native_id))
    OR s.subagent AND EXISTS (SELECT 1 FROM sessions WHERE hidden) AND EXISTS (
        WITH RECURSIVE above (parent, hidden, subagent) AS (
            SELECT s.parent_native_id, s.hidden, s.subagent UNION
            SELECT p.parent_native_id, p.hidden, p.subagent FROM above CROSS JOIN sessions p
            ON p.scope = s.scope AND p.native_id = above.parent WHERE above.subagent AND NOT above.hidden)
        SELECT 1 FROM above WHERE hidden))";

/// The sessions `later` that go on from the session `s` in the scope `sc`, on any of its owner's machines.
const SUCCESSORS: &str = "sessions later CROSS JOIN scopes later_scope ON later_scope.id = later.scope
    WHERE later.continued_from = s.public_id AND later_scope.owner = sc.owner AND NOT later.hidden";

#[derive(Debug)]
pub(crate) struct SessionRow {
    pub(crate) id: SessionId,
    pub(crate) parent_id: Option<SessionId>,
    pub(crate) continued_by: Vec<SessionId>,
    pub(crate) machine_id: MachineId,
    pub(crate) machine: String,
    pub(crate) mode: Mode,
    pub(crate) custom_title: Option<String>,
    pub(crate) project: Option<String>,
    pub(crate) root: Option<String>,
    pub(crate) present: bool,
    pub(crate) hidden: bool,
    pub(crate) summary: Summary,
}

/// Identifies a session's row and its evidence.
#[derive(Debug)]
pub(crate) struct SessionRef {
    pub(crate) key: SessionKey,
    pub(crate) scope: ScopeKey,
    pub(crate) provider: ProviderId,
    pub(crate) native_id: NativeId,
}

const SESSION_REFS: &str = "SELECT s.id, s.scope, sc.provider, s.native_id
    FROM sessions s CROSS JOIN scopes sc ON sc.id = s.scope WHERE sc.owner = ?";

fn session_ref(row: &Row) -> Read<SessionRef> {
    Ok(SessionRef {
        key: row.get(0)?,
        scope: row.get(1)?,
        provider: ProviderId::new(row.get::<String>(2)?),
        native_id: NativeId::new(row.get::<String>(3)?),
    })
}

/// A session that passes a filter, with what ranking needs to know of it.
#[derive(Debug)]
pub(crate) struct Candidate {
    pub(crate) key: SessionKey,
    pub(crate) documents: u32,
    /// Its title, if someone gave it one.
    pub(crate) title: Option<String>,
}

/// A session with an id that starts with what was asked for.
#[derive(Debug)]
pub(crate) struct IdMatch {
    pub(crate) key: SessionKey,
    pub(crate) native_id: String,
    pub(crate) exact: bool,
    pub(crate) subagent: bool,
}

/// Keeps the first `most` rows of each group, and all that are in none.
fn keep_first_of_each<T>(rows: &mut Vec<T>, most: Option<usize>, group: impl Fn(&T) -> &Option<String>) {
    let Some(most) = most else { return };
    let mut counts = BTreeMap::new();
    rows.retain(|row| {
        let Some(group) = group(row) else { return true };
        let count = counts.entry(group.clone()).or_insert(0);
        *count += 1;
        *count <= most
    });
}

impl Catalog {
    /// The listed sessions that pass the filter, newest activity first.
    pub(crate) fn list(&self, filter: &Filter) -> Result<Vec<SessionKey>> {
        const LISTED: &str = "s.listed AND (?8 OR NOT s.subagent OR s.hidden)";
        if filter.per_project.is_none() && filter.per_provider.is_none() {
            let limit = filter.limit.and_then(|limit| i64::try_from(limit).ok()).unwrap_or(i64::MAX);
            return self.filtered(filter, LISTED, &filter.subagents, limit, |row| row.get(0));
        }
        let mut rows: Vec<(SessionKey, Option<String>, Option<String>)> =
            self.filtered(filter, LISTED, &filter.subagents, i64::MAX, |row| {
                Ok((row.get(0)?, row.get(3)?, row.get(4)?))
            })?;
        keep_first_of_each(&mut rows, filter.per_project, |(_, project, _)| project);
        keep_first_of_each(&mut rows, filter.per_provider, |(_, _, provider)| provider);
        Ok(rows.into_iter().map(|(key, ..)| key).take(filter.limit.unwrap_or(usize::MAX)).collect())
    }

    /// Those of `sessions` that pass the filter, newest activity first.
    pub(crate) fn candidates(&self, filter: &Filter, sessions: &[SessionKey]) -> Result<Vec<Candidate>> {
        self.filtered(filter, "s.id IN (SELECT value FROM json_each(?8))", &Json(sessions), i64::MAX, |row| {
            Ok(Candidate { key: row.get(0)?, documents: row.get(1)?, title: row.get(2)? })
        })
    }

    pub(super) fn place_arguments<'a>(&self, filter: &'a Filter) -> Result<PlaceArguments<'a>> {
        let project = match filter.project.as_deref().map(project::resolve_filter) {
            Some(wanted) => Some(self.known_clone(&wanted)?.unwrap_or(wanted)),
            None => None,
        };
        let provider = filter.provider.as_ref().map(|provider| provider.as_str());
        Ok((self.owner, provider, project, filter.machine.as_deref()))
    }

    /// `condition` is ours, never a user's, and may use `argument` as `?8`.
    fn filtered<T>(
        &self,
        filter: &Filter,
        condition: &str,
        argument: &dyn Argument,
        limit: i64,
        map: impl FnMut(&Row) -> Read<T>,
    ) -> Result<Vec<T>> {
        // The cast hides the limit from SQLite's planner. Seeing a small one, it reads and sorts every row, and does
        // not walk the index of activity.
        let sql = format!(
            "SELECT s.id, s.documents, coalesce(s.custom_title, s.title), s.project, sc.provider
             FROM sessions s CROSS JOIN scopes sc ON sc.id = s.scope
             WHERE {condition} AND {PLACE} AND {HIDDEN} = ?9 AND (s.project = ?10 OR ?11)
               AND (CAST(?12 AS TEXT) IS NULL OR instr(s.summary, ?12) > 0)
               AND (s.last_activity_at >= ?5 OR ?5 IS NULL)
               AND (s.started_at < ?6 OR ?6 IS NULL)
             ORDER BY s.last_activity_at DESC NULLS LAST, s.native_id, sc.provider, sc.machine
             LIMIT CAST(?7 AS BIGINT)"
        );
        let (owner, provider, project, machine) = self.place_arguments(filter)?;
        let since = nanos(filter.since);
        let until = nanos(filter.until);
        let only = filter.scope.as_ref().and_then(|scope| scope.name.as_deref());
        self.all(
            &sql,
            (
                owner,
                provider,
                project,
                machine,
                since,
                until,
                limit,
                argument,
                filter.hidden,
                only,
                filter.scope.is_none(),
                filter.branch.as_deref().map(branch_member),
            ),
            map,
        )
    }

    /// The name of the project that was last active in this folder.
    pub(crate) fn project_with_root(&self, root: &str, machine: Option<&MachineId>) -> Result<Option<String>> {
        let sql = "SELECT s.project FROM sessions s CROSS JOIN scopes sc ON sc.id = s.scope
                   WHERE sc.owner = ?1 AND ?2 IN (s.root, s.checkout) AND (sc.machine = ?3 OR ?3 IS NULL)
                     AND s.project IS NOT NULL
                   ORDER BY s.last_activity_at DESC NULLS LAST LIMIT 1";
        self.first(sql, (self.owner, root, machine.map(MachineId::as_str)), |row| row.get(0))
    }

    /// How many sessions there are, and how many searchable events they have on average.
    pub(crate) fn collection_size(&self) -> Result<(f64, f64)> {
        let sql = "SELECT CAST(count(*) AS DOUBLE PRECISION), CAST(coalesce(avg(documents), 0) AS DOUBLE PRECISION)
                   FROM sessions WHERE scope IN (SELECT id FROM scopes WHERE owner = ?)";
        self.one(sql, [self.owner], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// The owner's session with exactly this id, unless it has been forgotten.
    pub(crate) fn find_session(&self, id: &SessionId) -> Result<Option<SessionRef>> {
        let sql = format!("{SESSION_REFS} AND s.public_id = ? AND NOT s.remnant");
        self.first(&sql, (self.owner, id.as_str()), session_ref)
    }

    pub(crate) fn session_ref(&self, key: SessionKey) -> Result<SessionRef> {
        self.one(&format!("{SESSION_REFS} AND s.id = ?"), (self.owner, key), session_ref)
    }

    /// Each machine and main checkout in which a session of the project ran.
    pub(crate) fn project_roots(&self, project: &str) -> Result<BTreeSet<(MachineId, Option<String>)>> {
        let sql = "SELECT DISTINCT sc.machine, s.root FROM sessions s CROSS JOIN scopes sc ON sc.id = s.scope
                   WHERE sc.owner = ? AND s.project = ?";
        self.all(sql, (self.owner, project), |row| Ok((MachineId::new(row.get::<String>(0)?), row.get(1)?)))
    }

    /// The git branch of each session that has one.
    pub(crate) fn branches(&self) -> Result<BTreeMap<SessionKey, String>> {
        let sql = "SELECT s.id, s.summary FROM sessions s CROSS JOIN scopes sc ON sc.id = s.scope
                   WHERE sc.owner = ? AND s.summary IS NOT NULL";
        let all: Vec<(SessionKey, Summary)> = self.all(sql, [self.owner], |row| Ok((row.get(0)?, row.json(1)?)))?;
        Ok(all.into_iter().filter_map(|(key, summary)| Some((key, summary.branch?))).collect())
    }

    /// The sessions to which the owner gave this title, newest activity first. One that has passed it on is left out.
    pub(crate) fn titled(&self, title: &str) -> Result<Vec<SessionKey>> {
        let sql = format!(
            "SELECT s.id FROM sessions s CROSS JOIN scopes sc ON sc.id = s.scope
             WHERE sc.owner = ? AND s.custom_title = ? AND NOT s.remnant
               AND NOT EXISTS (SELECT 1 FROM {SUCCESSORS} AND later.custom_title = s.custom_title)
             ORDER BY s.last_activity_at DESC NULLS LAST, s.native_id"
        );
        self.all(&sql, (self.owner, title), |row| row.get(0))
    }

    /// In the order of their native ids.
    pub(crate) fn ids_starting_with(&self, prefix: &str) -> Result<Vec<IdMatch>> {
        self.all(
            "SELECT s.id, native_id, ?2 IN (native_id, public_id), subagent
             FROM sessions s CROSS JOIN scopes sc ON sc.id = s.scope
             WHERE sc.owner = ?1 AND (native_id >= ?2 AND native_id < ?3 OR public_id >= ?2 AND public_id < ?3)
               AND NOT remnant
             ORDER BY native_id",
            (self.owner, prefix, format!("{prefix}{}", char::MAX)),
            |row| Ok(IdMatch { key: row.get(0)?, native_id: row.get(1)?, exact: row.get(2)?, subagent: row.get(3)? }),
        )
    }

    pub(crate) fn session(&self, key: SessionKey) -> Result<SessionRow> {
        let sql = format!(
            "SELECT s.public_id, parent.public_id, m.id, m.name, '\"' || s.mode || '\"', s.custom_title, s.project,
                    EXISTS (SELECT 1 FROM holdings WHERE session = s.id), s.summary, {ONE_HIDDEN}, s.root,
                    (SELECT string_agg(later.public_id, ' ' ORDER BY later.started_at, later.public_id) FROM {SUCCESSORS})
             FROM sessions s JOIN scopes sc ON sc.id = s.scope JOIN machines m ON m.owner = sc.owner AND m.id = sc.machine
             LEFT JOIN sessions parent ON parent.scope = s.scope AND parent.native_id = s.parent_native_id
                 AND NOT parent.remnant
             WHERE s.id = ?");
        self.one(&sql, [key], |row| {
            let successors = row.get::<Option<String>>(11)?.unwrap_or_default();
            Ok(SessionRow {
                continued_by: successors.split_whitespace().map(SessionId::new).collect(),
                id: SessionId::new(row.get::<String>(0)?),
                parent_id: row.get::<Option<String>>(1)?.map(SessionId::new),
                machine_id: MachineId::new(row.get::<String>(2)?),
                machine: row.get(3)?,
                mode: row.json(4)?,
                custom_title: row.get(5)?,
                project: row.get(6)?,
                present: row.get(7)?,
                summary: row.json(8)?,
                hidden: row.get(9)?,
                root: row.get(10)?,
            })
        })
    }
}
