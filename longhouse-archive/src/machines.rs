//! Keeping machines apart.

use std::collections::BTreeMap;

use longhouse_core::{MachineId, SessionId};

use crate::Archive;
use crate::error::Result;

impl Archive {
    /// The same archive, for reading and notes, as if it held only the sessions of `machine`.
    pub fn confined_to(self, machine: &MachineId) -> Result<Self> {
        Ok(Self { catalog: self.catalog.confine(machine)?, ..self })
    }

    /// Gives this machine another id and name, because its data folder is a copy of another machine's.
    /// Each of its sessions gets the id that derives from the new one.
    pub fn become_machine(&mut self, id: &MachineId, name: &str) -> Result<()> {
        let _lock = self.catalog.lock()?;
        self.catalog.write_durably(|| {
            let old = self.machine_id()?;
            let mut new_ids = BTreeMap::new();
            for scope in self.catalog.scopes()?.into_iter().filter(|scope| scope.machine == old) {
                for (session, native_id) in self.catalog.native_ids(scope.key)? {
                    let [before, after] =
                        [&old, id].map(|machine| SessionId::derive(machine, &scope.provider, &native_id));
                    self.catalog.set_public_id(session, &after)?;
                    new_ids.insert(before, after);
                }
            }
            self.catalog.readdress_messages(&new_ids)?;
            self.catalog.change_machine(&old, id, name)
        })
    }
}
