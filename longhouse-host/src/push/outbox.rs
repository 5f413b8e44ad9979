//! A queue and a thread for each device, so that its pushes keep their order and a slow service holds up no other.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use jiff::Timestamp;

use super::{Message, send};
use crate::app::App;
use crate::{Error, lock};

/// Beyond this, the oldest is dropped.
const QUEUED_PER_DEVICE: usize = 64;
const RETRY_PAUSES: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(10)];

#[derive(Clone)]
pub(super) struct Outbox {
    app: Arc<App>,
    /// A device has an entry for as long as its thread runs.
    queues: Arc<Mutex<HashMap<String, VecDeque<Message>>>>,
}

impl Outbox {
    pub(super) fn new(app: Arc<App>) -> Self {
        Self { app, queues: Arc::default() }
    }

    pub(super) fn add(&self, device: &str, message: Message) -> Result<(), Error> {
        let mut queues = lock(&self.queues);
        if !queues.contains_key(device) {
            let (outbox, device) = (self.clone(), device.to_owned());
            thread::Builder::new().name("push-device".into()).spawn(move || outbox.drain(&device))?;
        }
        let queue = queues.entry(device.to_owned()).or_default();
        if queue.len() == QUEUED_PER_DEVICE {
            queue.pop_front();
        }
        queue.push_back(message);
        Ok(())
    }

    fn drain(&self, device: &str) {
        while let Some(message) = self.next(device) {
            if let Err(error) = self.deliver(device, &message) {
                tracing::warn!("a push to the device {device} failed: {error}");
            }
        }
    }

    fn next(&self, device: &str) -> Option<Message> {
        let mut queues = lock(&self.queues);
        let message = queues.get_mut(device)?.pop_front();
        if message.is_none() {
            queues.remove(device);
        }
        message
    }

    /// The device is looked up before each try, since it may have been revoked meanwhile.
    fn deliver(&self, device: &str, message: &Message) -> Result<(), Error> {
        let mut pauses = RETRY_PAUSES.into_iter();
        while let Some(subscriber) = self.app.store.subscriber(device, Timestamp::now())? {
            let delivery = send(&self.app, &subscriber, message)?;
            let Some(pause) = pauses.next().filter(|_| delivery.is_worth_retrying) else { break };
            thread::sleep(pause);
        }
        Ok(())
    }
}
