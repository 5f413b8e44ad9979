//! Asking for orders, checking each again, and carrying it out.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use camino::Utf8PathBuf;
use longhouse_agent::Machine;
use longhouse_archive::Error::NotFound;
use serde_json::Value;

use super::backoff::Backoff;
use super::signal::SyncSignal;
use crate::link::protocol::{self, Dispatch, HOLD, Listening, Orders, Settlement};
use crate::link::{Connection, LinkClient, RemoteControl};
use crate::local::{Local, lock};
use crate::order::Order;
use crate::{Backend, Error, ErrorCode, GetLaunchChoices, Result};

/// How long an outcome waits for the shipment and the report that show what it did.
const CATCH_UP: Duration = Duration::from_secs(5);
/// The id that a launch answers with is of no use until the host has the session.
const LAUNCH_CATCH_UP: Duration = Duration::from_secs(30);
const OUTCOME_TRIES: usize = 8;

#[derive(Clone)]
struct OrderListener {
    machine: Machine,
    connection: Connection,
    client: LinkClient,
    signal: Arc<SyncSignal>,
    holding: Arc<Mutex<BTreeSet<String>>>,
}

/// One clock stands still while the machine sleeps, and the other can be set back.
#[derive(Clone, Copy)]
struct Moment(Instant, SystemTime);

impl Moment {
    fn now() -> Self {
        Self(Instant::now(), SystemTime::now())
    }

    fn elapsed(self) -> Duration {
        self.0.elapsed().max(self.1.elapsed().unwrap_or_default())
    }
}

/// Listens on a thread of its own until `is_over`. The uplink's loop reports any trouble.
pub(super) fn listen(
    machine: &Machine,
    connection: &Connection,
    signal: &Arc<SyncSignal>,
    is_over: &Arc<AtomicBool>,
) -> Result<()> {
    let (machine, client, is_over) = (machine.clone(), connection.client()?, is_over.clone());
    let listener = OrderListener {
        machine,
        connection: connection.clone(),
        client,
        signal: signal.clone(),
        holding: Arc::default(),
    };
    thread::Builder::new().name("orders".into()).spawn(move || {
        let mut backoff = Backoff::default();
        while !is_over.load(Ordering::Relaxed) {
            match listener.take_orders() {
                Ok(true) => backoff = Backoff::default(),
                Ok(false) | Err(_) => {
                    listener.signal.request_reset();
                    thread::sleep(backoff.next());
                }
            }
        }
    })?;
    Ok(())
}

impl OrderListener {
    /// Returns whether the host has this machine's report.
    fn take_orders(&self) -> Result<bool> {
        let (listening, asked) = (Listening { holding: lock(&self.holding).iter().cloned().collect() }, Moment::now());
        let Orders { orders, wants_report } = self.client.ask_within(protocol::ORDERS, &listening, 2 * HOLD)?;
        for dispatch in orders.into_iter().filter(|dispatch| lock(&self.holding).insert(dispatch.id.clone())) {
            let listener = self.clone();
            thread::Builder::new().name("order".into()).spawn(move || listener.settle(dispatch, asked))?;
        }
        Ok(!wants_report)
    }

    fn settle(&self, dispatch: Dispatch, asked: Moment) {
        let is_late = || asked.elapsed() >= Duration::from_millis(dispatch.valid_for_ms);
        let settlement = Settlement { outcome: self.carry_out(dispatch.order, is_late).into(), id: dispatch.id };
        let mut backoff = Backoff::default();
        for _ in 0..OUTCOME_TRIES {
            if self.client.tell(protocol::OUTCOME, &settlement).is_ok() {
                break;
            }
            thread::sleep(backoff.next());
        }
        lock(&self.holding).remove(&settlement.id);
    }

    fn carry_out(&self, order: Value, is_late: impl Fn() -> bool) -> Result<Value> {
        let order: Order = serde_json::from_value(order).map_err(|_| {
            Error::refused(ErrorCode::Unsupported, "that machine does not know this command; upgrade Longhouse there")
        })?;
        let machine = self.machine.with_latest_settings();
        let mut archive = machine.archive()?;
        if let Some(id) = order.session() {
            let session = archive.session(id.as_str())?;
            if !archive.is_local(&session)? || !archive.may_ship(&session)? {
                return Err(NotFound(id.to_string()).into());
            }
            self.authorize(&machine, &order, session.summary.cwd.map(Utf8PathBuf::from))?;
        }
        match &order {
            Order::LaunchChoices => return self.launch_choices(&machine),
            // It has not been checked as an order about one of this machine's own sessions must be.
            Order::ResumeFromElsewhere { session, .. } => match archive.session(session.as_str()) {
                Ok(found) if archive.is_local(&found)? => return Err(NotFound(session.to_string()).into()),
                _ => {}
            },
            _ => {}
        }
        if let Some(folder) = order.folder() {
            self.authorize(&machine, &order, Some(folder.clone()))?;
        }
        if is_late() {
            return Err(Error::refused(
                ErrorCode::CommandExpired,
                "the command came to its machine too late, and was not run then",
            ));
        }
        let makes_session =
            matches!(order, Order::Launch { .. } | Order::ResumeFromElsewhere { .. } | Order::ResumeAs { .. });
        let timeout = if makes_session { LAUNCH_CATCH_UP } else { CATCH_UP };
        let has_news = !matches!(order, Order::Screen { .. });
        let answer = Local::new(machine).catching_up(false).carry_out(order);
        // Whoever gave the order will ask about the session next.
        if answer.is_ok() && has_news {
            // If this fails, the watcher says why, and the report is worth having all the same.
            archive.sync().ok();
            self.signal.request_and_wait(timeout);
        }
        answer
    }

    /// Names only the folders in which the host may start a session.
    fn launch_choices(&self, machine: &Machine) -> Result<Value> {
        let allowed = match self.control(machine)? {
            RemoteControl::Folders(allowed) => allowed,
            control => control.require(None).map(|()| Vec::new())?,
        };
        let mut choices = Local::new(machine.clone()).catching_up(false).launch_choices(GetLaunchChoices::default())?;
        choices.offer(allowed);
        choices
            .folders
            .retain(|folder| self.authorize(machine, &Order::LaunchChoices, Some(folder.path.clone())).is_ok());
        Ok(serde_json::to_value(choices)?)
    }

    /// The record is read again, so that a `disconnect` or a narrower choice holds at once.
    fn control(&self, machine: &Machine) -> Result<RemoteControl> {
        let now = Connection::load(machine)?.filter(|now| now.url == self.connection.url);
        Ok(now.ok_or_else(|| Error::refused(ErrorCode::MachineOffline, "that machine has disconnected"))?.control)
    }

    fn authorize(&self, machine: &Machine, order: &Order, folder: Option<Utf8PathBuf>) -> Result<()> {
        let control = self.control(machine)?;
        if order.only_reads() {
            return Ok(());
        }
        control.require(folder.as_deref())?;
        if order.has_provider_arguments() {
            control.require_any_folder()?;
        }
        // Invalid settings may have been meant to exclude it.
        let may_be_excluded = |folder: Utf8PathBuf| machine.exclusions().ok().is_none_or(|list| list.cover(&folder));
        match folder.is_some_and(may_be_excluded) {
            true => Err(Error::refused(ErrorCode::RemoteControlOff, "that machine takes no commands in this folder")),
            false => Ok(()),
        }
    }
}
