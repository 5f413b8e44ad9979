//! The host's side of an order. It passes through the store, so it reaches a machine whichever
//! process holds that machine's link.

use std::collections::HashSet;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use longhouse::order::Order;
use longhouse::{Error, ErrorCode, Result};
use serde_json::Value;
use tokio::sync::{Notify, watch};
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use crate::HostStore;
use crate::store::{Linked, OrderState};

/// An order that has not begun by then never does.
const START_TIMEOUT: SignedDuration = SignedDuration::from_secs(10);
/// Longer than a launch or a wait takes.
const WORK_TIMEOUT: SignedDuration = SignedDuration::from_secs(120);
const POLL: Duration = Duration::from_millis(40);

#[derive(Debug)]
pub(crate) struct OrderQueue {
    store: Arc<HostStore>,
    /// The machines for which an order waits.
    wanted: watch::Sender<HashSet<Linked>>,
    new_listener: Notify,
}

impl OrderQueue {
    pub(crate) fn new(store: Arc<HostStore>) -> Self {
        Self { store, wanted: watch::Sender::default(), new_listener: Notify::new() }
    }

    /// Makes one query for all the machines that listen at this process, and none while no machine does.
    pub(crate) async fn poll(self: Arc<Self>) {
        loop {
            while self.wanted.is_closed() {
                self.new_listener.notified().await;
            }
            let store = self.store.clone();
            if let Ok(Ok(wanted)) = spawn_blocking(move || store.wanted_machines(Timestamp::now())).await
                && !wanted.is_empty()
            {
                self.wanted.send_replace(wanted);
            }
            sleep(POLL).await;
        }
    }

    /// Returns once an order probably waits for this machine.
    pub(crate) async fn wait_for_order(&self, link: &Linked) {
        let mut wanted = self.wanted.subscribe();
        self.new_listener.notify_one();
        while wanted.changed().await.is_ok() && !wanted.borrow_and_update().contains(link) {}
    }

    /// Has a linked machine carry out an order, and blocks until its outcome is known or cannot be.
    pub(crate) fn forward(&self, link: &Linked, order: &Order) -> Result<Value> {
        if !self.store.is_online(link, Timestamp::now())? {
            let message = "its machine is offline, so nothing was done; see `longhouse machines`";
            return Err(Error::refused(ErrorCode::MachineOffline, message));
        }
        let deadline = Timestamp::now() + START_TIMEOUT;
        let id = self.store.add_order(link, order, deadline)?;
        while self.may_still_end(&id, link, deadline)? {
            thread::sleep(POLL / 2);
        }
        match self.store.remove_order(&id)? {
            OrderState::Done(outcome) => outcome.into(),
            OrderState::Waiting => Err(Error::refused(
                ErrorCode::CommandExpired,
                "the command did not reach its machine in time, and will not be run",
            )),
            OrderState::Taken => Err(Error::timed_out(
                "the link broke, and it may have been done; repeat it under the same request id to find out",
            )),
        }
    }

    fn may_still_end(&self, id: &str, link: &Linked, deadline: Timestamp) -> Result<bool> {
        let now = Timestamp::now();
        Ok(match self.store.order_state(id)? {
            OrderState::Waiting => now < deadline,
            OrderState::Taken => now < deadline || now < deadline + WORK_TIMEOUT && self.store.is_online(link, now)?,
            OrderState::Done(_) => false,
        })
    }
}
