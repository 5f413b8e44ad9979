//! Getting an order to the machine that can carry it out.

use jiff::Timestamp;
use longhouse_agent::service::OTHER_MACHINE;
use longhouse_core::{MachineId, RequestId, SessionId};
use serde_json::Value;

use super::link::all_machines;
use crate::http::{ApiError, Call, Result, json};
use crate::link::{self, Order};
use crate::store::{Linked, random_hex};

/// The caller's name for a command, or else a new one.
pub(super) fn request_id(given: Option<String>) -> Result<RequestId> {
    Ok(RequestId::new(given.map_or_else(random_hex::<16>, Ok).map_err(ApiError::failed)?))
}

/// For a session. The host has its say first, since it knows of a close or a durable question.
pub(super) fn to_session(call: &Call, id: &str, order: impl FnOnce(SessionId) -> Order) -> Result {
    let session = call.service(async |service| service.session(id).await)?;
    let order = order(session.id);
    json(&match here(call, order.clone()) {
        Err(refusal) if refusal.code == OTHER_MACHINE => there(call, session.machine_id, &order)?,
        answer => answer?,
    })
}

/// For a question about the session in the path. The host answers it for a machine that is offline.
pub(super) fn to_session_if_online(call: &Call, order: impl FnOnce(SessionId) -> Order) -> Result {
    let session = call.any_session()?;
    let (link, order) = (Linked { owner: call.owner()?, machine: session.machine_id }, order(session.id));
    json(&if call.app.store.is_online(&link, Timestamp::now())? {
        there(call, link.machine, &order)?
    } else {
        here(call, order)?
    })
}

/// For the machine with this id or name, or else the host's own.
pub(super) fn to_machine(call: &Call, named: Option<&str>, order: Order) -> Result {
    let mut machines = all_machines(call)?;
    machines.retain(|machine| {
        named.map_or(machine.local, |named| machine.connected && [&machine.name, machine.id.as_str()].contains(&named))
    });
    json(&match &machines[..] {
        [only] if only.local => here(call, order)?,
        [only] => there(call, only.id.clone(), &order)?,
        [] => {
            return Err(ApiError::refused(
                "machine_unknown",
                "name one of your machines; `longhouse machines` lists them",
            ));
        }
        _ => return Err(ApiError::invalid("several machines have this name; give the id of one")),
    })
}

fn here(call: &Call, order: Order) -> Result<Value> {
    call.service(async |service| Ok(order.carry_out(service).await))?
}

fn there(call: &Call, machine: MachineId, order: &Order) -> Result<Value> {
    link::forward(&call.app.store, &Linked { owner: call.owner()?, machine }, order)
}
