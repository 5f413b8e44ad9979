//! Orders on their way to machines. Any host process can add one, and any can hand it over.

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};
use longhouse::link::protocol::{Dispatch, OrderOutcome};
use longhouse::order::Order;
use longhouse_core::MachineId;
use longhouse_store::{Json, Row};

use super::{HostStore, Linked, OwnerId, random_hex};
use crate::Error;

/// After this, an order is one that a host left behind when it died.
const ABANDONED: SignedDuration = SignedDuration::from_mins(10);

/// How far an order has come.
pub(crate) enum OrderState {
    Waiting,
    Taken,
    Done(OrderOutcome),
}

impl HostStore {
    pub(crate) fn add_order(&self, link: &Linked, order: &Order, deadline: Timestamp) -> Result<String, Error> {
        let (id, database) = (random_hex::<16>()?, self.database());
        database.run("DELETE FROM orders WHERE deadline < ?", [(deadline - ABANDONED).as_millisecond()])?;
        let row = (&id, link.owner.0, link.machine.as_str(), Json(order), deadline.as_millisecond());
        database.run("INSERT INTO orders VALUES (?, ?, ?, ?, ?, 0, NULL)", row)?;
        Ok(id)
    }

    /// The machines for which a new order waits.
    pub(crate) fn wanted_machines(&self, now: Timestamp) -> Result<HashSet<Linked>, Error> {
        let sql = "SELECT owner, machine FROM orders WHERE taken = 0 AND deadline > ?";
        let link =
            |row: &Row| Ok(Linked { owner: OwnerId(row.get(0)?), machine: MachineId::new(row.get::<String>(1)?) });
        Ok(self.database().all(sql, [now.as_millisecond()], link)?)
    }

    /// The machine's open orders, oldest first, with their time left as seen from `asked_at`. One that was
    /// taken before is among them, since that answer may never have arrived.
    pub(crate) fn take_orders(
        &self,
        link: &Linked,
        asked_at: Timestamp,
        now: Timestamp,
    ) -> Result<Vec<Dispatch>, Error> {
        let sql = "UPDATE orders SET taken = 1 WHERE owner = ? AND machine = ? AND deadline > ? AND outcome IS NULL
                   RETURNING id, body, deadline";
        let dispatch = |row: &Row| {
            let valid_for_ms = (row.get::<i64>(2)? - asked_at.as_millisecond()).max(0).cast_unsigned();
            Ok(Dispatch { id: row.get(0)?, order: row.json(1)?, valid_for_ms })
        };
        let mut orders: Vec<_> =
            self.database().all(sql, (link.owner.0, link.machine.as_str(), now.as_millisecond()), dispatch)?;
        orders.sort_by_key(|order| order.valid_for_ms);
        Ok(orders)
    }

    /// The first outcome stands.
    pub(crate) fn settle_order(&self, link: &Linked, id: &str, outcome: &OrderOutcome) -> Result<(), Error> {
        let sql = "UPDATE orders SET outcome = ? WHERE id = ? AND owner = ? AND machine = ? AND outcome IS NULL";
        Ok(self.database().run(sql, (Json(outcome), id, link.owner.0, link.machine.as_str())).map(drop)?)
    }

    pub(crate) fn order_state(&self, id: &str) -> Result<OrderState, Error> {
        self.state("SELECT taken, outcome FROM orders WHERE id = ?", id)
    }

    /// Its last state. It cannot be taken from now on.
    pub(crate) fn remove_order(&self, id: &str) -> Result<OrderState, Error> {
        self.state("DELETE FROM orders WHERE id = ? RETURNING taken, outcome", id)
    }

    fn state(&self, sql: &str, id: &str) -> Result<OrderState, Error> {
        Ok(self.database().one(sql, [id], |row| {
            Ok(match (row.get(0)?, row.get(1)?) {
                (_, Some(Json(outcome))) => OrderState::Done(outcome),
                (true, None) => OrderState::Taken,
                (false, None) => OrderState::Waiting,
            })
        })?)
    }
}
