//! Several machines, and one host.

mod control;
mod copies;
mod faults;
mod hub;
mod link;
mod notifications;
mod relay;
#[cfg(all(feature = "postgres", feature = "s3"))]
mod shared;
mod stores;
