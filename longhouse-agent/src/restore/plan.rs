//! What a restore would do, and doing it.

use std::collections::{BTreeSet, VecDeque};
use std::fmt;
use std::io::Read;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_archive::{Archive, Session};
use longhouse_core::control::Level;
use longhouse_core::{NativeId, Originals, Part, Provider, Relation, RestoreStep, Restorer, RestorerError, Role};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{RestoreError, RestoreRefusal, files};

/// What it takes to give a provider a session again, with its subagents and any history that it inherits.
#[derive(Debug)]
#[non_exhaustive]
pub struct RestorePlan {
    /// The session. A subagent is restored with the session that started it, which is then the one here.
    pub session: Session,
    /// How well restoring has been shown to work for its provider.
    pub level: Level,
    /// The files to write.
    pub files: Vec<Utf8PathBuf>,
    /// The sessions to hand to the provider's own importer.
    pub imports: Vec<NativeId>,
    /// The files that already hold what would be written.
    pub in_place: BTreeSet<Utf8PathBuf>,
    /// The files that are in the way. A plan with any cannot be applied.
    pub collisions: BTreeSet<Utf8PathBuf>,
    /// What cannot be put back.
    pub omitted: Vec<Omission>,
    writes: Vec<FileWrite>,
    documents: Vec<Vec<u8>>,
    /// Where imported sessions are to go on.
    folder: Utf8PathBuf,
}

/// Something that cannot be put back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Omission {
    /// What it is.
    pub what: String,
    /// Why not.
    pub why: String,
}

impl fmt::Display for Omission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "not restored: {}; {}", self.what, self.why)
    }
}

#[derive(Debug)]
struct FileWrite {
    root: Utf8PathBuf,
    path: Utf8PathBuf,
    content: Content,
}

#[derive(Debug)]
enum Content {
    Archived(Part),
    Generated(Vec<u8>),
}

impl Content {
    fn open<'a>(&'a self, kept: &'a dyn Originals) -> Result<Box<dyn Read + 'a>, RestorerError> {
        match self {
            Self::Archived(part) => Ok(kept.open(part)?),
            Self::Generated(bytes) => Ok(Box::new(&bytes[..])),
        }
    }
}

impl RestorePlan {
    /// Compares what the archive holds with what the provider has now. It writes nothing.
    ///
    /// `folder` stands in for the session's own, where the provider's importer needs one.
    pub fn new(archive: &Archive, session: &Session, folder: Option<&Utf8Path>) -> Result<Self, RestoreError> {
        Self::with_restorer(restorer(archive, session)?, archive, session, folder)
    }

    /// The same, for the profile that `restorer` puts sessions into.
    pub(super) fn with_restorer(
        restorer: &dyn Restorer,
        archive: &Archive,
        session: &Session,
        folder: Option<&Utf8Path>,
    ) -> Result<Self, RestoreError> {
        let session = root_session(archive, session)?;
        let family = archive.with_subagents(&session)?;
        let mut plan = Self {
            session: session.clone(),
            level: restorer.level(),
            files: Vec::new(),
            imports: Vec::new(),
            in_place: BTreeSet::new(),
            collisions: BTreeSet::new(),
            omitted: Vec::new(),
            writes: Vec::new(),
            documents: Vec::new(),
            folder: Utf8PathBuf::new(),
        };
        archive.with_originals(&session, |kept| plan.add_sessions(family, restorer, kept))??;
        if !plan.imports.is_empty() || folder.is_some() {
            plan.folder = working_folder(session.summary.cwd.as_deref().map(Utf8Path::new), folder)?;
        }
        // The session's own transcript goes last, so the provider never finds it without the rest.
        let is_last = |part: &Part| part.session == session.summary.native_id && part.role == Role::Transcript;
        plan.writes.sort_by_key(|write| match &write.content {
            Content::Archived(part) => is_last(part),
            Content::Generated(_) => true,
        });
        plan.files = plan.writes.iter().map(|write| write.path.clone()).collect();
        Ok(plan)
    }

    /// Whether there is nothing to write or import.
    pub fn is_empty(&self) -> bool {
        self.writes.is_empty() && self.documents.is_empty()
    }

    /// Refuses if anything is in the way.
    pub fn check(&self) -> Result<(), RestoreRefusal> {
        if self.collisions.is_empty() {
            return Ok(());
        }
        Err(RestoreRefusal::Collision(self.collisions.iter().cloned().collect()))
    }

    /// Runs the imports and writes the files. With a collision, it does neither.
    ///
    /// The archive learns of them at its next sync.
    pub fn apply(&self, archive: &Archive) -> Result<(), RestoreError> {
        self.check()?;
        let restorer = restorer(archive, &self.session)?;
        self.documents.iter().try_for_each(|document| restorer.import(document, &self.folder))?;
        archive.with_originals(&self.session, |kept| {
            self.writes.iter().try_for_each(|FileWrite { root, path, content }| {
                files::create(root, path, content.open(kept)?).map_err(RestoreError::io(path))
            })
        })?
    }

    fn add_sessions(
        &mut self,
        family: Vec<NativeId>,
        restorer: &dyn Restorer,
        kept: &dyn Originals,
    ) -> Result<(), RestoreError> {
        let mut queue = VecDeque::from(family);
        let mut seen = BTreeSet::new();
        while let Some(member) = queue.pop_front() {
            if !seen.insert(member.clone()) {
                continue;
            }
            let steps = match steps(&member, restorer, kept) {
                // A related session that cannot be restored is left out, and the rest still are.
                Err(RestorerError::Impossible(why)) if member != self.session.summary.native_id => {
                    vec![RestoreStep::omit(format!("the related session {member}"), why)]
                }
                steps => steps?,
            };
            for step in steps {
                match step {
                    RestoreStep::Copy { root, part } => {
                        self.add_file(root, &part.path.clone(), Content::Archived(part), kept)?
                    }
                    RestoreStep::Write { root, path, bytes } => {
                        self.add_file(root, &path, Content::Generated(bytes), kept)?
                    }
                    RestoreStep::Import(document) => {
                        self.imports.push(member.clone());
                        self.documents.push(document);
                    }
                    RestoreStep::InPlace(path) => {
                        self.in_place.insert(path);
                    }
                    RestoreStep::Blocked(path) => {
                        self.collisions.insert(path);
                    }
                    RestoreStep::Needs(dependency) => queue.push_back(dependency),
                    RestoreStep::Omit { what, why } => self.omit(what, why),
                    _ => {
                        return Err(RestoreRefusal::Impossible(
                            "its provider asks for a step unknown to this build".into(),
                        )
                        .into());
                    }
                }
            }
        }
        Ok(())
    }

    fn add_file(
        &mut self,
        root: Utf8PathBuf,
        relative: &Utf8Path,
        content: Content,
        kept: &dyn Originals,
    ) -> Result<(), RestoreError> {
        if !files::is_confined(relative) {
            return Err(RestoreRefusal::Impossible(format!("its file {relative:?} would lie outside {root}")).into());
        }
        let path = root.join(relative);
        // Relatives can share a file, such as an output that both of them name.
        if self.writes.iter().any(|write| write.path == path) {
            return Ok(());
        }
        match files::blocking_path(&path).map_err(RestoreError::io(&path))? {
            None => self.writes.push(FileWrite { root, path, content }),
            Some(_) if files::starts_with(&path, content.open(kept)?).map_err(RestoreError::io(&path))? => {
                self.in_place.insert(path);
            }
            Some(blocking) => {
                self.collisions.insert(blocking.to_owned());
            }
        }
        Ok(())
    }

    fn omit(&mut self, what: String, why: String) {
        let omission = Omission { what, why };
        if !self.omitted.contains(&omission) {
            self.omitted.push(omission);
        }
    }
}

fn steps(session: &NativeId, restorer: &dyn Restorer, kept: &dyn Originals) -> Result<Vec<RestoreStep>, RestorerError> {
    if !kept.parts(session)?.iter().any(|original| original.part.role == Role::Transcript) {
        return Err(RestorerError::Impossible("its transcript is not in the archive".into()));
    }
    restorer.steps(session, kept)
}

/// The session itself, or for a subagent its furthest ancestor in the archive that is not one.
fn root_session(archive: &Archive, session: &Session) -> Result<Session, RestoreError> {
    let mut session = session.clone();
    let mut seen = Vec::new();
    while session.summary.relation == Some(Relation::Subagent)
        && let Some(parent) = session.parent_id.clone().filter(|parent| !seen.contains(parent))
    {
        session = archive.session(parent.as_str())?;
        seen.push(parent);
    }
    Ok(session)
}

pub(super) fn restorer<'a>(archive: &'a Archive, session: &Session) -> Result<&'a dyn Restorer, RestoreError> {
    let provider = &session.summary.provider;
    let restorer = archive.registry().get(provider).and_then(|provider| provider.restorer());
    Ok(restorer.ok_or_else(|| RestoreRefusal::Impossible(format!("this build cannot do that for {provider}")))?)
}

/// Stores a session that a [`SessionWriter`](longhouse_control::SessionWriter) has composed. It overwrites nothing.
pub(crate) fn store_new(step: RestoreStep, provider: &Provider, folder: &Utf8Path) -> Result<(), RestoreError> {
    match (step, provider.restorer()) {
        (RestoreStep::Write { root, path, bytes }, _) if files::is_confined(&path) => {
            let path = root.join(path);
            files::create(&root, &path, &bytes[..]).map_err(RestoreError::io(&path))
        }
        (RestoreStep::Import(document), Some(restorer)) => Ok(restorer.import(&document, folder)?),
        _ => Err(RestoreRefusal::Impossible(format!("{} cannot be given a session in that way", provider.id())).into()),
    }
}

/// The folder in which a session goes on: `chosen`, or else its own.
pub(crate) fn working_folder(own: Option<&Utf8Path>, chosen: Option<&Utf8Path>) -> Result<Utf8PathBuf, RestoreRefusal> {
    if let Some(chosen) = chosen {
        let real = chosen.canonicalize_utf8().ok().filter(|real| real.is_dir());
        return real.ok_or_else(|| RestoreRefusal::NotAFolder(chosen.to_owned()));
    }
    let own = own.map(Utf8PathBuf::from).ok_or(RestoreRefusal::FolderUnknown)?;
    if own.is_absolute() && own.is_dir() { Ok(own) } else { Err(RestoreRefusal::FolderGone(own)) }
}
