//! What all requests share.

use std::net::IpAddr;
use std::sync::atomic::AtomicBool;

use longhouse_agent::Machine;

use crate::address::Addresses;
use crate::archives::Archives;
use crate::feed::Feeds;
use crate::limits::{self, Meter, Seats};
use crate::link::Switchboard;
use crate::routes::Proofs;
use crate::store::create_private_folder;
use crate::{Error, HostOptions, HostStore};

pub(crate) struct App {
    /// Only for what is the same for every owner. `Call::machine` gives it to the one whose it is.
    pub(crate) machine: Machine,
    pub(crate) addresses: Addresses,
    pub(crate) notice: Option<String>,
    pub(crate) store: HostStore,
    pub(crate) archives: Archives,
    /// Shipments wait for each other, and must not keep readers waiting.
    pub(crate) intake: Archives,
    pub(crate) switchboard: Switchboard,
    pub(crate) proofs: Proofs,
    pub(crate) feeds: Feeds,
    /// Whether the first import is over.
    pub(crate) caught_up: AtomicBool,
    pub(crate) failures: Meter<IpAddr>,
    pub(crate) changes: Meter<String>,
    pub(crate) requests: Seats,
    pub(crate) streams: Seats,
    pub(crate) bulky: Seats,
}

impl App {
    pub(crate) fn new(machine: Machine, options: HostOptions) -> Result<Self, Error> {
        // Even a shared host needs it, for proofs and for exports on their way out.
        create_private_folder(&machine.data_folder())?;
        Ok(Self {
            notice: options.notice,
            addresses: Addresses { listening: options.listen, public: options.urls },
            store: options.storage.host_store(&machine)?,
            archives: Archives::new(machine.clone(), &options.storage)?,
            intake: Archives::new(machine.clone(), &options.storage)?,
            switchboard: Switchboard::default(),
            bulky: Seats::new(limits::BULKY_AT_ONCE),
            proofs: Proofs::new(&machine)?,
            feeds: Feeds::default(),
            caught_up: AtomicBool::new(options.storage.is_shared()),
            failures: Meter::new(limits::FAILURES),
            changes: Meter::new(limits::CHANGES),
            requests: Seats::new(limits::REQUESTS_AT_ONCE),
            streams: Seats::new(limits::STREAMS_AT_ONCE),
            machine,
        })
    }
}
