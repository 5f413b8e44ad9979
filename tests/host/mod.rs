//! The Runtime Host, as `longhouse serve` runs it.

mod access;
mod answers;
mod bad_input;
mod confinement;
mod events;
mod owners;
mod proofs;
mod remote;
mod routes;
pub(crate) mod schemas;
pub(crate) mod served;
mod sign_in;
