//! What this machine's proofs say: the level of each capability, and the actions that are withdrawn.

use std::collections::BTreeSet;
use std::fs;
use std::time::Duration;

use camino::Utf8PathBuf;
use longhouse_core::control::Action;
use longhouse_core::{Provider, ProviderId, Stamp};
use longhouse_proof::{Criteria, ProofStore, StoreError};

use crate::Machine;

/// A wrapper stays as it is when the CLI behind it is updated, so a version is not remembered for long.
const VERSION_LIFETIME: Duration = Duration::from_secs(300);

impl Machine {
    /// Where proofs are kept.
    pub fn proofs_file(&self) -> Utf8PathBuf {
        self.data_folder().join("proofs.db")
    }

    /// The requirements and the declared capabilities, for any version of each CLI.
    pub fn criteria(&self) -> Criteria {
        let criteria = Criteria::new(self.requirements().iter().cloned());
        self.registry().iter().fold(criteria, |all, it| all.provider(it.id().clone(), it.capability()))
    }

    /// The actions that failed qualification on the installed version of a provider's CLI.
    ///
    /// The CLI is asked for its version only if some version has a failure that stands.
    pub fn withdrawn(&self, id: &ProviderId) -> Result<BTreeSet<Action>, StoreError> {
        let Some(provider) = self.registry().get(id).filter(|_| self.proofs_file().exists()) else {
            return Ok(BTreeSet::new());
        };
        let store = ProofStore::open_to_read(&self.proofs_file())?;
        for version in store.failed_versions(id)? {
            let restricted = store.restrict(provider.capability(), id, &version, self.requirements())?;
            if !restricted.withdrawn().is_empty() && self.installed_version(provider) == Some(version) {
                return Ok(restricted.withdrawn().clone());
            }
        }
        Ok(BTreeSet::new())
    }

    /// Asking can take a second, which is too long for every command.
    fn installed_version(&self, provider: &Provider) -> Option<String> {
        let program = provider.program()?;
        let file = (program.clone(), Stamp::from(&program.metadata().ok()?));
        let memo = self.data_folder().join(format!("{}-version.json", provider.id()));
        let remembered = || {
            let age = memo.metadata().ok()?.modified().ok()?.elapsed().ok()?;
            let (asked, version): ((Utf8PathBuf, Stamp), String) =
                serde_json::from_slice(&fs::read(&memo).ok()?).ok()?;
            (age < VERSION_LIFETIME && asked == file).then_some(version)
        };
        remembered().or_else(|| {
            let version = provider.installation()?.version(&program).ok()?;
            // A memo that is lost or torn only costs another question.
            fs::write(&memo, serde_json::to_vec(&(&file, &version)).ok()?).ok();
            Some(version)
        })
    }
}
