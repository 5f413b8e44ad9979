//! Follows the sessions of each owner who has a device that takes pushes.
//!
//! Every process of a host does so. A look starts from what the store says has been seen, and its findings are sent
//! only by the process that manages to replace that, so each is sent once.

use std::collections::HashMap;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use longhouse_agent::Service;
use longhouse_agent::notification::{Findings, HostDetector, MachineReports};
use longhouse_archive::Filter;
use tokio::runtime::Runtime;

use super::Message;
use super::outbox::Outbox;
use crate::OwnerId;
use crate::app::App;
use crate::store::Subscriber;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// How often it asks who has subscribed, and whether anything has been imported or reported.
const POLL: Duration = Duration::from_millis(250);
/// For what leaves no trace in the archive, such as a process that has died or a status line's quota.
const ACTIVE_LOOK: Duration = Duration::from_secs(1);
const QUIET_LOOK: Duration = Duration::from_secs(5);
/// After this the archive is opened again, with the latest prices and limits.
const NOTIFIER_LIFETIME: Duration = Duration::from_secs(60);
const RETRY: Duration = Duration::from_secs(2);

/// Runs for as long as the host does. Each owner has a thread, so a slow supervisor delays nobody else's pushes.
pub(crate) fn notify_owners(app: &Arc<App>) {
    let outbox = Outbox::new(app.clone());
    let mut threads: HashMap<OwnerId, JoinHandle<()>> = HashMap::new();
    loop {
        threads.retain(|_, thread| !thread.is_finished());
        // While the store is away, requests report that.
        for Subscriber { owner, .. } in app.store.subscribers(Timestamp::now()).unwrap_or_default() {
            if threads.contains_key(&owner) {
                continue;
            }
            let (app, outbox) = (app.clone(), outbox.clone());
            match thread::Builder::new().name("push-owner".into()).spawn(move || notify(&app, owner, &outbox)) {
                Ok(thread) => drop(threads.insert(owner, thread)),
                Err(error) => tracing::warn!("pushes cannot be sent: {error}"),
            }
        }
        thread::sleep(2 * POLL);
    }
}

/// Returns once the owner has no subscriber left.
fn notify(app: &App, owner: OwnerId, outbox: &Outbox) {
    let mut last_trouble = None;
    while app.store.subscribers_of(owner, Timestamp::now()).is_ok_and(|subscribers| !subscribers.is_empty()) {
        let outcome = Notifier::new(app, owner).and_then(|mut notifier| notifier.run(outbox));
        let trouble = outcome.err().map(|error| error.to_string());
        if let Some(new) = trouble.as_ref().filter(|_| trouble != last_trouble) {
            tracing::warn!("pushes cannot be sent: {new}");
        }
        if trouble.is_some() {
            thread::sleep(RETRY);
        }
        last_trouble = trouble;
    }
}

struct Notifier<'a> {
    app: &'a App,
    owner: OwnerId,
    service: Service,
    detector: HostDetector,
    runtime: Runtime,
}

impl<'a> Notifier<'a> {
    fn new(app: &'a App, owner: OwnerId) -> Result<Self> {
        let service = Service::new(app.archives.machine_of(owner))?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { app, owner, detector: HostDetector::new(service.clone())?, service, runtime })
    }

    /// Returns when it is out of date, or nobody is subscribed.
    fn run(&mut self, outbox: &Outbox) -> Result<()> {
        let started = Instant::now();
        let (mut last_inputs, mut next_look) = (None, started);
        while started.elapsed() < NOTIFIER_LIFETIME {
            let began = Instant::now();
            let subscribers = self.app.store.subscribers_of(self.owner, Timestamp::now())?;
            let Some(since) = subscribers.iter().map(|subscriber| subscriber.since).min() else { break };
            // This is read first, so that a look is never older than the one whose result it replaces.
            let (seen, version) = self.app.store.seen(self.owner)?;
            let reports = self.reports()?;
            let inputs = Some((version, self.service.archive().outside_version()?, reports.clone()));
            if inputs != last_inputs || began >= next_look {
                let found = self.runtime.block_on(self.detector.look(&seen, &reports, since))?;
                if self.have_settings_changed() {
                    break;
                }
                next_look = began + if found.is_anything_running { ACTIVE_LOOK } else { QUIET_LOOK };
                last_inputs = inputs;
                if found.seen != seen && self.app.store.replace_seen(self.owner, version, &found.seen)? {
                    self.queue(found, outbox)?;
                }
            }
            // However busy the sessions are, this takes about a quarter of a core at most.
            thread::sleep((3 * began.elapsed()).clamp(POLL, ACTIVE_LOOK));
        }
        Ok(())
    }

    fn reports(&self) -> Result<MachineReports> {
        let (store, now) = (&self.app.store, Timestamp::now());
        let offline = || -> Result<Vec<_>> {
            let machines = store.machines(self.owner, now)?.into_iter();
            Ok(machines.filter(|machine| machine.connected && !machine.online).map(|machine| machine.id).collect())
        };
        // A machine that comes or goes between the queries must not pass for one that is online and has no waits.
        let mut reports = MachineReports::default();
        reports.offline.extend(offline()?);
        reports.states = store.states(self.owner, now)?;
        reports.offline.extend(offline()?);
        reports.quota = store.quota(&self.owner.into(), &Filter::default(), now)?;
        Ok(reports)
    }

    /// A secret that has just been named in the settings must not be sent unmasked.
    fn have_settings_changed(&self) -> bool {
        let latest = self.app.archives.machine_of(self.owner);
        let (ours, latest) = (self.service.machine().config(), latest.config());
        ours.mask.patterns != latest.mask.patterns || ours.notify.on != latest.notify.on
    }

    fn queue(&self, found: Findings, outbox: &Outbox) -> Result<()> {
        let due: Vec<_> = found.due.into_iter().map(|(key, notification)| Message::new(&key, notification)).collect();
        for subscriber in self.app.store.subscribers_of(self.owner, Timestamp::now())? {
            let was_told = found.settled.iter().filter(|wait| subscriber.since <= wait.told_at);
            for message in was_told.map(Message::withdrawal).chain(due.iter().cloned()) {
                outbox.add(&subscriber.device, message)?;
            }
        }
        Ok(())
    }
}
