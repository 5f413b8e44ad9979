//! What differs between OpenCode and a fork that keeps its tables.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{Environment, Provider, ProviderId};
use rusqlite::Connection;

use super::decode::OpenCode;
use super::restore::Restore;
use super::source::Storage;
use crate::common::installation::OnPath;
use crate::common::sqlite::has_columns;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Flavour {
    /// The name of the provider, its program, its data folder and its database.
    pub(crate) name: &'static str,
    /// Its name in a sentence.
    pub(crate) title: &'static str,
    /// What the names of its environment variables begin with.
    pub(crate) variable_prefix: &'static str,
    /// Tables that OpenCode does not have. They hold no sessions, and are not read.
    pub(crate) own_tables: &'static [&'static str],
    /// Whether a message's cost includes that of the subagents which it started.
    pub(crate) adds_subagent_costs: bool,
    /// The npm package that states its version, if it is too slow to ask.
    pub(crate) npm_package: Option<&'static str>,
}

pub(super) const OPENCODE: Flavour = Flavour {
    name: "opencode",
    title: "OpenCode",
    variable_prefix: "OPENCODE",
    own_tables: &[],
    adds_subagent_costs: false,
    npm_package: None,
};

const FORKS: &[Flavour] = &[
    #[cfg(feature = "kilo")]
    crate::kilo::KILO,
];

impl Flavour {
    /// The provider, with all that reads and restores its sessions.
    pub(crate) fn reader(self, environment: &Environment) -> Provider {
        let program = OnPath::new(self.name, environment);
        let storage = Storage::of(self, environment);
        Provider::new(ProviderId::new(self.name), OpenCode)
            .with_roots(self.root(environment), move |root| storage.at(root))
            .with_restorer(Restore::new(self, environment))
            .with_installation(match self.npm_package {
                Some(package) => program.in_npm_package(package),
                None => program,
            })
            .with_source(Storage::of(self, environment))
    }

    pub(super) fn root(self, environment: &Environment) -> Utf8PathBuf {
        environment.folder("XDG_DATA_HOME", ".local/share").join(self.name)
    }

    pub(super) fn variable(self, name: &str) -> String {
        format!("{}_{name}", self.variable_prefix)
    }

    /// A build from another release channel writes `<name>-<channel>.db`, and a fork's may keep OpenCode's name.
    pub(super) fn is_database_name(self, relative: &Utf8Path) -> bool {
        let name = relative.as_str();
        (name.starts_with(self.name) || name.starts_with(OPENCODE.name)) && name.ends_with(".db") && !name.contains('/')
    }

    /// Whether a database from anywhere, which has OpenCode's tables, is this flavour's. A fork is told by its own.
    pub(super) fn wrote(self, connection: &Connection) -> rusqlite::Result<bool> {
        for fork in FORKS {
            for table in fork.own_tables {
                if has_columns(connection, table, &[])? {
                    return Ok(self == *fork);
                }
            }
        }
        Ok(self == OPENCODE)
    }
}
