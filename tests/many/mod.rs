//! Several machines, and one host.

mod control;
mod faults;
mod hub;
mod link;
#[cfg(all(feature = "postgres", feature = "s3"))]
#[path = "../servers/postgres.rs"]
mod postgres;
mod relay;
#[cfg(all(feature = "postgres", feature = "s3"))]
#[path = "../servers/seaweed.rs"]
mod seaweed;
#[cfg(all(feature = "postgres", feature = "s3"))]
mod shared;
mod stores;
