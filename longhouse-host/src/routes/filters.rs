//! The query fields that choose sessions. They mean what the command line's flags do.

use jiff::ZonedDateTime;
use longhouse_agent::time::{Edge, FORMS, moment};
use longhouse_archive::Filter;
use longhouse_core::ProviderId;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::{ApiError, Call, Result};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Filters {
    /// Only this provider's.
    provider: Option<String>,
    /// Only this project's: its name, or an absolute path.
    project: Option<String>,
    /// Only this machine's: its name or id.
    machine: Option<String>,
    /// Only those active since a date, a timestamp, or an age such as `3d`.
    since: Option<String>,
    /// Only those active until then. A date includes its whole day, in the host's zone.
    until: Option<String>,
    /// At most this many; 0 for no limit.
    limit: Option<usize>,
}

impl Filters {
    /// A `default_limit` of 0 is none.
    pub(super) fn filter(self, call: &Call, default_limit: usize) -> Result<Filter> {
        self.filter_at(call, default_limit, &ZonedDateTime::now())
    }

    pub(super) fn filter_at(self, call: &Call, default_limit: usize, now: &ZonedDateTime) -> Result<Filter> {
        let bound = |text: Option<String>, edge| {
            let bad = |text: &String| ApiError::invalid(format!("{text:?} is not a time; {FORMS}"));
            text.map(|text| moment(&text, edge, now).ok_or_else(|| bad(&text))).transpose()
        };
        let mut filter = Filter::default();
        filter.provider = self.provider.map(|name| provider(call, &name)).transpose()?;
        (filter.project, filter.machine) = (self.project, self.machine);
        (filter.since, filter.until) = (bound(self.since, Edge::Start)?, bound(self.until, Edge::End)?);
        filter.limit = Some(self.limit.unwrap_or(default_limit)).filter(|limit| *limit > 0);
        Ok(filter)
    }
}

/// Filters on a list that can be paged through.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Paged {
    #[serde(flatten)]
    filters: Filters,
    /// How many to leave out at the start.
    #[serde(default)]
    offset: usize,
}

impl Paged {
    pub(super) fn page<T>(
        self,
        call: &Call,
        default_limit: usize,
        list: impl FnOnce(Filter) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let mut filter = self.filters.filter(call, default_limit)?;
        filter.limit = filter.limit.map(|limit| limit.saturating_add(self.offset));
        Ok(list(filter)?.into_iter().skip(self.offset).collect())
    }
}

pub(super) fn provider(call: &Call, name: &str) -> Result<ProviderId> {
    let (id, registry) = (ProviderId::new(name.to_lowercase()), call.app.machine.registry());
    registry.get(&id).map(|provider| provider.id().clone()).ok_or_else(|| {
        let known: Vec<_> = registry.iter().map(|provider| provider.id().as_str()).collect();
        ApiError::invalid(format!("there is no provider {name:.60?}; give one of: {}", known.join(", ")))
    })
}
