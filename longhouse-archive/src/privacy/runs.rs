//! Longhouse's own records of the sessions that it ran. They lie outside the archive, and go when a session does.

use std::fmt;

use longhouse_core::control::Mode;

use crate::error::{Cause, Error, Result};
use crate::{Archive, Session};

type Erase = dyn Fn(&[Session]) -> Result<(), Cause> + Send + Sync;

pub(crate) struct RunEraser(Box<Erase>);

impl fmt::Debug for RunEraser {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("RunEraser")
    }
}

impl Archive {
    /// Says how to remove the records of sessions' runs, such as their journals.
    ///
    /// [`forget`](Self::forget) and [`erase_owner`](Self::erase_owner) call `erase` with every session that they
    /// are about to remove, and remove nothing if it fails. It runs under the archive's write lock, so it must not
    /// change the archive.
    #[must_use]
    pub fn with_run_eraser(
        self,
        erase: impl Fn(&[Session]) -> Result<(), Box<dyn std::error::Error + Send + Sync>> + Send + Sync + 'static,
    ) -> Self {
        Self { run_eraser: Some(RunEraser(Box::new(erase))), ..self }
    }

    /// Succeeds only if no record of a run of these sessions is left on this machine.
    pub(super) fn erase_runs(&self, sessions: &[Session]) -> Result<()> {
        if let Some(RunEraser(erase)) = &self.run_eraser {
            return erase(sessions).map_err(Error::RunsNotErased);
        }
        let local = self.catalog.local_machine()?;
        let has_runs = |session: &&Session| Some(&session.machine_id) == local.as_ref() && session.mode != Mode::Shadow;
        match sessions.iter().find(has_runs) {
            Some(session) => Err(Error::HasRuns(session.id.clone())),
            None => Ok(()),
        }
    }
}
