//! Getting a session ready to go on. The caller starts the program.

use std::collections::BTreeMap;
use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_archive::{Archive, Presence, Session};
use longhouse_control::KeptSettings;
use longhouse_core::{Provider, Relation};
use serde::Serialize;

use super::plan::{restorer, working_folder};
use super::{Continuation, RestoreError, RestorePlan, RestoreRefusal};

/// All that it takes to go on with a session, checked and not yet done.
#[derive(Debug)]
#[non_exhaustive]
pub struct ResumePlan {
    /// What has to be put back first.
    pub restore: RestorePlan,
    command: ResumeCommand,
    pub(crate) kept: KeptSettings,
}

/// The provider's own command for a session that is in place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ResumeCommand {
    /// The folder to start it in.
    pub folder: Utf8PathBuf,
    /// The provider's CLI.
    pub program: Utf8PathBuf,
    /// Its arguments. More may be added after them.
    pub arguments: Vec<String>,
    /// Variables that it must not inherit.
    pub unset: Vec<String>,
    /// Variables that it is to be given: those that choose the session's profile.
    pub set: BTreeMap<String, String>,
}

impl ResumePlan {
    /// Checks all that can be checked, and writes nothing. `folder` stands in for the session's own.
    ///
    /// It knows only the archive: [`Service::plan_resume`](crate::Service::plan_resume) also refuses a
    /// session that is running, and keeps its last folder, its profile and its restrictions.
    pub fn new(archive: &Archive, session: &Session, folder: Option<&Utf8Path>) -> Result<Self, RestoreError> {
        let mut from = Continuation::default();
        from.kept.folder = session.summary.cwd.as_deref().map(Utf8PathBuf::from);
        Self::continuing(from, archive, session, folder)
    }

    pub(crate) fn continuing(
        from: Continuation,
        archive: &Archive,
        session: &Session,
        folder: Option<&Utf8Path>,
    ) -> Result<Self, RestoreError> {
        let summary = &session.summary;
        if summary.relation == Some(Relation::Subagent) {
            return Err(RestoreRefusal::Subagent { parent: session.parent_id.clone() }.into());
        }
        if summary.native_id.as_str().starts_with('-') {
            return Err(RestoreRefusal::Impossible("the provider's CLI would take its id for an option".into()).into());
        }
        let restorer = match &from.restorer {
            Some(own_profile) => &**own_profile,
            None => restorer(archive, session)?,
        };
        let restore = RestorePlan::with_restorer(restorer, archive, session, folder)?;
        if session.source == Presence::Gone {
            restore.check()?;
        }
        let folder = working_folder(from.kept.folder.as_deref(), folder)?;
        let invocation = archive.with_originals(session, |kept| restorer.resume(summary, &folder, kept))??;
        let program = archive.registry().get(&summary.provider).and_then(Provider::program);
        let program = program.ok_or_else(|| RestoreRefusal::NotInstalled(summary.provider.clone()))?;
        let mut command = ResumeCommand {
            folder,
            program,
            arguments: invocation.arguments,
            unset: invocation.unset,
            set: BTreeMap::new(),
        };
        for (name, value) in from.kept.variables.clone() {
            match value {
                Some(value) => {
                    command.set.insert(name, value);
                }
                None => command.unset.push(name),
            }
        }
        Ok(Self { restore, command, kept: from.kept })
    }

    /// The folder that the session will go on in.
    pub fn folder(&self) -> &Utf8Path {
        &self.command.folder
    }

    /// Whether [`prepare`](Self::prepare) puts anything back.
    ///
    /// If the provider still has files of the session that differ from the archived ones, nothing is put
    /// back, and the session goes on from the provider's.
    pub fn restores(&self) -> bool {
        !self.restore.is_empty() && self.restore.collisions.is_empty()
    }

    /// Puts back what is missing, and says how to start the provider.
    pub fn prepare(&self, archive: &Archive) -> Result<ResumeCommand, RestoreError> {
        if self.restores() {
            self.restore.apply(archive)?;
        }
        Ok(self.command.clone())
    }
}

impl ResumeCommand {
    /// The command, with this process's variables and terminal.
    pub fn to_command(&self) -> Command {
        let mut command = Command::new(&self.program);
        // Some CLIs trust `PWD` over the folder that they are in.
        command.args(&self.arguments).current_dir(&self.folder).env("PWD", &self.folder).envs(&self.set);
        for variable in &self.unset {
            command.env_remove(variable);
        }
        command
    }
}
