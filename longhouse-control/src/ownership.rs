//! The lock that gives a session a single owner, and the record that the owner keeps.

use std::fs::{File, TryLockError};
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use jiff::Timestamp;
use longhouse_core::control::{
    Binding, End, FailureCause, JournalEntry, JournalEvent, LastTurn, Ledger, Mode, Phase, Receipt, Refusal,
};
use longhouse_core::{ErrorCode, RequestId, RunId, SessionId};
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use crate::journal::{self, Journal};
use crate::process::liveness_of;
use crate::store::{self, Durability, Store};
use crate::{Error, KeptSettings, Liveness, ProcessIdentity, Result, logging, sent_turns};

pub(crate) const LOCK: &str = "owner.lock";
pub(crate) const RECORD: &str = "session.json";

/// How long to wait for the lock of an owner that has written its end, and is about to release it.
const RELEASE_TIMEOUT: Duration = Duration::from_secs(2);
const LOCK_POLL: Duration = Duration::from_millis(10);

/// What a resume of a session needs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Contract {
    /// The session.
    pub session: Binding,
    /// The folder that it ran in.
    pub cwd: Utf8PathBuf,
    /// The provider's program.
    pub executable: Option<Utf8PathBuf>,
    /// Where the provider keeps the conversation, once it has written any.
    pub native_state: Option<Utf8PathBuf>,
    /// What its next run starts with.
    #[serde(default)]
    pub kept: KeptSettings,
}

/// The latest run of a session.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) contract: Contract,
    pub(crate) mode: Mode,
    pub(crate) run: RunId,
    pub(crate) started_at: Timestamp,
    pub(crate) supervisor: ProcessIdentity,
    pub(crate) processes: Vec<ProcessIdentity>,
    /// Set only once the processes are gone, or have left the session.
    pub(crate) end: Option<End>,
    /// It may be of an earlier run.
    #[serde(default)]
    pub(crate) last_turn: Option<LastTurn>,
    /// When the end of a turn was last seen.
    #[serde(default)]
    pub(crate) last_turn_at: Option<Timestamp>,
    /// A turn has begun, and its end is not yet known.
    #[serde(default)]
    pub(crate) in_turn: bool,
}

impl Record {
    pub(crate) fn read(store: &Store, id: &SessionId) -> Result<Option<Self>> {
        store::read_json(&store.session(id).join(RECORD))
    }

    /// The records of the sessions whose supervisors outlived a state folder. Their ids may derive from an
    /// earlier id of the machine.
    pub(crate) fn reinstated(store: &Store) -> impl Iterator<Item = Self> {
        let marks = store.reinstated().read_dir_utf8().into_iter().flatten().flatten();
        marks.filter_map(|mark| Self::read(store, &SessionId::new(mark.file_name())).ok()?)
    }

    /// The runs and waits that its journal holds.
    pub(crate) fn ledger(&self, store: &Store) -> Ledger {
        let mut ledger = Ledger::default();
        if let Ok(file) = File::open(journal::path(store, &self.contract.session)) {
            journal::entries(&file).for_each(|entry| ledger.record(&entry));
        }
        ledger
    }

    /// The latest turn that is over, given how the run has ended, if it has.
    pub(crate) fn last_turn_by(&self, end: Option<&End>) -> Option<LastTurn> {
        end.and_then(|end| self.turn_cut_short(end)).or_else(|| self.last_turn.clone())
    }

    /// The turn that `end` cut short, if one was running.
    fn turn_cut_short(&self, end: &End) -> Option<LastTurn> {
        match end {
            _ if !self.in_turn => None,
            End::Moved { .. } => None,
            End::Terminated | End::Exited { code: 0 } => Some(LastTurn::interrupted()),
            _ => Some(LastTurn::failed(FailureCause::ProcessEnded, "the run ended in the middle of the turn")),
        }
    }

    /// Names the supervisor or monitor of an open run, if it is stopped.
    pub(crate) fn stopped_owner(&self) -> Option<String> {
        let role = if self.mode == Mode::Console { "its turn's monitor" } else { "its supervisor" };
        self.supervisor.stopped_note(role).filter(|_| self.end.is_none())
    }

    /// Refuses at once what a stopped supervisor or monitor would never answer.
    pub(crate) fn require_owner_runs(&self) -> Result<()> {
        match self.stopped_owner() {
            Some(note) => Err(Error::refused(ErrorCode::ProcessStopped, note)),
            None => Ok(()),
        }
    }

    fn refusal(&self) -> Error {
        let process = self.processes.first().unwrap_or(&self.supervisor).pid;
        let id = &self.contract.session.id;
        let advice = if self.mode == Mode::Console { "wait for its turn" } else { "attach to it" };
        let advice = self.stopped_owner().unwrap_or_else(|| format!("{advice}, or end it first"));
        Error::refused(ErrorCode::RunActive, format!("session {id} is running as process {process}; {advice}"))
    }
}

/// The exclusive right to run a session. The system takes it back when its process dies.
#[derive(Debug)]
pub(crate) struct Lock {
    store: Store,
    id: SessionId,
    file: File,
}

impl Lock {
    /// Refuses while another owner, or a process that one left behind, is alive or cannot be checked.
    ///
    /// A run whose processes are gone with no end on record is closed here, with `unseen` as its end.
    pub(crate) async fn acquire(store: &Store, id: &SessionId, unseen: End) -> Result<Self> {
        let lock = Self::take(store, id).await?;
        let Some(open) = Record::read(store, id)?.filter(|record| record.end.is_none()) else { return Ok(lock) };
        match liveness_of(&open.processes) {
            Liveness::Alive => Err(open.refusal()),
            Liveness::Unknown => Err(Refusal::RunUnknown.into()),
            Liveness::Gone => {
                let journal = Journal::open(store, &open.contract.session)?;
                Owner { ledger: open.ledger(store), lock, journal, record: open, sends: Vec::new() }.end(unseen)
            }
        }
    }

    /// Takes over `run` from an owner that died. `None` if the session is no longer in that run.
    pub(crate) async fn adopt(store: &Store, id: &SessionId, run: &RunId) -> Result<Option<Owner>> {
        let open = || Ok::<_, Error>(Record::read(store, id)?.filter(|held| held.run == *run && held.end.is_none()));
        if open()?.is_none() {
            return Ok(None);
        }
        let lock = match Self::take(store, id).await {
            Err(Error::Refused { .. }) => return Ok(None),
            taken => taken?,
        };
        let Some(mut record) = open()? else { return Ok(None) };
        record.supervisor = ProcessIdentity::of(std::process::id())?;
        let journal = Journal::open(store, &record.contract.session)?;
        let owner = Owner { ledger: record.ledger(store), lock, journal, record, sends: Vec::new() };
        owner.save(Durability::Cached).map(|()| Some(owner))
    }

    pub(crate) async fn take(store: &Store, id: &SessionId) -> Result<Self> {
        let lock = Self::open(store, id)?;
        let deadline = Instant::now() + RELEASE_TIMEOUT;
        while !lock.try_lock(deadline)? {
            sleep(LOCK_POLL).await;
        }
        Ok(lock)
    }

    /// Takes the lock with no async runtime. It refuses while another owner is alive, and does not check
    /// for processes that one left behind.
    pub(crate) fn take_blocking(store: &Store, id: &SessionId) -> Result<Self> {
        let lock = Self::open(store, id)?;
        let deadline = Instant::now() + RELEASE_TIMEOUT;
        while !lock.try_lock(deadline)? {
            std::thread::sleep(LOCK_POLL);
        }
        Ok(lock)
    }

    /// Opens the lock's file, and does not lock it yet.
    fn open(store: &Store, id: &SessionId) -> Result<Self> {
        store::make_folder(&store.session(id))?;
        let file = store::open_for_append(&store.session(id).join(LOCK))?;
        Ok(Self { store: store.clone(), id: id.clone(), file })
    }

    /// Returns true once it is locked, and false if it is worth trying again.
    fn try_lock(&self, deadline: Instant) -> Result<bool> {
        match self.file.try_lock() {
            Ok(()) => Ok(true),
            Err(TryLockError::Error(error)) => Err(Error::of(self.store.session(&self.id).join(LOCK))(error)),
            Err(TryLockError::WouldBlock) => match Record::read(&self.store, &self.id)? {
                Some(held) if held.end.is_none() && held.supervisor.liveness() != Liveness::Gone => Err(held.refusal()),
                _ if Instant::now() > deadline => Err(Refusal::RunActive.into()),
                _ => Ok(false),
            },
        }
    }

    /// The lock of a session that is on record, if nobody holds it. It is for upkeep, and gives no
    /// right to run the session: a process may have been left behind.
    pub(crate) fn try_take(store: &Store, id: &SessionId) -> Result<Option<Self>> {
        if !store.session(id).is_dir() {
            return Ok(None);
        }
        let file = store::open_for_append(&store.session(id).join(LOCK))?;
        Ok(file.try_lock().is_ok().then(|| Self { store: store.clone(), id: id.clone(), file }))
    }

    pub(crate) fn save(&self, record: &Record) -> Result<()> {
        store::write_json(&self.store.session(&self.id).join(RECORD), record, Durability::Synced)
    }

    /// Makes `record` the session's run.
    pub(crate) fn begin(self, mut record: Record) -> Result<Owner> {
        let earlier = Record::read(&self.store, &self.id)?;
        record.last_turn = earlier.as_ref().and_then(|earlier| earlier.last_turn_by(earlier.end.as_ref()));
        record.last_turn_at = earlier.and_then(|earlier| earlier.last_turn_at);
        let Contract { session, cwd, .. } = record.contract.clone();
        let journal = Journal::open(&self.store, &session)?;
        let mut owner = Owner { lock: self, journal, ledger: Ledger::default(), record, sends: Vec::new() };
        owner.save(Durability::Cached)?;
        owner.note(JournalEvent::Started { provider: session.provider, native_id: session.native_id, cwd: cwd.into() });
        Ok(owner)
    }
}

/// A locked session with a run under way.
#[derive(Debug)]
pub(crate) struct Owner {
    lock: Lock,
    journal: Journal,
    pub(crate) ledger: Ledger,
    pub(crate) record: Record,
    sends: Vec<OpenSend>,
}

/// A send whose turn has not ended.
#[derive(Debug)]
struct OpenSend {
    request: RequestId,
    /// The provider holds it for later, so a turn that ends now is another's.
    is_deferred: bool,
}

impl Owner {
    pub(crate) fn id(&self) -> &SessionId {
        &self.lock.id
    }

    pub(crate) fn save(&self, durability: Durability) -> Result<()> {
        store::write_json(&self.lock.store.session(self.id()).join(RECORD), &self.record, durability)
    }

    /// Journals an event, and the expiries that follow from it. A full disk must not end a session,
    /// so a failure goes to the log.
    pub(crate) fn note(&mut self, event: JournalEvent) {
        let now = Timestamp::now();
        let mut entries = vec![JournalEntry::new(now, Some(self.record.run.clone()), event)];
        while !entries.is_empty() {
            for entry in &entries {
                self.ledger.record(entry);
                self.journal.append(entry).unwrap_or_else(logging::warn);
            }
            entries = self.ledger.due(now);
        }
    }

    /// Journals a new phase, and notes whether a turn is running.
    pub(crate) fn enter(&mut self, phase: Phase) {
        self.note(JournalEvent::Phase { phase });
        let in_turn = match phase {
            Phase::Thinking | Phase::Executing => true,
            Phase::Idle => false,
            _ => return,
        };
        if self.record.in_turn != in_turn {
            self.record.in_turn = in_turn;
            self.save(Durability::Cached).unwrap_or_else(logging::warn);
        }
    }

    /// Whether the state folder still has this owner's lock and record.
    pub(crate) fn is_on_record(&self) -> bool {
        let Lock { store, id, file } = &self.lock;
        let is_ours = |record: Option<Record>| record.is_some_and(|record| record.run == self.record.run);
        store::is_at(file, &store.session(id).join(LOCK)) && Record::read(store, id).map_or(true, is_ours)
    }

    /// Takes the lock again and writes back the record and the journal, after their folder was replaced.
    pub(crate) fn reinstate(&mut self) -> Result<()> {
        let Lock { store, id, file } = &mut self.lock;
        let path = store.session(id).join(LOCK);
        if !store::is_at(file, &path) {
            store::make_folder(&store.session(id))?;
            let fresh = store::open_for_append(&path)?;
            fresh.try_lock().map_err(Error::of(&path))?;
            *file = fresh;
        }
        self.journal.reinstate(store, &self.record.contract.session)?;
        store::make_folder(&store.reinstated())?;
        store::open_for_append(&store.reinstated().join(id.as_str()))?;
        self.save(Durability::Synced)
    }

    /// Call it before the send is carried out, since its turn may end before its receipt is given.
    pub(crate) fn expect_turn(&mut self, request: &RequestId) {
        self.sends.push(OpenSend { request: request.clone(), is_deferred: false });
    }

    pub(crate) fn settle_send(&mut self, request: &RequestId, state: Option<Receipt>) {
        let Some(index) = self.sends.iter().position(|send| send.request == *request) else { return };
        match state {
            Some(Receipt::Delivered | Receipt::Queued) => {
                self.sends[index].is_deferred = state == Some(Receipt::Queued)
            }
            _ => drop(self.sends.remove(index)),
        }
    }

    /// Journals the end of a turn, and keeps it for the session's status and for its senders.
    pub(crate) fn end_turn(&mut self, turn: LastTurn) {
        let requests: Vec<_> = self.sends.extract_if(.., |send| !send.is_deferred).map(|send| send.request).collect();
        if !requests.is_empty() {
            sent_turns::add(&self.lock.store, &self.lock.id, requests, turn.clone()).unwrap_or_else(logging::warn);
        }
        self.note(JournalEvent::TurnEnded { outcome: turn.outcome, cause: turn.cause, message: turn.message.clone() });
        self.record.last_turn = Some(turn);
        self.record.last_turn_at = Some(Timestamp::now());
        self.record.in_turn = false;
        self.save(Durability::Cached).unwrap_or_else(logging::warn);
    }

    pub(crate) fn end(mut self, end: End) -> Result<Lock> {
        if let Some(turn) = self.record.turn_cut_short(&end) {
            self.end_turn(turn);
        }
        self.note(JournalEvent::Ended { end: end.clone() });
        self.record.end = Some(end);
        self.save(Durability::Synced)?;
        Ok(self.lock)
    }
}
