//! A machine's link to a host. The machine only dials out.
//!
//! A machine makes a [`Connection`] once. Its [`Uplink`](crate::Uplink) then ships evidence, reports what its
//! sessions are doing, and asks for orders, each of which it checks again before it acts.

mod client;
mod connect;
mod connection;
mod copy;
mod fetch;
mod fingerprint;
mod permit;
pub mod protocol;
mod shipper;

use longhouse_agent::Machine;
use longhouse_agent::doctor::Finding;

pub(crate) use self::client::LinkClient;
pub use self::connect::{Connect, TokenSource, disconnect};
pub use self::connection::Connection;
pub use self::fingerprint::Fingerprint;
pub use self::permit::RemoteControl;
pub use self::shipper::Shipped;
pub(crate) use self::shipper::{Shipper, pass_on_forgetting, ship};

/// What `doctor` says of the link, if there is one.
pub(crate) fn examine(machine: &Machine) -> Option<Finding> {
    let connection = match Connection::load(machine).transpose()? {
        Ok(connection) => connection,
        Err(error) => return Some(Finding::failure("link", error, "`longhouse disconnect --force` removes it")),
    };
    let url = &connection.url;
    Some(match connection.check() {
        Ok(()) => Finding::ok("link", format!("connected to {url}")),
        Err(error) if error.is_revoked() => Finding::failure(
            "link",
            format!("{url} has revoked this machine's token, so nothing is shipped"),
            format!("give `longhouse connect {url}` a new machine token, or run `longhouse disconnect`"),
        ),
        Err(error) if error.is_copy() => Finding::warning("link", error, format!("run `longhouse connect {url}`")),
        Err(error) => Finding::warning("link", error, "check the host and the network; what is new is shipped later"),
    })
}
