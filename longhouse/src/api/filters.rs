//! The fields that choose sessions, as people type them.

use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use longhouse_agent::time::{Edge, FORMS, moment};
use longhouse_archive::Filter;
use longhouse_core::{ProviderId, Registry};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Which sessions are wanted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Filters {
    /// Only this provider's.
    pub provider: Option<String>,
    /// Only this project's: its name, or an absolute path.
    pub project: Option<String>,
    /// Only this machine's: its name or id.
    pub machine: Option<String>,
    /// Only those active since a date, a timestamp, or an age such as `3d`.
    pub since: Option<String>,
    /// Only those active until then. A date includes its whole day.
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
        [&self.provider, &self.project, &self.machine, &self.since, &self.until].iter().any(|field| field.is_some())
    }

    pub(crate) fn now(&self) -> Result<ZonedDateTime> {
        let zone = match &self.zone {
            Some(zone) => DateTimeParser::new().parse_time_zone(zone).map_err(Error::invalid)?,
            None => TimeZone::system(),
        };
        Ok(Timestamp::now().to_zoned_datetime(zone))
    }

    /// Checks them, and reads their times. A `default_limit` of 0 is none.
    pub(crate) fn resolve(&self, registry: &Registry, default_limit: usize) -> Result<Filter> {
        let mut filter = Filter::default();
        filter.provider = self.provider.as_deref().map(|name| provider_named(name, registry)).transpose()?;
        filter.project.clone_from(&self.project);
        filter.machine.clone_from(&self.machine);
        filter.since = self.time(self.since.as_deref(), Edge::Start)?;
        filter.until = self.time(self.until.as_deref(), Edge::End)?;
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

/// The provider that a person means by `name`.
pub fn provider_named(name: &str, registry: &Registry) -> Result<ProviderId> {
    let id = ProviderId::new(name.to_lowercase());
    if registry.get(&id).is_some() {
        return Ok(id);
    }
    let known: Vec<_> = registry.iter().map(|provider| provider.id().as_str()).collect();
    Err(Error::invalid(format!("there is no provider {name:.60?}; give one of: {}", known.join(", "))))
}
