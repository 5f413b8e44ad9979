//! Several machines, and one host.

mod control;
mod copies;
mod faults;
mod grouping;
pub(crate) mod hub;
mod launch_choices;
mod link;
mod notifications;
mod push;
mod relay;
#[cfg(all(feature = "postgres", feature = "s3"))]
mod shared;
mod stores;
