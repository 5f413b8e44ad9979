//! Proofs, through the public API. Damage is planted with SQL, as someone with the file could.
#![allow(clippy::unwrap_used)]

mod audit;
mod fixture;
mod levels;
mod publication;
#[cfg(feature = "s3")]
mod s3;
mod scale;
#[cfg(feature = "s3")]
#[path = "../../../tests/servers/seaweed.rs"]
mod seaweed;
mod withdrawal;
