//! Refusing the actions that are known to be broken on this machine.

use std::collections::BTreeSet;
use std::sync::Arc;

use longhouse_core::control::{Action, Refusal};
use longhouse_core::{ErrorCode, ProviderId};

use super::Control;
use crate::{ActionAvailability, Result, RunStatus};

pub(super) type Withdrawals = Arc<dyn Fn(&ProviderId) -> BTreeSet<Action> + Send + Sync>;

impl Control {
    /// Refuses the actions that `withdrawn` names for a provider, in sessions that already run too.
    /// It is asked for each command and status, on a thread that may block.
    #[must_use]
    pub fn with_withdrawn_actions(
        self,
        withdrawn: impl Fn(&ProviderId) -> BTreeSet<Action> + Send + Sync + 'static,
    ) -> Self {
        Self { withdrawals: Some(Arc::new(withdrawn)), ..self }
    }

    async fn withdrawn(&self, provider: &ProviderId) -> BTreeSet<Action> {
        let Some(ask) = self.withdrawals.clone() else { return BTreeSet::new() };
        let provider = provider.clone();
        tokio::task::spawn_blocking(move || ask(&provider)).await.unwrap_or_default()
    }

    pub(crate) async fn require_not_withdrawn(&self, provider: &ProviderId, actions: &[Action]) -> Result<()> {
        let withdrawn = self.withdrawn(provider).await;
        if actions.iter().any(|action| withdrawn.contains(action)) { Err(Refusal::Withdrawn.into()) } else { Ok(()) }
    }

    pub(super) async fn with_withdrawals(&self, mut status: RunStatus) -> RunStatus {
        for action in self.withdrawn(&status.session.provider).await {
            let code = ErrorCode::Withdrawn;
            let reason = Refusal::Withdrawn.to_string();
            status.actions.insert(action, ActionAvailability::Unavailable { code, reason });
        }
        status
    }
}
