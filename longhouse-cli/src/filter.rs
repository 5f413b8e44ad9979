//! The flags that choose sessions.

use jiff::ZonedDateTime;
use longhouse_agent::time::{Edge, FORMS, moment};
use longhouse_archive::Filter;
use longhouse_core::{ProviderId, Registry};

use crate::failure::{Failure, Outcome};

#[derive(clap::Args, Clone, Debug, Default, PartialEq)]
#[command(next_help_heading = "Filters")]
pub(crate) struct FilterArgs {
    /// Only this provider's sessions
    #[arg(long)]
    provider: Option<String>,
    /// Only this project's: its name, or a folder such as `.`
    #[arg(long)]
    project: Option<String>,
    /// Only this machine's
    #[arg(long)]
    machine: Option<String>,
    /// Only those active since then: a date, a timestamp, or an age such as 3d or 2w
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Only those active until then; a date includes its whole day
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    /// At most this many; 0 for no limit
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
}

impl FilterArgs {
    pub(crate) fn is_narrowing(&self) -> bool {
        [&self.provider, &self.project, &self.machine, &self.since, &self.until].iter().any(|flag| flag.is_some())
    }

    /// A `default_limit` of 0 is none.
    pub(crate) fn filter(&self, registry: &Registry, default_limit: usize) -> Outcome<Filter> {
        let bound = |text: &Option<String>, edge| {
            let bad = |text: &String| Failure::bad_usage(format!("{text:?} is not a time")).hint(FORMS);
            text.as_ref().map(|text| moment(text, edge, &ZonedDateTime::now()).ok_or_else(|| bad(text))).transpose()
        };
        let mut filter = Filter::default();
        filter.provider = self.provider.as_deref().map(|name| provider(name, registry)).transpose()?;
        filter.project = self.project.as_deref().map(project);
        filter.machine = self.machine.clone();
        (filter.since, filter.until) = (bound(&self.since, Edge::Start)?, bound(&self.until, Edge::End)?);
        filter.limit = Some(self.limit.unwrap_or(default_limit)).filter(|limit| *limit > 0);
        Ok(filter)
    }
}

pub(crate) fn provider(name: &str, registry: &Registry) -> Outcome<ProviderId> {
    let id = ProviderId::new(name.to_lowercase());
    if registry.get(&id).is_some() {
        return Ok(id);
    }
    let known: Vec<_> = registry.iter().map(|provider| provider.id().as_str()).collect();
    Err(Failure::bad_usage(format!("there is no provider {name:?}")).hint(format!("give one of: {}", known.join(", "))))
}

fn project(name_or_folder: &str) -> String {
    if !(name_or_folder.contains('/') || matches!(name_or_folder, "." | "..")) {
        return name_or_folder.to_owned();
    }
    // `north/api` is a folder if there is one, and otherwise a name.
    let real = camino::Utf8Path::new(name_or_folder).canonicalize_utf8();
    real.map_or_else(|_| name_or_folder.trim_end_matches('/').to_owned(), String::from)
}
