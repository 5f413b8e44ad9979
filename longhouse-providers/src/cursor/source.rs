//! Finds Cursor's files and offers them.

use std::fs::{self, File};
use std::io::{self, Read};

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{ArchiveSource, Checkpoint, Discovery, Environment, Part, Problem, RecordSink, SourceError};

use super::layout::{ACP_SESSIONS, CHATS, ChatFile, Kind, PROJECTS, TRANSCRIPTS};
use super::store::Store;
use super::{plain_text, transcript};
use crate::common::{files, sqlite, unknown_format};

/// How much of a loose file is looked at to tell whether it is a transcript.
const SNIFFED_BYTES: u64 = 64 << 10;

pub(super) struct Chats {
    roots: Vec<Utf8PathBuf>,
}

impl Chats {
    /// The default roots count even when variables name others, since a daemon rarely has the shell's.
    pub(super) fn new(environment: &Environment) -> Self {
        let mut roots = vec![
            environment.home().join(".cursor"),
            environment.home().join(".config/cursor"),
            environment.folder("XDG_CONFIG_HOME", ".config").join("cursor"),
            environment.folder("CURSOR_CONFIG_DIR", ".cursor"),
            environment.folder("CURSOR_DATA_DIR", ".cursor"),
        ];
        roots.sort();
        roots.dedup();
        Self { roots }
    }

    pub(super) fn at(root: &Utf8Path) -> Self {
        Self { roots: vec![root.to_owned()] }
    }

    /// Where a chat's file of this kind is, in `near` or else in any root.
    fn find(&self, kind: Kind, chat: &str, near: Option<&Utf8Path>) -> Option<Utf8PathBuf> {
        let roots = near.into_iter().chain(self.roots.iter().map(Utf8PathBuf::as_path));
        let workspaces = roots.flat_map(|root| {
            let hashed = root.join(CHATS).read_dir_utf8().into_iter().flatten().flatten();
            hashed.map(camino::Utf8DirEntry::into_path).chain([root.join(ACP_SESSIONS)])
        });
        workspaces.map(|workspace| workspace.join(chat).join(kind.name())).find(|path| path.is_file())
    }

    /// Offers a loose store, with the metadata that an import would read beside it.
    fn read_loose_store(&self, path: &Utf8Path, sink: &mut dyn RecordSink) -> Result<bool, SourceError> {
        let file = ChatFile::of(path);
        let store = match Store::read(path) {
            // Only in Cursor's own folder is a database that cannot be read known to be Cursor's.
            Err(SourceError::Invalid(_)) if file.is_none() => return Ok(false),
            read => read?,
        };
        let chat = file.map(|file| file.chat.to_owned()).or_else(|| store.chat()).unwrap_or_else(|| stem(path));
        store.offer(&Kind::Store.part(&chat), sink)?;
        let beside = Some(path.with_file_name(Kind::Metadata.name()))
            .filter(|beside| path.file_name() == Some(Kind::Store.name()) && beside.is_file());
        if let Some(metadata) = beside.or_else(|| self.find(Kind::Metadata, &chat, None)) {
            files::offer(&metadata, &Kind::Metadata.part(&chat), sink)?;
        }
        Ok(true)
    }

    /// Offers a loose transcript with its chat's metadata and, if it lies in Cursor's own folder, its store.
    fn read_loose_transcript(&self, path: &Utf8Path, kind: Kind, sink: &mut dyn RecordSink) -> Result<(), SourceError> {
        let file = ChatFile::of(path).filter(|file| file.kind == kind);
        let chat = stem(path);
        let near = file.as_ref().map(|file| file.root);
        files::offer(path, &file.map_or_else(|| kind.part(&chat), |file| file.part()), sink)?;
        let companions: &[Kind] = if near.is_some() { &[Kind::Metadata, Kind::Store] } else { &[Kind::Metadata] };
        for &kind in companions {
            if let Some(companion) = self.find(kind, &chat, near)
                && let Err(error) = offer(&companion, &kind.part(&chat), sink)
            {
                sink.warn(&format!("{companion} {error}"));
            }
        }
        Ok(())
    }
}

impl ArchiveSource for Chats {
    fn discover(&self) -> Discovery {
        let mut found = Discovery::default();
        for root in &self.roots {
            discover_under(&root.join(CHATS), 3, &mut found);
            discover_under(&root.join(ACP_SESSIONS), 2, &mut found);
            discover_transcripts(&root.join(PROJECTS), &mut found);
        }
        let stores = found.sources.iter_mut().filter(|source| source.path.file_name() == Some(Kind::Store.name()));
        stores.for_each(sqlite::include_wal);
        found
    }

    fn locations(&self) -> Option<Vec<Utf8PathBuf>> {
        Some(self.roots.clone())
    }

    fn source_for(&self, changed: &Utf8Path) -> Option<Utf8PathBuf> {
        let path = sqlite::database_of(changed);
        let root = ChatFile::of(&path)?.root;
        self.roots.iter().any(|known| known == root).then_some(path)
    }

    fn read(
        &self,
        path: &Utf8Path,
        _from: Option<&Checkpoint>,
        sink: &mut dyn RecordSink,
    ) -> Result<Option<Checkpoint>, SourceError> {
        let file = ChatFile::of(path).ok_or_else(unknown_format::error)?;
        offer(path, &file.part(), sink).map(|()| None)
    }

    fn read_loose(&self, path: &Utf8Path, sink: &mut dyn RecordSink) -> Result<bool, SourceError> {
        // Cursor's folders are recognised by the end of the path, which a relative one may lack.
        let path = &camino::absolute_utf8(path)?;
        if sqlite::is_database(path)? {
            return self.read_loose_store(path, sink);
        }
        let mut start = Vec::new();
        File::open(path)?.take(SNIFFED_BYTES).read_to_end(&mut start)?;
        let kind = if transcript::recognises(&start, path)? {
            Kind::Transcript
        } else if plain_text::recognises(&start) {
            Kind::PlainText
        } else {
            return Ok(false);
        };
        self.read_loose_transcript(path, kind, sink).map(|()| true)
    }
}

fn offer(path: &Utf8Path, part: &Part, sink: &mut dyn RecordSink) -> Result<(), SourceError> {
    match Kind::of_part(part) {
        Some(Kind::Store) => Store::read(path)?.offer(part, sink),
        _ => files::offer(path, part, sink),
    }
}

fn discover_under(folder: &Utf8Path, depth: usize, found: &mut Discovery) {
    let wanted = |path: &Utf8Path| ChatFile::of(path).is_some() || has_unknown_format(path);
    files::walk(folder, depth, &|relative| wanted(&folder.join(relative)), found);
}

/// Whether a file lies in place of a chat's store or transcript, but is neither. It is reported, and never opened.
fn has_unknown_format(path: &Utf8Path) -> bool {
    let stem = path.file_name().and_then(|name| name.split('.').next()).unwrap_or_default();
    let is_database = stem.starts_with("store") || matches!(path.extension(), Some("db" | "sqlite"));
    let usual = [
        is_database.then(|| path.with_file_name(Kind::Store.name())),
        Some(path.with_file_name(format!("{stem}.jsonl"))),
    ];
    let replaces = |usual: Utf8PathBuf| ChatFile::of(&usual).is_some() && !usual.exists();
    !unknown_format::is_auxiliary(path) && usual.into_iter().flatten().any(replaces)
}

/// A project's folder also holds terminal logs and tool descriptions by the thousand, so it is not walked.
fn discover_transcripts(projects: &Utf8Path, found: &mut Discovery) {
    found.folders.push(projects.to_owned());
    let listed = fs::read_dir(projects).and_then(|entries| {
        entries.into_iter().try_for_each(|entry| {
            // Cursor makes its slugs of ASCII, so a name that is not UTF-8 is not one of them.
            if let Ok(project) = Utf8PathBuf::try_from(entry?.path()) {
                discover_under(&project.join(TRANSCRIPTS), 3, found);
            }
            Ok(())
        })
    });
    if let Err(error) = listed
        && !matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
    {
        found.problems.push(Problem::new(projects, SourceError::from(error)));
    }
}

fn stem(path: &Utf8Path) -> String {
    path.file_stem().unwrap_or(path.as_str()).to_owned()
}
