//! Sessions as the archive knows them, and finding one.

use jiff::Timestamp;
use longhouse_core::control::{Binding, Mode};
use longhouse_core::{Event, MachineId, Provider, ProviderId, Relation, SessionId, Summary};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::store::{IdMatch, SessionKey, SessionRef};
use crate::timeline::Arranger;
use crate::{Archive, Cost, project};

/// How long a [short id](Archive::short_id) is, unless it has to be longer.
pub const SHORT_ID_CHARS: usize = 8;
/// Stands for the id of the session that was active last.
pub const LAST: &str = "last";
const AMBIGUOUS_EXAMPLES: usize = 8;

/// One session in the archive.
///
/// It is plain data. A method of [`Archive`] that takes one finds it by its `id`, and trusts nothing else of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Session {
    /// Longhouse's id for it.
    pub id: SessionId,
    /// What its evidence says, with the owner's title in place of any other.
    #[serde(flatten)]
    pub summary: Summary,
    /// Longhouse's id for its parent, if that is in the archive.
    pub parent_id: Option<SessionId>,
    /// The sessions of other providers that go on from it, oldest first.
    #[serde(default)]
    pub continued_by: Vec<SessionId>,
    /// The name of the repository that holds its folder, or else of the folder. Where two have one
    /// name, the folders above tell them apart, as in `north/api`.
    pub project: Option<String>,
    /// That repository's main checkout, if it is known, or else the folder.
    #[serde(default)]
    pub project_folder: Option<String>,
    /// The name of the machine that it ran on.
    pub machine: String,
    /// That machine's id.
    pub machine_id: MachineId,
    /// Who started it.
    pub mode: Mode,
    /// Whether the provider still has it.
    pub source: Presence,
    /// What it cost.
    pub cost: Cost,
    /// Whether it is left out of listings and searches.
    pub hidden: bool,
}

/// Whether a provider still had a session's transcript at the last sync.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Presence {
    /// It did.
    Present,
    /// It did not. The archive's copy is all that is left.
    Gone,
}

/// Which sessions are wanted. The default is all of them but subagents and the hidden.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Filter {
    /// Only this provider's.
    pub provider: Option<ProviderId>,
    /// Only those of the project with this name. An absolute path means the repository that holds it,
    /// with its worktrees, and whatever ran under it.
    pub project: Option<String>,
    /// Only those of exactly this project. Listings and searches take it; usage does not.
    pub scope: Option<project::ProjectScope>,
    /// Only those of the machine with this name or id.
    pub machine: Option<String>,
    /// Only those whose git branch is exactly this.
    pub branch: Option<String>,
    /// Only those that were active at or after this time.
    pub since: Option<Timestamp>,
    /// Only those that began before this time.
    pub until: Option<Timestamp>,
    /// Whether a listing has subagents too. A search always has, and so has a listing of the hidden for one that is
    /// hidden by itself.
    pub subagents: bool,
    /// Only the hidden ones, in place of only the others.
    pub hidden: bool,
    /// In a listing, only the latest so many of each project. Those of no project all pass.
    pub per_project: Option<usize>,
    /// In a listing, only the latest so many of each provider.
    pub per_provider: Option<usize>,
    /// At most this many.
    pub limit: Option<usize>,
}

impl Filter {
    /// Whether a listing with this filter would have the session, but for its limits.
    pub fn passes(&self, session: &Session) -> bool {
        let summary = &session.summary;
        let is_project = |wanted: &String| {
            let wanted = project::resolve_filter(wanted);
            let mut folders = summary.cwd.iter().chain(&session.project_folder);
            session.project.as_ref().is_some_and(|name| project::is_named(name, &wanted))
                || folders.any(|folder| camino::Utf8Path::new(folder).starts_with(&wanted))
        };
        self.provider.as_ref().is_none_or(|provider| *provider == summary.provider)
            && self.project.as_ref().is_none_or(is_project)
            && self.scope.as_ref().is_none_or(|scope| scope.holds(session))
            && self
                .machine
                .as_deref()
                .is_none_or(|name| [&session.machine, session.machine_id.as_str()].contains(&name))
            && (self.branch.is_none() || self.branch == summary.branch)
            && self.since.is_none_or(|since| summary.last_activity_at.is_some_and(|at| at >= since))
            && self.until.is_none_or(|until| summary.started_at.is_some_and(|at| at < until))
            && (self.subagents || summary.relation != Some(Relation::Subagent))
            && self.hidden == session.hidden
    }
}

impl Archive {
    /// The sessions that pass the filter, newest activity first.
    pub fn sessions(&self, filter: &Filter) -> Result<Vec<Session>> {
        self.catalog.snapshot(|| self.catalog.list(filter)?.into_iter().map(|key| self.load(key)).collect())
    }

    /// The session with this Longhouse id or native id, or the only one whose id starts with it.
    ///
    /// Failing that, [`LAST`] is the first session of a listing, and any other text is a title that the owner gave.
    pub fn session(&self, id: &str) -> Result<Session> {
        self.catalog.snapshot(|| {
            let matches = if id.is_empty() { Vec::new() } else { self.catalog.ids_starting_with(id)? };
            if let Some(key) = resolve_prefix(&matches) {
                return self.load(key);
            }
            let named = match id {
                LAST => self.catalog.list(&Filter { limit: Some(1), ..Filter::default() })?,
                title => self.catalog.titled(&tidy_title(title))?,
            };
            if let [only] = named[..] {
                return self.load(only);
            }
            let by_title = matches.is_empty();
            let candidates = if by_title { named } else { matches.iter().map(|other| other.key).collect() };
            if candidates.is_empty() {
                return Err(Error::NotFound(id.to_owned()));
            }
            let examples = candidates.iter().take(AMBIGUOUS_EXAMPLES).map(|key| self.load(*key));
            let examples = examples.collect::<Result<_>>()?;
            Err(Error::Ambiguous { prefix: id.to_owned(), by_title, count: candidates.len(), examples })
        })
    }

    /// This machine's id.
    pub fn machine_id(&self) -> Result<MachineId> {
        self.catalog.local_machine()?.ok_or(Error::NoLocalMachine)
    }

    /// Gives this machine a chosen id and name, in place of a random id and the host's name. Sessions' ids derive
    /// from it, so once anything has been imported it changes nothing, and returns false.
    pub fn name_machine(&mut self, id: &MachineId, name: &str) -> Result<bool> {
        self.catalog.write(|| self.catalog.replace_local_machine(id, name))
    }

    /// This machine's name, which starts as its host name.
    pub fn machine_name(&self) -> Result<String> {
        self.catalog.machine_name(&self.machine_id()?)
    }

    /// Gives this machine another name.
    pub fn rename_machine(&mut self, name: &str) -> Result<()> {
        let _lock = self.catalog.lock()?;
        self.catalog.write(|| self.catalog.put_machine(&self.machine_id()?, name))
    }

    /// Describes a session of this machine that has not been imported: it is too new, or its folder
    /// is excluded. It has no events, and cannot be changed.
    pub fn unimported(&self, session: &Binding, mode: Mode, cwd: &str, started_at: Timestamp) -> Result<Session> {
        let mut summary = Summary::merge(session.provider.clone(), session.native_id.clone(), &[]);
        summary.cwd = Some(cwd.to_owned());
        summary.started_at = Some(started_at);
        summary.last_activity_at = Some(started_at);
        let place = project::Place::observe(cwd.into(), None);
        Ok(Session {
            id: session.id.clone(),
            parent_id: None,
            continued_by: Vec::new(),
            project_folder: Some(place.root().to_string()),
            project: Some(place.repository.name),
            machine: self.machine_name()?,
            machine_id: self.machine_id()?,
            mode,
            source: Presence::Present,
            cost: self.pricing.tally(&summary.provider, &Default::default()).cost(),
            hidden: false,
            summary,
        })
    }

    /// The shortest start of the session's id, of eight characters or more, that [`session`](Self::session) accepts.
    pub fn short_id<'a>(&self, session: &'a Session) -> Result<&'a str> {
        let id = session.id.as_str();
        let key = self.catalog.find_session(&session.id)?.map(|stored| stored.key);
        for prefix in (SHORT_ID_CHARS..id.len()).filter_map(|length| id.get(..length)) {
            let matches = self.catalog.ids_starting_with(prefix)?;
            if matches.is_empty() || (key.is_some() && resolve_prefix(&matches) == key) {
                return Ok(prefix);
            }
        }
        Ok(id)
    }

    /// All of a session's events in order, abandoned ones included. One that the archive does not have has none.
    pub fn events(&self, session: &Session) -> Result<Vec<Event>> {
        self.catalog.snapshot(|| match self.catalog.find_session(&session.id)? {
            Some(stored) => self.arranger(stored)?.events(),
            None => Ok(Vec::new()),
        })
    }

    pub(crate) fn arranger(&self, session: SessionRef) -> Result<Arranger<'_>> {
        Arranger::new(&self.catalog, &self.registry, session)
    }

    pub(crate) fn provider(&self, id: &ProviderId) -> Result<&Provider> {
        self.registry.get(id).ok_or_else(|| Error::NoRenderer(id.clone()))
    }

    /// The row of the session with exactly this id, or [`Error::NotFound`].
    pub(crate) fn require(&self, id: &SessionId) -> Result<SessionRef> {
        self.catalog.find_session(id)?.ok_or_else(|| Error::NotFound(id.to_string()))
    }

    /// Gives a session a title that outlasts syncs and rebuilds. A blank one brings back the provider's.
    pub fn rename(&mut self, session: &Session, title: &str) -> Result<Session> {
        let title = tidy_title(title);
        let _lock = self.catalog.lock()?;
        self.catalog.write(|| {
            let key = self.require(&session.id)?.key;
            self.catalog.set_custom_title(key, (!title.is_empty()).then_some(&title))?;
            self.load(key)
        })
    }

    pub(crate) fn load(&self, key: SessionKey) -> Result<Session> {
        let row = self.catalog.session(key)?;
        let mut summary = row.summary;
        if row.custom_title.is_some() {
            summary.title = row.custom_title;
            summary.titled = true;
        }
        let spent = self.pricing.tally(&summary.provider, &self.catalog.ledger(key)?);
        (summary.usage, summary.usage_tier) = spent.counts();
        Ok(Session {
            id: row.id,
            summary,
            parent_id: row.parent_id,
            continued_by: row.continued_by,
            project: row.project,
            project_folder: row.root,
            machine: row.machine,
            machine_id: row.machine_id,
            mode: row.mode,
            source: if row.present { Presence::Present } else { Presence::Gone },
            cost: spent.cost(),
            hidden: row.hidden,
        })
    }
}

fn tidy_title(title: &str) -> String {
    title.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The one session that a prefix names: the only exact match, or a session whose id is matched only by itself
/// and by subagents whose native ids start with its own.
fn resolve_prefix(matches: &[IdMatch]) -> Option<SessionKey> {
    let exact: Vec<_> = matches.iter().filter(|other| other.exact).collect();
    if let [only] = exact[..] {
        return Some(only.key);
    }
    let (first, rest) = matches.split_first()?;
    let is_child = |other: &IdMatch| {
        other.subagent && other.native_id != first.native_id && other.native_id.starts_with(&first.native_id)
    };
    rest.iter().all(is_child).then_some(first.key)
}
