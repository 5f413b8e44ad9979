//! Finding the record of a session.
//!
//! Ids derive from the machine's id, and a data folder that is made anew has another. A run that
//! outlived the old folder stays on record under its old id, and answers to both.

use longhouse_core::SessionId;
use longhouse_core::control::Binding;

use super::Control;
use crate::Result;
use crate::ownership::Record;

impl Control {
    pub(super) fn record(&self, id: &SessionId) -> Result<Option<Record>> {
        if let Some(record) = Record::read(&self.store, id)? {
            return Ok(Some(record));
        }
        let mut records = Record::reinstated(&self.store);
        Ok(records.find(|record| self.current_binding(&record.contract.session).id == *id))
    }

    /// The ids that a recorded session has under this machine's current id.
    pub(super) fn current_binding(&self, recorded: &Binding) -> Binding {
        let present = Binding::new(&self.machine, recorded.provider.clone(), recorded.native_id.clone());
        let is_renamed = present.id != recorded.id && self.store.reinstated().join(recorded.id.as_str()).exists();
        if is_renamed { present } else { recorded.clone() }
    }
}
