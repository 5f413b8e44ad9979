//! The host's side of an order. It passes through the store, so it reaches a machine whichever
//! process holds that machine's link.

use std::collections::HashSet;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use axum::http::StatusCode;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use tokio::sync::{Notify, watch};
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use super::Order;
use super::protocol::Outcome;
use crate::HostStore;
use crate::app::App;
use crate::http::{ApiError, Result};
use crate::store::{Fate, Linked};

/// An order that has not begun by then never does.
const DEADLINE: SignedDuration = SignedDuration::from_secs(10);
/// Longer than a launch or a wait takes.
const WORK: SignedDuration = SignedDuration::from_secs(120);
const POLL: Duration = Duration::from_millis(40);

/// One query for all the machines that listen at this process.
#[derive(Debug, Default)]
pub(crate) struct Switchboard {
    wanted: watch::Sender<HashSet<Linked>>,
    newcomer: Notify,
}

impl Switchboard {
    /// It rests while no machine listens.
    pub(crate) async fn operate(app: Arc<App>) {
        loop {
            while app.switchboard.wanted.is_closed() {
                app.switchboard.newcomer.notified().await;
            }
            let asking = app.clone();
            let wanted = spawn_blocking(move || asking.store.wanted_machines(Timestamp::now())).await;
            if let Some(wanted) = wanted.ok().and_then(Result::ok).filter(|wanted| !wanted.is_empty()) {
                app.switchboard.wanted.send_replace(wanted);
            }
            sleep(POLL).await;
        }
    }

    /// Returns once an order probably waits for this machine.
    pub(crate) async fn ring(&self, link: &Linked) {
        let mut wanted = self.wanted.subscribe();
        self.newcomer.notify_one();
        while wanted.changed().await.is_ok() && !wanted.borrow_and_update().contains(link) {}
    }
}

/// Has a linked machine carry out an order, and blocks until its outcome is known or cannot be.
pub(crate) fn forward(store: &HostStore, link: &Linked, order: &Order) -> Result<Value> {
    if !store.is_online(link, Timestamp::now())? {
        return Err(ApiError::refused(
            "machine_offline",
            "its machine is offline, so nothing was done; see `longhouse machines`",
        ));
    }
    let deadline = Timestamp::now() + DEADLINE;
    let id = store.add_order(link, order, deadline)?;
    let is_hopeful = || {
        let now = Timestamp::now();
        Result::<bool>::Ok(match store.fate_of_order(&id)? {
            Fate::Waiting => now < deadline,
            Fate::Taken => now < deadline || now < deadline + WORK && store.is_online(link, now)?,
            Fate::Done(_) => false,
        })
    };
    while is_hopeful()? {
        thread::sleep(POLL / 2);
    }
    match store.remove_order(&id)? {
        Fate::Done(Outcome::Done(answer)) => Ok(answer),
        Fate::Done(Outcome::Declined { status, code, message }) => Err(ApiError::numbered(status, &code, message)),
        Fate::Waiting => Err(ApiError::refused(
            "command_expired",
            "the command did not reach its machine in time, and will not be run",
        )),
        Fate::Taken => {
            let message = "the link broke, and it may have been done; repeat it under the same request id to find out";
            Err(ApiError::new(StatusCode::GATEWAY_TIMEOUT, "timed_out", message))
        }
    }
}
