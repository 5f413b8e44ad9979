//! Adding context to a session, with no reply.

use longhouse_control::WithDriver;
use longhouse_core::ErrorCode;
use longhouse_core::control::{Phase, Receipt, Refusal};

use super::{Error, Result, Service, Status};

/// The most that [`Service::inject`] takes: 1 MiB.
pub const MAX_CONTEXT_BYTES: usize = 1 << 20;

impl Service {
    /// Adds `text` to a session's history, for the model to see in the next turn. It starts no turn,
    /// and is refused during one. The session need not be running.
    pub async fn inject(&self, id: &str, text: &str) -> Result<Receipt> {
        if text.trim().is_empty() {
            return Err(Refusal::EmptyText.into());
        }
        if text.len() > MAX_CONTEXT_BYTES {
            let reason = format!("the context is longer than {} MiB; send its path instead", MAX_CONTEXT_BYTES >> 20);
            return Err(Error::refused(Refusal::TextTooLong.code(), reason));
        }
        let Status { session, state } = self.status(id).await?;
        self.controllable(&session)?;
        let summary = &session.summary;
        let driver = self.machine.registry().get(&summary.provider).and_then(WithDriver::driver);
        let injector = driver.as_ref().and_then(|driver| driver.injector()).ok_or_else(|| {
            Error::refused(ErrorCode::Unsupported, format!("{} cannot take context without a reply", summary.provider))
        })?;
        if state.is_live() && !state.inferred && state.phase != Phase::Idle {
            return Err(Error::refused(Refusal::Busy.code(), "the session is not known to be idle; wait until it is"));
        }
        Ok(injector.inject(self.machine.environment(), &summary.native_id, text).await?)
    }
}
