//! The host as one caller may see it: their archive, their machines, and nothing beyond.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use longhouse::link::RemoteControl;
use longhouse::order::Order;
use longhouse::{Error, ErrorCode, HostServices, Result, SessionId, State};
use longhouse_archive::{Archive, Filter, Quota};
use longhouse_core::MachineId;
use serde_json::Value;

use crate::LinkedMachine;
use crate::app::App;
use crate::store::{Linked, View};

pub(crate) struct Caller {
    pub(crate) app: Arc<App>,
    pub(crate) view: View,
}

impl Caller {
    /// The host's own machine comes first, if the caller has it.
    pub(crate) fn machines(&self) -> Result<Vec<LinkedMachine>> {
        let now = Timestamp::now();
        let own = self.with_archive(|archive| Ok(archive.machine_id().ok().zip(archive.machine_name().ok())))?;
        let own = own.map(|(id, name)| LinkedMachine {
            id,
            name,
            local: true,
            connected: true,
            online: true,
            heard_at: Some(now),
            behind: 0,
            lag_seconds: Some(0),
            control: RemoteControl::On,
        });
        let all = own.into_iter().chain(self.app.store.machines(self.view.owner, now)?);
        Ok(all.filter(|machine| self.view.machine.as_ref().is_none_or(|only| *only == machine.id)).collect())
    }

    /// Nothing slow but the archive belongs in `work`.
    pub(crate) fn with_archive<T>(&self, work: impl FnOnce(&mut Archive) -> Result<T>) -> Result<T> {
        self.app.archives.lend(self.view.clone(), work)
    }

    pub(crate) fn link_to(&self, machine: &MachineId) -> Linked {
        Linked { owner: self.view.owner, machine: machine.clone() }
    }
}

impl HostServices for Caller {
    fn lend_archive(&self, work: &mut dyn FnMut(&mut Archive)) -> Result<()> {
        self.with_archive(|archive| {
            work(archive);
            Ok(())
        })
    }

    fn reported_states(&self) -> Result<BTreeMap<SessionId, State>> {
        Ok(self.app.store.states(self.view.owner, Timestamp::now())?)
    }

    fn reported_quota(&self, filter: &Filter) -> Result<Vec<Quota>> {
        Ok(self.app.store.quota(&self.view, filter, Timestamp::now())?)
    }

    fn find_machine(&self, name: Option<&str>) -> Result<Option<MachineId>> {
        let mut machines = self.machines()?;
        machines.retain(|machine| match name {
            Some(name) => machine.connected && [&machine.name, machine.id.as_str()].contains(&name),
            None => machine.local,
        });
        match &machines[..] {
            [only] => Ok((!only.local).then(|| only.id.clone())),
            [] => Err(Error::refused(
                ErrorCode::MachineUnknown,
                "name one of your machines; `longhouse machines` lists them",
            )),
            _ => Err(Error::invalid("several machines have this name; give the id of one")),
        }
    }

    fn is_online(&self, machine: &MachineId) -> Result<bool> {
        Ok(self.app.store.is_online(&self.link_to(machine), Timestamp::now())?)
    }

    fn forward(&self, machine: &MachineId, order: &Order) -> Result<Value> {
        self.app.orders.forward(&self.link_to(machine), order)
    }
}
