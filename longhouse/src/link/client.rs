//! Requests of the link's protocol, and the refusals that a machine acts on.

use std::io::Read;
use std::time::Duration;

use longhouse_archive::shipping::MAX_SHIPMENT_BYTES;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::protocol;
use crate::remote::Transport;
use crate::{Error, ErrorCode, Result};

const TIMEOUT: Duration = Duration::from_secs(60);

/// Each request has a time limit, since a dead link sends no sign.
#[derive(Clone, Debug)]
pub(crate) struct LinkClient(pub(super) Transport);

impl LinkClient {
    pub(crate) fn ask<T: DeserializeOwned>(&self, path: &str, message: &impl Serialize) -> Result<T> {
        self.ask_within(path, message, TIMEOUT)
    }

    pub(crate) fn tell(&self, path: &str, message: &impl Serialize) -> Result<()> {
        self.ask::<IgnoredAny>(path, message).map(drop)
    }

    pub(crate) fn ask_within<T: DeserializeOwned>(
        &self,
        path: &str,
        message: &impl Serialize,
        timeout: Duration,
    ) -> Result<T> {
        self.0.parse(&self.exchange("POST", path, serde_json::to_vec(message)?, timeout)?[..])
    }

    /// For a request that carries a shipment, or is answered with one.
    pub(super) fn transfer(&self, path: &str, body: Vec<u8>) -> Result<Vec<u8>> {
        self.exchange("POST", path, body, protocol::SHIPMENT_TIME)
    }

    pub(super) fn delete(&self, path: &str) -> Result<()> {
        self.exchange("DELETE", path, Vec::new(), TIMEOUT).map(drop)
    }

    fn exchange(&self, method: &str, path: &str, body: Vec<u8>, timeout: Duration) -> Result<Vec<u8>> {
        match self.0.exchange(method, path, body, Some(timeout)) {
            Ok(answer) => self.0.read(answer.take(MAX_SHIPMENT_BYTES as u64)),
            Err(error) if error.is_revoked() => Err(error.with_hint("give `longhouse connect` a new machine token")),
            Err(error) => Err(error),
        }
    }
}

impl Error {
    /// Whether the host no longer takes the machine's token, so that trying again is of no use.
    pub(crate) fn is_revoked(&self) -> bool {
        self.code == ErrorCode::TokenInvalid
    }

    /// Whether the host knows this machine's id from another data folder, or another system.
    pub(crate) fn is_copy(&self) -> bool {
        matches!(self.code, ErrorCode::MachineCopied | ErrorCode::OtherSystem)
    }

    /// Whether it can become a machine of its own unasked. Two systems that share a folder would do so for ever.
    pub(crate) fn is_separate_copy(&self) -> bool {
        self.code == ErrorCode::MachineCopied
    }
}
