//! A turn's folder.
//!
//! ```text
//! monitor.lock   held by whoever is claiming or monitoring the turn
//! readers.lock   shared by those who follow it
//! order.json     what the caller asked for
//! claim.json     once this exists, the provider is never started again
//! input/         the prompt and private files; deleted at the end
//! output, errors what the provider writes
//! phase.json, stop, log, result.json
//! ```

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::control::{Binding, Phase};
use longhouse_core::{MachineId, ProviderId, RunId};
use serde::{Deserialize, Serialize};

use super::request::Choices;
use super::{Thread, TurnResult};
use crate::store::{self, Durability, LOG, Store};
use crate::{Error, KeptSettings, ProcessIdentity, Result, discard};

/// How long an ended turn keeps what its provider wrote.
const KEPT_FOR: Duration = Duration::from_hours(7 * 24);

const LOCK: &str = "monitor.lock";
const READERS: &str = "readers.lock";
const SPEC: &str = "order.json";
const CLAIM: &str = "claim.json";
const INPUT: &str = "input";
const PROMPT: &str = "prompt";
pub(super) const OUTPUT: &str = "output";
pub(super) const ERRORS: &str = "errors";
const PHASE: &str = "phase.json";
const STOP: &str = "stop";
const RESULT: &str = "result.json";

/// What the caller asked for, apart from the prompt.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct TurnSpec {
    pub(super) store: Store,
    pub(super) machine: MachineId,
    pub(super) run: RunId,
    pub(super) provider: ProviderId,
    pub(super) cwd: Utf8PathBuf,
    pub(super) thread: Thread,
    pub(super) choices: Choices,
    pub(super) args: Vec<String>,
    pub(super) fingerprint: String,
    #[serde(default)]
    pub(super) kept: KeptSettings,
}

/// Written before the provider is started, and completed as more becomes known.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct TurnClaim {
    #[serde(rename = "order")]
    pub(super) spec: TurnSpec,
    pub(super) output: Utf8PathBuf,
    pub(super) errors: Utf8PathBuf,
    pub(super) executable: Utf8PathBuf,
    pub(super) session: Option<Binding>,
    /// Whether the provider itself has named that session.
    pub(super) confirmed: bool,
    /// The leader of the provider's process group, and then its other members.
    pub(super) processes: Vec<ProcessIdentity>,
}

impl TurnClaim {
    /// The session, if it exists: an id that we chose counts only once the provider has confirmed it.
    pub(super) fn existing_session(&self) -> Option<Binding> {
        self.session.clone().filter(|_| self.confirmed || matches!(self.spec.thread, Thread::Continue(_)))
    }
}

#[derive(Clone, Debug)]
pub(super) struct TurnFolder {
    pub(super) path: Utf8PathBuf,
}

impl TurnFolder {
    pub(super) fn of(store: &Store, run: &RunId) -> Self {
        Self { path: store.turn(run) }
    }

    pub(super) fn all(store: &Store) -> impl Iterator<Item = Self> + use<> {
        store.turns().read_dir_utf8().into_iter().flatten().flatten().map(|entry| Self { path: entry.into_path() })
    }

    /// The right to claim or monitor the turn, unless a live process has it.
    pub(super) fn try_lock(&self) -> Result<Option<File>> {
        let file = store::open_for_append(&self.path.join(LOCK))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(Error::of(&self.path)(error)),
        }
    }

    /// Keeps the turn's output and reply from being discarded, for as long as the file is open.
    pub(super) fn lock_for_reading(&self) -> Result<File> {
        let file = store::open_for_append(&self.path.join(READERS))?;
        file.lock_shared().map_err(Error::of(&self.path))?;
        Ok(file)
    }

    /// Removes the output and reply of a turn that is over, unless someone still follows it.
    fn discard_content(&self, claim: &TurnClaim) -> Result<()> {
        let readers = store::open_for_append(&self.path.join(READERS))?;
        let (Ok(()), Some(mut result)) = (readers.try_lock(), self.result()?) else { return Ok(()) };
        result.reply = None;
        result.cause = result.cause.map(|_| discard::NOT_KEPT.into());
        self.write_result(&result)?;
        // The output goes last, since it shows that there is something to remove.
        [&self.log(), &claim.errors, &claim.output].into_iter().try_for_each(|path| discard::remove(path))
    }

    pub(super) fn write_request(&self, spec: &TurnSpec, prompt: &str) -> Result<()> {
        self.write_input(PROMPT, prompt.as_bytes())?;
        store::write_json(&self.path.join(SPEC), spec, Durability::Cached)
    }

    pub(super) fn spec(&self) -> Result<TurnSpec> {
        store::read_json(&self.path.join(SPEC))?.ok_or_else(|| Error::Failed(format!("{} holds no turn", self.path)))
    }

    pub(super) fn prompt(&self) -> Utf8PathBuf {
        self.path.join(INPUT).join(PROMPT)
    }

    pub(super) fn write_input(&self, name: &str, content: &[u8]) -> Result<Utf8PathBuf> {
        store::make_folder(&self.path.join(INPUT))?;
        let path = self.path.join(INPUT).join(name);
        let file = store::private().write(true).truncate(true).open(&path);
        file.and_then(|mut file| file.write_all(content)).map_err(Error::of(&path))?;
        Ok(path)
    }

    pub(super) fn drop_input(&self) {
        fs::remove_dir_all(self.path.join(INPUT)).ok();
    }

    pub(super) fn claim(&self) -> Result<Option<TurnClaim>> {
        store::read_json(&self.path.join(CLAIM))
    }

    /// Saves the first claim. The parent folder is synced too, or a power cut could lose the turn's whole folder.
    pub(super) fn save_first_claim(&self, claim: &TurnClaim) -> Result<()> {
        let turns = claim.spec.store.turns();
        File::open(&turns).and_then(|turns| turns.sync_all()).map_err(Error::of(&turns))?;
        self.save(claim)
    }

    pub(super) fn save(&self, claim: &TurnClaim) -> Result<()> {
        store::write_json(&self.path.join(CLAIM), claim, Durability::Synced)
    }

    pub(super) fn phase(&self) -> Option<Phase> {
        store::read_json(&self.path.join(PHASE)).ok().flatten()
    }

    pub(super) fn set_phase(&self, phase: Phase) -> Result<()> {
        store::write_json(&self.path.join(PHASE), &phase, Durability::Cached)
    }

    pub(super) fn ask_to_stop(&self) -> Result<()> {
        store::open_for_append(&self.path.join(STOP)).map(drop)
    }

    pub(super) fn is_asked_to_stop(&self) -> bool {
        self.path.join(STOP).exists()
    }

    pub(super) fn log(&self) -> Utf8PathBuf {
        self.path.join(LOG)
    }

    pub(super) fn is_over(&self) -> bool {
        self.path.join(RESULT).exists()
    }

    pub(super) fn result(&self) -> Result<Option<TurnResult>> {
        store::read_json(&self.path.join(RESULT))
    }

    pub(super) fn write_result(&self, result: &TurnResult) -> Result<()> {
        store::write_json(&self.path.join(RESULT), result, Durability::Synced)?;
        self.drop_input();
        Ok(())
    }

    /// Deletes the output of a turn that ended long ago. Its claim and its result stay until its session
    /// is forgotten, so that its request id never starts another. A turn that made no session is
    /// deleted entirely.
    pub(super) fn prune(&self) {
        let is_old = |path: &Utf8Path| {
            let age = path.metadata().and_then(|file| file.modified()).ok().and_then(|at| at.elapsed().ok());
            age.is_some_and(|age| age > KEPT_FOR)
        };
        let is_due = is_old(&self.path.join(RESULT));
        let is_abandoned = !self.path.join(CLAIM).exists() && is_old(&self.path);
        if is_abandoned || is_due && matches!(self.result(), Ok(Some(TurnResult { session: None, .. }))) {
            fs::remove_dir_all(&self.path).ok();
        } else if is_due {
            for name in [OUTPUT, ERRORS, PHASE, LOG] {
                fs::remove_file(self.path.join(name)).ok();
            }
        }
    }
}

/// Does for Console turns what [`discard_content`](crate::discard_content) describes.
pub(crate) fn discard_content(store: &Store, is_excluded: impl Fn(&Utf8Path) -> bool) -> Result<()> {
    let mut outcome = Ok(());
    for folder in TurnFolder::all(store) {
        if let Ok(Some(claim)) = folder.claim()
            && is_excluded(&claim.spec.cwd)
            // An old turn has lost its output, and still has its reply.
            && (claim.output.exists() || matches!(folder.result(), Ok(Some(TurnResult { reply: Some(_), .. }))))
        {
            outcome = outcome.and(folder.discard_content(&claim));
        }
    }
    outcome
}
