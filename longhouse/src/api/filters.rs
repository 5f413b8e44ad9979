//! The fields that choose sessions, as people type them.

use jiff::fmt::temporal::DateTimeParser;
use jiff::{Timestamp, ZonedDateTime};
use longhouse_agent::time::{Edge, FORMS, moment, system_zone};
use longhouse_archive::{Archive, Filter};
use longhouse_core::{ProviderId, Registry};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const NEAREST_PROJECTS: usize = 3;
/// How alike two names are, from 0 to 1, if one is a slip for the other.
const ALIKE: f64 = 0.6;

/// Which sessions are wanted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Filters {
    /// Only this provider's.
    pub provider: Option<String>,
    /// Only this project's: its name, or an absolute path.
    pub project: Option<String>,
    /// Only this machine's: its name or id.
    pub machine: Option<String>,
    /// Only those on this git branch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// Only those active since a date, a month, a timestamp, `monday`, `last week`, or an age such as `3d`.
    pub since: Option<String>,
    /// Only those active until then. A day, a week or a month is included whole.
    pub until: Option<String>,
    /// Where a day begins: a name such as `Europe/Oslo`, or an offset such as `+05:30`. By default it is the host's
    /// zone over plain HTTP, and the caller's through this crate.
    pub zone: Option<String>,
    /// At most this many; 0 for no limit. Each operation has its own default.
    pub limit: Option<usize>,
}

impl Filters {
    /// Whether any session could fail them.
    pub fn is_narrowing(&self) -> bool {
        [&self.provider, &self.project, &self.machine, &self.branch, &self.since, &self.until]
            .iter()
            .any(|field| field.is_some())
    }

    pub(crate) fn now(&self) -> Result<ZonedDateTime> {
        let zone = match &self.zone {
            Some(zone) => DateTimeParser::new().parse_time_zone(zone).map_err(Error::invalid)?,
            None => system_zone(),
        };
        Ok(Timestamp::now().to_zoned_datetime(zone))
    }

    /// Checks them, and reads their times. A `default_limit` of 0 is none.
    pub(crate) fn resolve(&self, registry: &Registry, default_limit: usize) -> Result<Filter> {
        let mut filter = Filter::default();
        filter.provider = self.provider.as_deref().map(|name| provider_named(name, registry)).transpose()?;
        filter.project.clone_from(&self.project);
        filter.machine.clone_from(&self.machine);
        filter.branch.clone_from(&self.branch);
        filter.since = self.time(self.since.as_deref(), Edge::Start)?;
        filter.until = self.time(self.until.as_deref(), Edge::End)?;
        if let (Some(since), Some(until)) = (filter.since, filter.until) {
            // The end of a period is not part of it, so a range that starts there is reversed too.
            if since > until || since == until && self.time(self.until.as_deref(), Edge::Start)? != Some(until) {
                let [since, until] = [&self.since, &self.until].map(|text| text.as_deref().unwrap_or_default());
                let message = format!("the range is reversed: since {since:.60?} is later than until {until:.60?}");
                return Err(Error::invalid(message).with_hint("swap them; `since` is the earlier time"));
            }
        }
        filter.limit = Some(self.limit.unwrap_or(default_limit)).filter(|limit| *limit > 0);
        Ok(filter)
    }

    fn time(&self, text: Option<&str>, edge: Edge) -> Result<Option<Timestamp>> {
        let Some(text) = text else { return Ok(None) };
        match moment(text, edge, &self.now()?) {
            Some(at) => Ok(Some(at)),
            None => Err(Error::invalid(format!("{text:.60?} is not a time")).with_hint(FORMS)),
        }
    }
}

/// Refuses a filter whose project is no project's name, and names any that are near it. A folder need have no session.
///
/// No project of hidden sessions alone is named. Within a scope nothing is told of another project: there,
/// only a slip for the scope's own name is refused.
pub(crate) fn require_known_project(filter: &Filter, archive: &Archive) -> Result<()> {
    let Some(wanted) = filter.project.as_deref().filter(|project| !project.starts_with('/')) else { return Ok(()) };
    let mut any = Filter::default();
    any.scope.clone_from(&filter.scope);
    any.subagents = true;
    any.limit = Some(1);
    let in_scope = archive.sessions(&any)?;
    any.project = Some(wanted.to_owned());
    if !archive.sessions(&any)?.is_empty() {
        return Ok(());
    }
    let names: Vec<_> = match filter.scope {
        Some(_) => in_scope.into_iter().filter_map(|session| session.project).collect(),
        None => archive.projects()?.into_iter().map(|project| project.name).collect(),
    };
    let mut ranked: Vec<_> = names.iter().map(|name| (likeness(wanted, name), name.as_str())).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let alike = ranked.iter().take_while(|(likeness, _)| *likeness >= ALIKE).count();
    let nearest: Vec<_> = ranked.iter().take(alike.min(NEAREST_PROJECTS)).map(|(_, name)| *name).collect();
    let unknown = format!("there is no project {wanted:.60?}");
    if !nearest.is_empty() {
        return Err(Error::invalid(format!("{unknown}; the nearest: {}", nearest.join(", "))));
    }
    if filter.scope.is_some() || names.is_empty() {
        return Ok(());
    }
    Err(Error::invalid(unknown).with_hint("`longhouse usage --by project` lists them; a folder can be given too"))
}

fn likeness(wanted: &str, name: &str) -> f64 {
    let wanted: String = wanted.to_lowercase().chars().take(200).collect();
    let name = name.to_lowercase();
    let last_part = name.rsplit('/').next().unwrap_or_default();
    let [whole, part] = [&*name, last_part].map(|name| strsim::normalized_damerau_levenshtein(&wanted, name));
    whole.max(part).max(if name.contains(&wanted) { ALIKE } else { 0.0 })
}

/// The provider that a person means by `name`.
pub fn provider_named(name: &str, registry: &Registry) -> Result<ProviderId> {
    let id = ProviderId::new(name.to_lowercase());
    if registry.get(&id).is_some() {
        return Ok(id);
    }
    let known: Vec<_> = registry.iter().map(|provider| provider.id().as_str()).collect();
    Err(Error::invalid(format!("there is no provider {name:.60?}; give one of: {}", known.join(", "))))
}
