//! Which build of Longhouse a program is.

use std::fmt;
use std::process::Stdio;
use std::time::Duration;

use camino::Utf8Path;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) const PROGRAM: &str = "longhouse";
const VERSION_TIMEOUT: Duration = Duration::from_secs(10);

/// One build of a program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Build {
    /// Its version.
    pub version: String,
    /// The commit that it was built from, if it was built in a checkout.
    pub commit: Option<String>,
}

impl Build {
    /// A build of this version, from this commit.
    pub fn new(version: &str, commit: Option<&str>) -> Self {
        Self { version: version.to_owned(), commit: commit.map(str::to_owned) }
    }

    /// This library's version, with no commit.
    pub(crate) fn of_library() -> Self {
        Self::new(env!("CARGO_PKG_VERSION"), None)
    }

    /// Reads what `longhouse --version` prints.
    fn parse(printed: &str) -> Option<Self> {
        let mut words = printed.strip_prefix(PROGRAM)?.split_whitespace();
        let version = words.next().filter(|word| word.starts_with(|first: char| first.is_ascii_digit()))?.to_owned();
        Some(Self { version, commit: words.next().map(|word| word.trim_matches(['(', ')']).to_owned()) })
    }

    /// Asks a program for its version.
    pub(crate) async fn of_program(program: &Utf8Path) -> Option<Self> {
        let mut command = tokio::process::Command::new(program);
        command.arg("--version").stdin(Stdio::null()).kill_on_drop(true);
        let output = tokio::time::timeout(VERSION_TIMEOUT, command.output()).await.ok()?.ok()?;
        Self::parse(&String::from_utf8(output.stdout).ok()?)
    }
}

impl fmt::Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.version)?;
        self.commit.iter().try_for_each(|commit| write!(f, " ({commit})"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_is_read_back_from_how_it_prints() {
        for commit in [None, Some("3f2d99c".to_owned())] {
            let build = Build { version: "1.2.3".into(), commit };
            assert_eq!(Build::parse(&format!("longhouse {build}\n")), Some(build));
        }
        assert_eq!(Build::parse("longhouse: not found"), None);
    }
}
