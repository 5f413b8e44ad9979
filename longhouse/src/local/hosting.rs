//! What a host adds to a machine: shared archives, and other machines to pass orders to.

use std::collections::BTreeMap;

use longhouse_agent::service::State;
use longhouse_archive::{Archive, Filter, Quota};
use longhouse_core::{MachineId, SessionId};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Local;
use crate::order::Order;
use crate::{Error, ErrorCode, Result};

/// What a host provides to the [`Local`] that answers one of its callers. Nothing may reach beyond that caller's view.
pub trait HostServices: Send + Sync {
    /// Calls `work` once with an open archive.
    fn lend_archive(&self, work: &mut dyn FnMut(&mut Archive)) -> Result<()>;

    /// What the machines that are online say of their sessions.
    fn reported_states(&self) -> Result<BTreeMap<SessionId, State>>;

    /// The current windows that the linked machines' status lines were told, for the filter's provider and machine.
    fn reported_quota(&self, filter: &Filter) -> Result<Vec<Quota>>;

    /// The linked machine with this id or name. `None` stands for the host's own, in the name and in the answer.
    fn find_machine(&self, name: Option<&str>) -> Result<Option<MachineId>>;

    /// Whether a linked machine would take an order now.
    fn is_online(&self, machine: &MachineId) -> Result<bool>;

    /// Has a linked machine carry out an order, and waits for its answer.
    fn forward(&self, machine: &MachineId, order: &Order) -> Result<Value>;
}

impl Local {
    /// Does something to a session `here`, or else on a host passes the `order` for it to the session's machine.
    ///
    /// This machine always has its say first, since it knows of a close or a durable question.
    pub(super) fn on_sessions_machine<T: DeserializeOwned>(
        &self,
        id: &str,
        here: impl FnOnce() -> Result<T>,
        order: impl FnOnce(SessionId) -> Order,
    ) -> Result<T> {
        match (here(), &self.host) {
            (Err(refusal), Some(host)) if refusal.code == ErrorCode::OtherMachine => {
                let session = self.find(id)?;
                forward(&**host, &session.machine_id, &order(session.id))
            }
            (outcome, _) => outcome,
        }
    }

    /// Starts something `here`, unless `machine` names one of a host's linked machines.
    pub(super) fn on_named_machine<T: DeserializeOwned>(
        &self,
        machine: Option<&str>,
        here: impl FnOnce() -> Result<T>,
        order: &Order,
    ) -> Result<T> {
        match (&self.host, machine) {
            (Some(host), _) => match host.find_machine(machine)? {
                Some(linked) => forward(&**host, &linked, order),
                None => here(),
            },
            (None, Some(_)) => {
                Err(Error::invalid("only a host can start a session on a named machine")
                    .with_hint("--on goes with --host"))
            }
            (None, None) => here(),
        }
    }
}

pub(super) fn forward<T: DeserializeOwned>(host: &dyn HostServices, machine: &MachineId, order: &Order) -> Result<T> {
    Ok(serde_json::from_value(host.forward(machine, order)?)?)
}
