//! The flags that choose sessions.

use longhouse::Filters;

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
    /// Only those on this git branch
    #[arg(long)]
    branch: Option<String>,
    /// Only those active since then: 2026-8-14, 2026-08, monday, "last week", a timestamp, or an age such as 3d
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Only those active until then; a day, a week or a month is included whole
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    /// At most this many; 0 for no limit
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
}

impl FilterArgs {
    pub(crate) fn filters(&self) -> Filters {
        let Self { provider, project, machine, branch, since, until, limit } = self.clone();
        Filters {
            provider,
            project: project.as_deref().map(resolve_project),
            machine,
            branch,
            since,
            until,
            limit,
            zone: None,
        }
    }
}

/// A folder is relative to this terminal, which only the command line knows.
fn resolve_project(name_or_folder: &str) -> String {
    if !(name_or_folder.contains('/') || matches!(name_or_folder, "." | "..")) {
        return name_or_folder.to_owned();
    }
    // `north/api` is a folder if there is one, and otherwise a name.
    let real = camino::Utf8Path::new(name_or_folder).canonicalize_utf8();
    real.map_or_else(|_| name_or_folder.trim_end_matches('/').to_owned(), String::from)
}
