//! How to run a host.

use std::net::{Ipv4Addr, SocketAddr};

use longhouse::PublicUrl;

use crate::Storage;

/// How to run a [`Host`](crate::Host).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HostOptions {
    /// Where to listen, for plain HTTP. Port 0 takes a free one. The default is `127.0.0.1:8080`.
    pub listen: SocketAddr,
    /// Further addresses at which browsers reach it, as through a TLS proxy. Links use the first.
    pub urls: Vec<PublicUrl>,
    /// A line that the page shows at all times. `/api/health` tells it to anyone.
    pub notice: Option<String>,
    /// Where it keeps things.
    pub storage: Storage,
}

impl Default for HostOptions {
    fn default() -> Self {
        Self { listen: (Ipv4Addr::LOCALHOST, 8080).into(), urls: Vec::new(), notice: None, storage: Storage::default() }
    }
}
