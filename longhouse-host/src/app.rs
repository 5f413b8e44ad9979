//! What all requests share.

use std::net::IpAddr;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use longhouse::{Local, Machine};
use longhouse_proof::Certification;

use crate::address::Addresses;
use crate::archives::Archives;
use crate::feed::Feeds;
use crate::intake::Intake;
use crate::limits::{self, PermitsPerToken, RateLimiter};
use crate::order_queue::OrderQueue;
use crate::store::create_private_folder;
use crate::{Error, HostOptions, HostStore};

pub(crate) struct App {
    /// Only for what is the same for every owner. `Call::backend` gives it to the one whose it is.
    pub(crate) machine: Machine,
    pub(crate) addresses: Addresses,
    pub(crate) notice: Option<String>,
    pub(crate) store: Arc<HostStore>,
    pub(crate) archives: Archives,
    pub(crate) intake: Intake,
    pub(crate) orders: Arc<OrderQueue>,
    /// The public capability chart, and when it was made. A failure is kept too, so that strangers cannot make
    /// us evaluate the proofs again and again.
    pub(crate) chart: Mutex<Option<(Instant, longhouse::Result<Certification>)>>,
    pub(crate) feeds: Feeds,
    /// Whether the first import is over.
    pub(crate) caught_up: AtomicBool,
    pub(crate) failures: RateLimiter<IpAddr>,
    pub(crate) changes: RateLimiter<String>,
    pub(crate) requests: PermitsPerToken,
    pub(crate) streams: PermitsPerToken,
    pub(crate) bulky: PermitsPerToken,
}

impl App {
    pub(crate) fn new(machine: Machine, options: HostOptions) -> Result<Self, Error> {
        // Even a shared host needs it, for proofs and for exports on their way out.
        create_private_folder(&machine.data_folder())?;
        // A mistake in the variables of the evidence store is reported now, and not at the first proof.
        Local::new(machine.clone()).proof_store()?;
        let store = Arc::new(options.storage.host_store(&machine)?);
        Ok(Self {
            notice: options.notice,
            addresses: Addresses { listening: options.listen, public: options.urls },
            orders: Arc::new(OrderQueue::new(store.clone())),
            store,
            archives: Archives::new(machine.clone(), &options.storage)?,
            intake: Intake::new(Archives::new(machine.clone(), &options.storage)?),
            bulky: PermitsPerToken::new(limits::BULKY_AT_ONCE),
            chart: Mutex::default(),
            feeds: Feeds::default(),
            caught_up: AtomicBool::new(options.storage.is_shared()),
            failures: RateLimiter::new(limits::FAILURES),
            changes: RateLimiter::new(limits::CHANGES),
            requests: PermitsPerToken::new(limits::REQUESTS_AT_ONCE),
            streams: PermitsPerToken::new(limits::STREAMS_AT_ONCE),
            machine,
        })
    }
}
