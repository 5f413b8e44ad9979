//! Which sessions the tools may give an agent. No argument of a tool changes that.

use camino::Utf8Path;
use longhouse_agent::Config;
use longhouse_archive::{Archive, Error, ProjectScope, Session};
use longhouse_core::MachineId;

use crate::{ErrorCode, ErrorKind, Result};

/// How far the MCP tools reach. They never give a hidden session.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ToolScope {
    /// One repository, with its worktrees and clones.
    Repository {
        /// Its main checkout.
        root: String,
        /// The machine on which that is. `None` means any.
        machine: Option<MachineId>,
    },
    /// Every project.
    AllProjects,
}

impl ToolScope {
    /// The repository that holds a folder of this machine. Outside one, it is that very folder.
    pub fn of_folder(folder: &Utf8Path) -> Self {
        Self::Repository { root: ProjectScope::root_of(folder), machine: None }
    }

    /// The repository of a session.
    pub fn of_session(session: &Session) -> Self {
        let root = session.project_folder.clone().or_else(|| session.summary.cwd.clone()).unwrap_or_default();
        Self::Repository { root, machine: Some(session.machine_id.clone()) }
    }

    /// Every project if the settings say so, and otherwise the same.
    #[must_use]
    pub fn widened_by(self, config: &Config) -> Self {
        if config.mcp_all_projects { Self::AllProjects } else { self }
    }

    /// Has its root stand for a folder of this machine.
    #[cfg(feature = "mcp")]
    pub(super) fn on(self, machine: MachineId) -> Self {
        match self {
            Self::Repository { root, .. } => Self::Repository { root, machine: Some(machine) },
            all => all,
        }
    }

    pub(super) fn resolve(&self, archive: &Archive) -> Result<ResolvedScope, Error> {
        Ok(match self {
            Self::Repository { root, machine } => ResolvedScope {
                project: Some(archive.project_scope(root, machine.as_ref())?),
                description: format!("only the repository at {root}"),
            },
            Self::AllProjects => ResolvedScope { project: None, description: "all projects".into() },
        })
    }
}

/// A scope, as one archive knows it.
pub(super) struct ResolvedScope {
    pub(super) project: Option<ProjectScope>,
    pub(super) description: String,
}

impl ResolvedScope {
    pub(super) fn includes(&self, session: &Session) -> bool {
        !session.hidden && self.project.as_ref().is_none_or(|project| project.holds(session))
    }

    /// The session that was `found` for `id`. One that is out of reach is answered like one that does not exist.
    pub(super) fn admit(&self, id: &str, found: Result<Session, Error>) -> Result<Session> {
        let (mut candidates, is_complete) = match found {
            Ok(session) => (vec![session], true),
            Err(Error::NotFound(_)) => (Vec::new(), true),
            Err(Error::Ambiguous { count, examples, .. }) => {
                let is_complete = count == examples.len();
                (examples, is_complete)
            }
            Err(error) => return Err(error.into()),
        };
        candidates.retain(|session| self.includes(session));
        if candidates.len() > 1 || !is_complete {
            let message = format!("several sessions go by {id:?}; give more of the id");
            return Err(crate::Error::new(ErrorKind::Invalid, ErrorCode::AmbiguousId, message));
        }
        candidates.pop().ok_or_else(|| {
            let message = format!("no session has the id {id:?}; this server reads {}", self.description);
            crate::Error::new(ErrorKind::NotFound, ErrorCode::NoSession, message)
        })
    }
}
