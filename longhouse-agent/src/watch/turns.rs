//! Console turns that have lost their monitor.

use longhouse_archive::Archive;
use longhouse_control::{Control, Error, WithDriver};

use crate::Machine;

/// Finds each a new one, and returns what went wrong.
pub(super) fn recover(machine: &Machine, archive: &Archive) -> Vec<Error> {
    // Without drivers, this program cannot act as a monitor.
    if machine.registry().iter().all(|provider| provider.driver().is_none()) {
        return Vec::new();
    }
    let recover = || {
        let id = archive.machine_id().map_err(Error::of("the archive"))?;
        let control = Control::new(machine.control_folder(), id, machine.registry())?;
        Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(control.recover_turns()))
    };
    recover().map_or_else(|error| vec![error], |each| each.into_iter().filter_map(Result::err).collect())
}
