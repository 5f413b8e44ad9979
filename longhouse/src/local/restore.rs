//! Putting a session back where its provider looks, whichever machine it ran on.

use longhouse_agent::restore::{RestoreError, RestorePlan, RestoreRefusal};
use longhouse_agent::service::State;
use longhouse_archive::{self as archive, Archive, Session, SyncOptions};
use longhouse_core::SessionId;
use tempfile::TempDir;

use super::Local;
use crate::{Error, ErrorKind, Perform, Restore, RestoreReport, Result};

/// A session, and an archive that holds its evidence.
pub(super) struct Evidence {
    pub(super) session: Session,
    pub(super) archive: Archive,
    pub(super) origin: Origin,
    /// Where the archive is, if it was fetched for this alone.
    _scratch: Option<TempDir>,
}

pub(super) enum Origin {
    ThisMachine,
    /// With what that machine says of the session, if anything.
    OtherMachine(Option<Box<State>>),
}

impl Perform<Restore> for Local {
    fn perform(&self, request: Restore) -> Result<RestoreReport> {
        let evidence = self.evidence_of(&request.id)?;
        let explain = |error| evidence.explain("restore", error);
        let mut plan =
            RestorePlan::new(&evidence.archive, &evidence.session, request.folder.as_deref()).map_err(explain)?;
        plan.check().map_err(|reason| explain(reason.into()))?;
        if !request.dry_run && !plan.is_empty() {
            plan.apply(&evidence.archive).map_err(explain)?;
            plan.session = self.as_restored(&plan.session)?;
        }
        Ok(plan.into())
    }
}

impl Local {
    /// Looks in this machine's archive, and then asks the host that it is connected to.
    pub(super) fn evidence_of(&self, id: &str) -> Result<Evidence> {
        self.catch_up()?;
        let archive = self.priced_machine().archive()?;
        let session = match archive.session(id) {
            Err(missing @ archive::Error::NotFound(_)) => return self.fetch(id)?.ok_or_else(|| missing.into()),
            found => found?,
        };
        let origin = match archive.is_local(&session)? {
            true => Origin::ThisMachine,
            false => {
                let mut states = match &self.host {
                    Some(host) => host.reported_states()?,
                    None => self.reports.as_ref().map(|ask| ask()).transpose()?.unwrap_or_default(),
                };
                Origin::OtherMachine(states.remove(&session.id).map(Box::new))
            }
        };
        Ok(Evidence { session, archive, origin, _scratch: None })
    }

    /// `None` if there is no host to ask.
    #[cfg(feature = "remote")]
    fn fetch(&self, id: &str) -> Result<Option<Evidence>> {
        let connection = crate::link::Connection::load(&self.machine)?.filter(|_| self.host.is_none());
        let Some(connection) = connection else { return Ok(None) };
        let status = connection.remote()?.perform(crate::GetStatus::new(id)).map_err(|error| match error.code {
            crate::ErrorCode::NoSession => error.with_hint(
                "for another machine's session, connect with a token from `token create --kind machine --read-all`",
            ),
            _ => error,
        })?;
        // In the data folder, which only its owner can read.
        let scratch = tempfile::Builder::new().prefix("fetched-").tempdir_in(self.machine.data_folder())?;
        let folder = camino::Utf8Path::from_path(scratch.path()).expect("the data folder's path is UTF-8");
        let mut archive = Archive::open(folder, self.machine.registry().clone())?;
        let session = connection.fetch(&status.session, &mut archive)?;
        let origin = Origin::OtherMachine(Some(Box::new(status.state)));
        Ok(Some(Evidence { session, archive, origin, _scratch: Some(scratch) }))
    }

    #[cfg(not(feature = "remote"))]
    fn fetch(&self, _: &str) -> Result<Option<Evidence>> {
        Ok(None)
    }

    /// This machine's session for one that has just been put back here, whichever machine it came from.
    pub(super) fn as_restored(&self, session: &Session) -> Result<Session> {
        let mut archive = self.priced_machine().archive()?;
        longhouse_agent::log_problems(&self.import(&mut archive, &SyncOptions::default())?.problems);
        let id = SessionId::derive(&archive.machine_id()?, &session.summary.provider, &session.summary.native_id);
        Ok(archive.session(id.as_str())?)
    }
}

impl Evidence {
    /// Names the session and the way out. `verb` is the command that failed.
    pub(super) fn explain(&self, verb: &str, error: RestoreError) -> Error {
        let id = self.archive.short_id(&self.session).unwrap_or(self.session.id.as_str());
        let hint = match &error {
            RestoreError::Archive(_) => return error.into(),
            RestoreError::Refused(RestoreRefusal::Collision(_)) => {
                "nothing was written; move it away and try again".into()
            }
            RestoreError::Refused(RestoreRefusal::FolderGone(_) | RestoreRefusal::FolderUnknown) => {
                format!("name one, as in `longhouse {verb} {id} --folder .`")
            }
            RestoreError::Refused(RestoreRefusal::NotAFolder(_)) => "give --folder one that exists".into(),
            RestoreError::Refused(RestoreRefusal::Subagent { parent: Some(parent) }) => {
                format!("resume what started it: `longhouse resume {parent}`")
            }
            RestoreError::Refused(RestoreRefusal::NotInstalled(_)) => "install it, or put it on PATH".into(),
            RestoreError::Refused(_) => format!("`longhouse show {id}` still prints it"),
            _ => "nothing was overwritten, and a second try finishes what is left".into(),
        };
        let is_bad_argument = matches!(error, RestoreError::Refused(RestoreRefusal::NotAFolder(_)));
        let mut explained = Error::from(error).with_hint(hint);
        explained.message = format!("cannot {verb} {id}: {}", explained.message);
        if is_bad_argument {
            explained.kind = ErrorKind::Invalid;
        }
        explained
    }
}
