//! Removing sessions for good: from the archive, from the records of runs, and from the host.

use longhouse_archive::Forgotten;

use super::{Local, refuse_last};
use crate::{Error, Forget, Perform, Result};

impl Perform<Forget> for Local {
    fn perform(&self, request: Forget) -> Result<Forgotten> {
        request.sessions.iter().try_for_each(|id| refuse_last(id, "`forget`"))?;
        if !request.yes {
            return Err(Error::invalid("this cannot be undone; send `yes`, or see what would go at `family`"));
        }
        if request.sessions.is_empty() {
            self.machine.archive()?.scrub()?;
            return Ok(Forgotten::default());
        }
        let named: Vec<_> =
            self.read(|archive| request.sessions.iter().map(|id| Ok(archive.session(id)?)).collect())?;
        // It writes the whole file afresh, so it takes none of the archives that a host's readers share.
        let forgotten = self.machine.archive()?.forget(&named)?;
        #[cfg(feature = "remote")]
        if let Err(error) = crate::link::pass_on_forgetting(&self.machine) {
            tracing::warn!(
                "the host has not been told yet ({error}); `longhouse watch` or `longhouse ship` will tell it"
            );
        }
        Ok(forgotten)
    }
}
