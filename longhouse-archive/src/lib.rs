//! Keeps the exact bytes that coding-agent CLIs write, and finds sessions in them.
//!
//! This crate names no provider, never changes a kept byte, and never writes to a provider's folders.
//!
//! ```
//! use longhouse_archive::{Archive, Filter, Grouping, Query};
//! use longhouse_core::Registry;
//!
//! # let temporary = tempfile::tempdir()?;
//! # let folder = camino::Utf8Path::from_path(temporary.path()).unwrap();
//! let registry = Registry::default(); // or `longhouse_providers::registry(&environment)`
//! let mut archive = Archive::open(folder, registry)?;
//! archive.sync()?;
//! for hit in archive.search(&Query::new("pool leak"), &Filter::default())? {
//!     let events = archive.events(&hit.session)?;
//!     println!("{} has {} events", hit.session.id, events.len());
//! }
//! let usage = archive.usage(Grouping::Day, &Filter::default(), &jiff::tz::TimeZone::UTC)?;
//! println!("{:?} over {} days", usage.total.cost, usage.rows.len());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod activity;
mod blame;
mod cancellation;
mod clock;
mod cost;
mod embeddings;
mod error;
mod evidence;
mod export;
mod files;
mod follow;
mod import;
mod index;
mod lock;
mod machines;
mod notes;
mod originals;
mod overview;
mod parallel;
mod privacy;
mod project;
mod salvage;
mod search;
mod session;
pub mod shipping;
mod store;
#[cfg(test)]
mod tests;
mod timeline;
mod tokens;
mod upkeep;

use camino::Utf8Path;
use longhouse_core::Registry;

pub use self::activity::{Activity, FileDiff, Prompt, PullRequest, SessionCommit, SessionDiff};
pub use self::blame::{
    AddedLines, Attribution, Change, ChangedFile, Commit, Contributor, CreditedEdit, Evidence, Origin,
};
pub use self::cancellation::Cancellation;
pub use self::clock::{ClockRepair, ClockVerdict, Clocks};
pub use self::cost::{
    Billing, Cost, Grouping, PriceFileError, PriceSource, Prices, Pricing, Quota, Spending, Trip, Tripped, Tripwires,
    Unseen, UsageReport, UsageRow,
};
pub use self::embeddings::{EmbedReport, Embedder};
pub use self::error::Error;
pub use self::files::FileHit;
pub use self::follow::Follower;
pub use self::import::{Progress, QUIET_PERIOD, RebuildReport, Survey, SyncOptions, SyncReport};
pub use self::notes::{Message, Note};
pub use self::overview::{Project, Revision};
pub use self::privacy::{ExcludedFolders, Exclusions, Forgotten};
use self::privacy::{ExclusionSource, RunEraser};
pub use self::project::{Moves, ProjectScope, checked_out_branch};
pub use self::salvage::Salvage;
pub use self::search::{Correction, Field, Hit, Passage, Query, RecallOptions, Recalled, Screen, Searcher};
pub use self::session::{Filter, LAST, Presence, SHORT_ID_CHARS, Session};
use self::store::Catalog;
pub use self::store::{Location, Owner};
pub use self::timeline::Timeline;
pub use self::upkeep::{Damage, Verification};

const FILE_NAME: &str = "archive.db";

/// An open archive. Any number of processes can read one while one of them imports.
#[derive(Debug)]
pub struct Archive {
    catalog: Catalog,
    registry: Registry,
    pricing: Pricing,
    exclusions: Option<ExclusionSource>,
    run_eraser: Option<RunEraser>,
    cancellation: Cancellation,
}

impl Archive {
    /// Opens the archive in `folder`, or makes an empty one there that only its owner can read.
    ///
    /// Sessions of a provider that is not in the `registry` can still be listed and exported raw.
    pub fn open(folder: &Utf8Path, registry: Registry) -> Result<Self, Error> {
        Self::open_at(&Location::folder(folder), Owner::FIRST, registry)
    }

    /// Opens one owner's archive in a store that several can share. Nothing of the others can be reached through it.
    ///
    /// Only the first owner of a folder has a machine of its own to [`sync`](Self::sync) with.
    pub fn open_at(location: &Location, owner: Owner, registry: Registry) -> Result<Self, Error> {
        Ok(Self::new(Catalog::open(location, owner)?, registry))
    }

    /// An archive with no sessions and no file, to read in place of one that has failed. Its machine's id is `unknown`.
    pub fn empty(registry: Registry) -> Result<Self, Error> {
        Ok(Self::new(Catalog::empty()?, registry))
    }

    fn new(catalog: Catalog, registry: Registry) -> Self {
        Self {
            catalog,
            registry,
            pricing: Pricing::default(),
            exclusions: None,
            run_eraser: None,
            cancellation: Cancellation::default(),
        }
    }

    /// Whether it could be opened for reading only, as on a full disk. It stays so until it is opened again.
    pub fn is_read_only(&self) -> bool {
        self.catalog.is_read_only()
    }

    /// Fails with [`Error::Replaced`] if its file has been deleted or replaced. Every change checks this too.
    pub fn require_in_place(&self) -> Result<(), Error> {
        self.catalog.require_in_place()
    }

    /// Sets what its costs are worked out with, in place of the shipped prices and no billing settings.
    #[must_use]
    pub fn with_pricing(self, pricing: Pricing) -> Self {
        Self { pricing, ..self }
    }

    /// The providers that it was opened with.
    pub fn registry(&self) -> &Registry {
        &self.registry
    }
}
