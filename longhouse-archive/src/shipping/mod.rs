//! Moving exact evidence from one archive to another. It does no I/O of its own, and has no state
//! but the two archives, so any step can be lost or repeated.
//!
//! 1. The receiver says what it has of a machine: [`Archive::inventory`].
//! 2. The sender compares, and describes the sessions that differ: [`Archive::backlog`], [`Archive::manifest`].
//! 3. The receiver says where each of their streams ends: [`Archive::ends`].
//! 4. The sender packs what follows, and the receiver checks and keeps it: [`Archive::pack`], [`Archive::receive`].
//!    Steps 3 and 4 repeat until each [`Parcel`] is complete. A sender that has just shipped a session can skip
//!    step 3: [`Ends::add`].

mod eligibility;
mod pack;
mod wire;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use camino::Utf8PathBuf;
use longhouse_core::{Billing, MachineId, NativeId, Part, ProviderId, SessionId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::eligibility::{Eligibility, eligibility};
pub use self::wire::{MAX_SHIPMENT_BYTES, Parcel, Shipment};
use crate::error::{Error, Result};
use crate::project::Place;
use crate::store::{Generation, SessionRef};
use crate::{Archive, ExcludedFolders, Revision, Session};

/// Longer than any read of an archive takes.
const READERS_GRACE: Duration = Duration::from_secs(600);

/// What a receiver holds of one machine.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Inventory {
    sessions: BTreeMap<SessionId, Option<Revision>>,
    forgotten: BTreeSet<SessionId>,
    /// The machine's billing settings. A receiver that keeps none does not say.
    billing: Option<BTreeMap<ProviderId, Billing>>,
}

impl Inventory {
    /// Notes a shipment that the receiver has acknowledged.
    pub fn add(&mut self, shipment: &Shipment) {
        if self.billing.is_some() {
            self.billing.clone_from(&shipment.billing);
        }
        for Parcel { manifest, complete, .. } in &shipment.parcels {
            let id = SessionId::derive(&shipment.machine, &manifest.provider, &manifest.native_id);
            self.sessions.insert(id, complete.then_some(manifest.revision));
        }
    }

    /// Whether the receiver has any of this session.
    pub fn holds(&self, session: &SessionId) -> bool {
        self.sessions.contains_key(session)
    }

    /// Notes that the receiver has forgotten these sessions.
    pub fn forget(&mut self, sessions: &[SessionId]) {
        self.forgotten.extend(sessions.iter().cloned());
    }
}

/// What has still to be sent to a receiver.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Backlog {
    /// Sessions that are new or changed, newest activity first. None is in an excluded folder.
    pub changed: Vec<SessionId>,
    /// Sessions that are new or changed, and stay here because they may be in an excluded folder:
    /// their own folder is unknown, or the excluded ones are.
    pub held_back: Vec<SessionId>,
    /// Sessions that it holds, and that were forgotten here.
    pub forgotten: Vec<SessionId>,
    /// Whether it has other billing settings than this machine's. Any shipment carries them, even an empty one.
    pub billing_changed: bool,
}

/// All of a session but its bytes.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Manifest {
    pub(crate) provider: ProviderId,
    pub(crate) native_id: NativeId,
    pub(crate) revision: Revision,
    pub(crate) present: bool,
    pub(crate) cwd: Option<String>,
    pub(crate) project: Option<String>,
    #[serde(default)]
    pub(crate) place: Option<Place>,
    pub(crate) choices: Choices,
    pub(crate) streams: Vec<ManifestStream>,
}

/// What the owner chose on the session's own machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Choices {
    pub(crate) title: Option<String>,
    pub(crate) hidden: bool,
}

/// One generation of one part.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct ManifestStream {
    pub(crate) part: Part,
    pub(crate) number: u32,
    pub(crate) precedence: i64,
    #[schemars(with = "String")]
    pub(crate) origin: Utf8PathBuf,
}

impl From<Generation> for ManifestStream {
    fn from(Generation { part, number, precedence, origin }: Generation) -> Self {
        Self { part, number, precedence, origin }
    }
}

impl From<ManifestStream> for Generation {
    fn from(ManifestStream { part, number, precedence, origin }: ManifestStream) -> Self {
        Self { part, number, precedence, origin }
    }
}

/// Where each stream of one session ends at the receiver.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Ends {
    /// The receiver has forgotten the session, and wants none of it.
    unwanted: bool,
    streams: Vec<StreamEnd>,
}

impl Ends {
    /// Moves the ends of `session` past a shipment that the receiver has acknowledged.
    ///
    /// If the receiver has since lost any of that, it refuses what is packed from these ends.
    pub fn add(&mut self, session: &SessionId, shipment: &Shipment) {
        let is_of_session = |parcel: &&Parcel| {
            SessionId::derive(&shipment.machine, &parcel.manifest.provider, &parcel.manifest.native_id) == *session
        };
        let Some(parcel) = shipment.parcels.iter().find(is_of_session) else { return };
        for run in parcel.runs.iter().filter(|run| run.length > 0) {
            let listed = &parcel.manifest.streams[run.stream];
            self.streams.retain(|end| end.name != listed.part.name || end.number != listed.number);
            self.streams.push(StreamEnd {
                name: listed.part.name.clone(),
                number: listed.number,
                start: run.start,
                end: run.start + run.length as u64,
                hash: run.hash.clone(),
            });
        }
    }
}

/// A stream's last bytes, by which the sender checks that both hold the same stream.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
struct StreamEnd {
    name: String,
    number: u32,
    start: u64,
    end: u64,
    hash: String,
}

impl Archive {
    /// What this archive holds of another machine.
    pub fn inventory(&self, machine: &MachineId) -> Result<Inventory> {
        self.catalog.snapshot(|| {
            Ok(Inventory {
                sessions: self.catalog.shipped(machine)?,
                forgotten: self.forgotten(machine)?,
                billing: Some(self.catalog.billing(machine)?),
            })
        })
    }

    /// How this machine's sessions differ from what a receiver holds.
    pub fn backlog(&self, theirs: &Inventory) -> Result<Backlog> {
        let exclusions_are_known = self.refresh_exclusions()?.is_ok();
        self.catalog.snapshot(|| {
            let machine = self.machine_id()?;
            let excluded = ExcludedFolders::exactly(self.catalog.excluded_folders()?);
            let is_held = |id: &SessionId| theirs.sessions.contains_key(id) && !theirs.forgotten.contains(id);
            let forgotten = self.forgotten(&machine)?.into_iter().filter(is_held).collect();
            let billing_changed = theirs.billing.as_ref().is_some_and(|billing| *billing != self.pricing.billing);
            let mut backlog = Backlog { forgotten, billing_changed, ..Backlog::default() };
            for (id, revision, key) in self.catalog.shippable(&machine)? {
                if theirs.sessions.get(&id) == Some(&Some(revision)) || theirs.forgotten.contains(&id) {
                    continue;
                }
                match eligibility(&self.catalog, &excluded, key)? {
                    Eligibility::Clear if exclusions_are_known => backlog.changed.push(id),
                    Eligibility::Clear | Eligibility::FolderUnknown => backlog.held_back.push(id),
                    Eligibility::Excluded => {}
                }
            }
            Ok(backlog)
        })
    }

    /// Whether anything of a session may leave this machine: it is imported, not forgotten, and known
    /// to be outside the excluded folders.
    pub fn may_ship(&self, session: &Session) -> Result<bool> {
        match self.catalog.find_session(&session.id)? {
            Some(stored) => self.is_shippable(&stored),
            None => Ok(false),
        }
    }

    fn is_shippable(&self, session: &SessionRef) -> Result<bool> {
        if self.catalog.is_forgotten(session.scope, &session.native_id)? {
            return Ok(false);
        }
        let excluded = ExcludedFolders::exactly(self.catalog.excluded_folders()?);
        Ok(eligibility(&self.catalog, &excluded, session.key)? == Eligibility::Clear)
    }

    /// All that it takes to restore a session elsewhere: itself, its subagents, and those that it was forked from.
    pub fn needed_to_restore(&self, session: &Session) -> Result<BTreeSet<SessionId>> {
        self.catalog.snapshot(|| {
            let key = self.require(&session.id)?.key;
            let mut needed = BTreeSet::new();
            for member in self.family(key)? {
                needed.insert(self.load(member)?.id);
            }
            let mut parent = self.load(key)?.parent_id;
            while let Some(id) = parent
                && needed.insert(id.clone())
            {
                parent = self.load(self.require(&id)?.key)?.parent_id;
            }
            Ok(needed)
        })
    }

    /// Describes a session for a receiver.
    pub fn manifest(&self, id: &SessionId) -> Result<Manifest> {
        self.catalog.snapshot(|| {
            let stored = self.require(id)?;
            if !self.is_shippable(&stored)? {
                return Err(Error::NotFound(id.to_string()));
            }
            let session = self.load(stored.key)?;
            let streams = self.catalog.streams(stored.scope, &stored.native_id)?;
            let (choices, revision) = self.catalog.choices(stored.key)?;
            Ok(Manifest {
                present: session.source == crate::Presence::Present,
                provider: session.summary.provider,
                native_id: session.summary.native_id,
                cwd: session.summary.cwd,
                project: session.project,
                place: self.catalog.session_place(stored.key)?,
                streams: streams.into_iter().map(|stream| stream.generation.into()).collect(),
                choices,
                revision,
            })
        })
    }

    /// How much of a machine's session this archive has.
    pub fn ends(&self, machine: &MachineId, manifest: &Manifest) -> Result<Ends> {
        let catalog = &self.catalog;
        catalog.snapshot(|| {
            let Some(scope) = catalog.scope(machine, &manifest.provider)? else { return Ok(Ends::default()) };
            let mut ends =
                Ends { unwanted: catalog.is_forgotten(scope.key, &manifest.native_id)?, streams: Vec::new() };
            for stream in catalog.streams(scope.key, &manifest.native_id)? {
                let Generation { part, number, .. } = stream.generation;
                if let Some(last) = catalog.chunks(stream.key)?.pop() {
                    let hash = last.hash.to_string();
                    ends.streams.push(StreamEnd { name: part.name, number, start: last.start, end: last.end(), hash });
                }
            }
            Ok(ends)
        })
    }

    /// Deletes from the bucket, if there is one, the chunks that appends have replaced. Call it now and then.
    pub fn sweep(&mut self) -> Result<()> {
        self.catalog.blobs().sweep(READERS_GRACE)
    }

    fn forgotten(&self, machine: &MachineId) -> Result<BTreeSet<SessionId>> {
        let mut ids = BTreeSet::new();
        for scope in self.catalog.scopes_of(machine)? {
            let natives = self.catalog.forgotten(scope.key)?;
            ids.extend(natives.iter().map(|native| SessionId::derive(machine, &scope.provider, native)));
        }
        Ok(ids)
    }
}
