//! What is particular to a provider in putting a session back and going on with it.
//!
//! A [`Restorer`] only says what is to be done. Checking for collisions and writing files are
//! done once, by its caller, for every provider.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::value::RawValue;

use crate::control::Level;
use crate::rows::Version;
use crate::{KeptError, NativeId, Part, Role, Summary};

/// Knows where a provider looks for a session, and how its CLI is told to go on with one.
pub trait Restorer: Send + Sync {
    /// How well restoring and resuming have been shown to work.
    fn level(&self) -> Level;

    /// What would put one session back, without its subagents. It may look at the provider's
    /// storage, and changes nothing.
    fn steps(&self, session: &NativeId, kept: &dyn Originals) -> Result<Vec<RestoreStep>, RestorerError>;

    /// Carries out a [`RestoreStep::Import`] of its own, for a session that is to go on in `folder`.
    fn import(&self, _document: &[u8], _folder: &Utf8Path) -> Result<(), RestorerError> {
        Err(RestorerError::Failed("this provider has no importer".into()))
    }

    /// How to start the provider's terminal UI on a session that is in place, from `folder`.
    fn resume(&self, session: &Summary, folder: &Utf8Path, kept: &dyn Originals) -> Result<Invocation, RestorerError>;

    /// Whether the provider has a terminal UI. Without one, a session goes on only under control.
    fn has_terminal_ui(&self) -> bool {
        true
    }

    /// What the evidence of a session of this machine says of how it last ran.
    fn last_run(&self, _session: &NativeId, _kept: &dyn Originals) -> Result<LastRun, RestorerError> {
        Ok(LastRun::default())
    }
}

/// Where a session last ran, and under what restrictions.
#[derive(Default)]
#[non_exhaustive]
pub struct LastRun {
    /// Its folder, if the evidence names one.
    pub folder: Option<Utf8PathBuf>,
    /// Its permission mode, as arguments for the provider's CLI.
    pub arguments: Vec<String>,
    /// Whether anything kept its agent from running whatever it liked.
    pub restricted: bool,
    /// Its profile, if that still exists and is not the one that the environment chooses.
    pub profile: Option<ProfileFolder>,
}

/// One of a provider's folders of settings and sessions.
#[non_exhaustive]
pub struct ProfileFolder {
    /// The variable that chooses it.
    pub variable: &'static str,
    /// That variable's value. `None` if it is to be unset.
    pub value: Option<String>,
    /// Puts sessions back into it.
    pub restorer: Box<dyn Restorer>,
}

impl ProfileFolder {
    /// The profile that this value of `variable` chooses.
    pub fn new(variable: &'static str, value: Option<String>, restorer: impl Restorer + 'static) -> Self {
        Self { variable, value, restorer: Box::new(restorer) }
    }
}

/// One thing that a restore does, or cannot do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RestoreStep {
    /// Write a part's exact bytes at its [`path`](Part::path) under `root`.
    Copy {
        /// The provider's folder.
        root: Utf8PathBuf,
        /// The part.
        part: Part,
    },
    /// Write a file that was made again from kept rows.
    Write {
        /// The provider's folder.
        root: Utf8PathBuf,
        /// Where the file goes, under `root`.
        path: Utf8PathBuf,
        /// Its content.
        bytes: Vec<u8>,
    },
    /// Hand this document to [`Restorer::import`].
    Import(Vec<u8>),
    /// Nothing: the provider has this file, perhaps in another form than the kept one.
    InPlace(Utf8PathBuf),
    /// Stop: this file is in the way.
    Blocked(Utf8PathBuf),
    /// Restore this session too, since some of the history lies in its files.
    Needs(NativeId),
    /// Tell the person that something cannot be put back.
    Omit {
        /// What it is.
        what: String,
        /// Why not.
        why: String,
    },
}

impl RestoreStep {
    /// Tells the person that something cannot be put back.
    pub fn omit(what: impl ToString, why: impl Into<String>) -> Self {
        Self::Omit { what: what.to_string(), why: why.into() }
    }

    /// The usual step for a part: a copy, unless it is a session's share of a shared file.
    pub fn put_back(part: Part, root: &Utf8Path) -> Self {
        match part.role {
            Role::Index => Self::omit(
                format!("its lines in {}", root.join(&part.path)),
                "all sessions share that file, so it is left as it is",
            ),
            _ => Self::Copy { root: root.to_owned(), part },
        }
    }
}

/// How a provider's CLI is to be started.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Invocation {
    /// Its arguments. The person's own may follow them.
    pub arguments: Vec<String>,
    /// Variables that it must not inherit.
    pub unset: Vec<String>,
}

impl Invocation {
    /// The CLI with these arguments.
    pub fn new<'a>(arguments: impl IntoIterator<Item = &'a str>) -> Self {
        Self { arguments: arguments.into_iter().map(str::to_owned).collect(), unset: Vec::new() }
    }

    /// Keeps these variables from it.
    #[must_use]
    pub fn without<'a>(mut self, variables: impl IntoIterator<Item = &'a str>) -> Self {
        self.unset.extend(variables.into_iter().map(str::to_owned));
        self
    }
}

/// The last kept state of one provider's parts from one machine.
pub trait Originals {
    /// A session's parts, by name. A session that is not kept has none.
    fn parts(&self, session: &NativeId) -> Result<Vec<Original>, KeptError>;

    /// The exact bytes of a part's current generation.
    fn open(&self, part: &Part) -> Result<Box<dyn Read + '_>, KeptError>;

    /// The rows that a part framed as [`Rows`](crate::Framing::Rows) held last, by key.
    fn rows(&self, part: &Part) -> Result<BTreeMap<String, Box<RawValue>>, KeptError> {
        let mut rows = BTreeMap::new();
        for line in BufReader::new(self.open(part)?).split(b'\n') {
            match Version::parse(&line?) {
                Some(Version { key, row: Some(row) }) => rows.insert(key.into_owned(), row.to_owned()),
                Some(Version { key, row: None }) => rows.remove(&*key),
                None => None,
            };
        }
        Ok(rows)
    }
}

/// A kept part, and where it came from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Original {
    /// The part.
    pub part: Part,
    /// The source that last offered it, which may be gone.
    pub origin: Utf8PathBuf,
}

impl Original {
    /// A part that the source at `origin` offered.
    pub fn new(part: Part, origin: Utf8PathBuf) -> Self {
        Self { part, origin }
    }

    /// The folder that the part's [`path`](Part::path) started from.
    pub fn root(&self) -> Option<&Utf8Path> {
        self.origin.ancestors().nth(self.part.path.components().count())
    }
}

/// Why a [`Restorer`] could not do its share. Each message reads well after "cannot restore it:".
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RestorerError {
    /// It can never be done for this session.
    #[error("{0}")]
    Impossible(String),
    /// It went wrong, and may work once the cause is dealt with.
    #[error("{0}")]
    Failed(String),
    /// Kept bytes could not be read back.
    #[error(transparent)]
    Kept(#[from] KeptError),
}
