//! The half of the tool `blame` that runs git, in the server beside the agent.

use camino::Utf8Path;
use longhouse_archive::ProjectScope;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::ToolScope;
use super::blame::FromGit;
use super::tools::given;
use crate::blame::{commit, file};
use crate::{Blame, Error, Result};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    path: Option<String>,
    line: Option<usize>,
    end_line: Option<usize>,
    commit: Option<String>,
}

/// Turns the agent's arguments into what git says of them. Git is run only within the scope.
pub(super) fn ask_git(scope: &ToolScope, arguments: Map<String, Value>) -> Result<Map<String, Value>> {
    let Arguments { path, line, end_line, commit } =
        serde_json::from_value(arguments.into()).map_err(|error| Error::invalid(format!("bad call: {error}")))?;
    let found = match (given(path), given(commit)) {
        (Some(path), revision) => {
            require_within(scope, path.as_str().into())?;
            // Some models fill every argument, and mean "none" by a zero.
            let [line, end_line] = [line, end_line].map(|number| number.filter(|number| *number > 0));
            let lines = end_line.or(line).map(|last| line.unwrap_or(1)..=last);
            let history = file::read(&Blame { path: path.into(), lines, revision })?;
            let lines = Some([*history.wanted.start(), *history.wanted.end()]);
            FromGit { request: history.request, lines, note: history.warning }
        }
        (None, Some(revision)) => {
            let (request, note) = commit::read(&require_within(scope, ".".into())?, &revision)?;
            FromGit { request, lines: None, note }
        }
        (None, None) => return Err(Error::invalid("bad call: give `path` or `commit`")),
    };
    Ok(serde_json::from_value(serde_json::to_value(found)?)?)
}

/// The nearest folder that exists at or above `path`, with its links followed.
fn require_within(scope: &ToolScope, path: &Utf8Path) -> Result<camino::Utf8PathBuf> {
    let absolute = path.canonicalize_utf8().or_else(|_| camino::absolute_utf8(path))?;
    let folder = absolute.ancestors().find(|above| above.is_dir()).unwrap_or("/".into()).canonicalize_utf8()?;
    match scope {
        ToolScope::Repository { root, .. } if *root != ProjectScope::root_of(&folder) => {
            Err(Error::invalid(format!("this server reads only the repository at {root}")))
        }
        _ => Ok(folder),
    }
}
