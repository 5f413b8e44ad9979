//! What this machine has installed, and how it is doing.

use longhouse_agent::doctor::{self, Finding};
use longhouse_agent::notification::Notification;
use longhouse_agent::service::Health;
use longhouse_agent::{Availability, log_problems};
use longhouse_proof::{Audit, Listing, MAX_LISTED, ProofStore};

use super::Local;
use super::launch::existing_folder;
use crate::api::provider_named;
use crate::runtime::block_on;
use crate::{
    AuditProofs, Diagnose, Error, GetServices, ListAgents, ListProofs, ListProviders, Perform, ProviderAgent, Result,
    SendTrialNotification,
};

impl Perform<ListProviders> for Local {
    fn perform(&self, _: ListProviders) -> Result<Vec<Availability>> {
        Ok(self.machine.availability())
    }
}

impl Perform<ListAgents> for Local {
    fn perform(&self, request: ListAgents) -> Result<Vec<ProviderAgent>> {
        let only = request.provider.map(|name| provider_named(&name, self.machine.registry())).transpose()?;
        let folder = existing_folder(request.folder.as_deref().unwrap_or(self.machine.environment().home()))?;
        let mut listed = Vec::new();
        for (provider, found) in self.machine.agents(&folder, only.as_ref()) {
            log_problems(&found.problems);
            listed.extend(found.agents.into_iter().map(|agent| ProviderAgent { provider: provider.clone(), agent }));
        }
        Ok(listed)
    }
}

impl Perform<GetServices> for Local {
    fn perform(&self, _: GetServices) -> Result<Health> {
        self.with_service(async |service| Ok(service.health().await))
    }
}

impl Perform<Diagnose> for Local {
    fn perform(&self, _: Diagnose) -> Result<Vec<Finding>> {
        let findings = block_on(async || {
            Ok(doctor::examine(&self.priced_machine(), |archive| self.import_briefly(archive)).await)
        })?;
        #[cfg(feature = "remote")]
        let findings = findings.into_iter().chain(crate::link::examine(&self.machine)).collect();
        Ok(findings)
    }
}

impl Perform<SendTrialNotification> for Local {
    fn perform(&self, _: SendTrialNotification) -> Result<Notification> {
        let settings = &self.machine.config().notify;
        if !settings.is_on() {
            return Err(Error::failed("notifications are off")
                .with_hint("give `desktop`, `command` or `webhook` under `[notify]` in the settings"));
        }
        let trial = Notification::test();
        let failures = block_on(async || Ok(settings.send(&trial, self.machine.environment()).await))?;
        if !failures.is_empty() {
            return Err(Error::failed(failures.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")));
        }
        Ok(trial)
    }
}

impl Perform<ListProofs> for Local {
    fn perform(&self, request: ListProofs) -> Result<Listing> {
        Ok(self.proof_store()?.list(request.limit.unwrap_or(MAX_LISTED), jiff::Timestamp::now())?)
    }
}

impl Perform<AuditProofs> for Local {
    fn perform(&self, _: AuditProofs) -> Result<Audit> {
        Ok(self.proof_store()?.audit()?)
    }
}

impl Local {
    /// This machine's proofs, to read, with the evidence store that its variables name.
    pub fn proof_store(&self) -> Result<ProofStore> {
        self.with_evidence_store(ProofStore::open_to_read(&self.machine.proofs_file())?)
    }

    /// Lets `proofs` find evidence in the store that the `PROVIDER_CAPABILITY_BLOB_S3_*` variables name, if they do.
    #[cfg(feature = "s3")]
    pub fn with_evidence_store(&self, proofs: ProofStore) -> Result<ProofStore> {
        Ok(match longhouse_proof::S3Blobs::from_environment(self.machine.environment()).map_err(Error::invalid)? {
            Some(store) => proofs.with_remote(std::sync::Arc::new(store)),
            None => proofs,
        })
    }

    /// Refuses if the `PROVIDER_CAPABILITY_BLOB_S3_*` variables name an evidence store, which this build cannot reach.
    #[cfg(not(feature = "s3"))]
    pub fn with_evidence_store(&self, proofs: ProofStore) -> Result<ProofStore> {
        let names_a_store =
            |(name, value): &(&str, &str)| name.starts_with("PROVIDER_CAPABILITY_BLOB_S3_") && !value.is_empty();
        match self.machine.environment().variables().find(names_a_store) {
            Some((name, _)) => {
                Err(Error::invalid(format!("{name} is set, but this build lacks the cargo feature `s3`")))
            }
            None => Ok(proofs),
        }
    }
}
