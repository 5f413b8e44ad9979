//! The Runtime Host, as `longhouse serve` runs it.

mod access;
mod answers;
mod bad_input;
mod confinement;
mod devices;
mod events;
mod owners;
mod proofs;
mod push;
pub(crate) mod push_service;
mod remote;
mod routes;
pub(crate) mod schemas;
pub(crate) mod served;
mod sign_in;
mod timeline;
