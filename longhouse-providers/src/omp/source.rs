//! Finds session files and offers them.

use std::fs::File;
use std::io::{self, Read};

use camino::{Utf8Path, Utf8PathBuf};
use flate2::read::MultiGzDecoder;
use longhouse_core::{
    ArchiveSource, Checkpoint, Content, Discovery, Framing, NativeId, Part, RecordSink, Row, SourceError,
};

use super::blobs;
use super::layout::{self, Flavour, Layout};
use super::wire::LeadingRecord;
use crate::common::compressed;
use crate::common::wire::try_parse;
use crate::common::{files, unknown_format};

/// Enough for a project, a session's artifacts and several generations of subagents.
const DEPTH: usize = 8;
/// The header is on the first or second line, and the first choice of model soon after.
const START_LINES: usize = 6;
const START_BYTES: u64 = 64 << 10;

impl ArchiveSource for Layout {
    fn discover(&self) -> Discovery {
        let mut found = Discovery::default();
        found.folders.extend(self.profile_lists().map(Utf8Path::to_owned));
        let profiles = self.profile_lists().filter_map(|list| list.read_dir_utf8().ok()).flatten().flatten();
        let of_profiles: Vec<_> = profiles.flat_map(|profile| self.folders_of_profile(profile.path())).collect();
        for folder in self.folders.iter().chain(&of_profiles) {
            files::walk(&folder.path, DEPTH, &|path| self.wants(path), &mut found);
        }
        // A variable can name a folder within another of ours.
        found.sources.sort_unstable_by(|a, b| a.path.as_str().cmp(b.path.as_str()));
        found.sources.dedup_by(|a, b| a.path == b.path);
        found
    }

    fn locations(&self) -> Option<Vec<Utf8PathBuf>> {
        let folders = self.folders.iter().map(|folder| folder.path.as_path());
        Some(folders.chain(self.profile_lists()).map(Utf8Path::to_owned).collect())
    }

    fn source_for(&self, changed: &Utf8Path) -> Option<Utf8PathBuf> {
        self.locate(changed).filter(|(_, relative)| self.wants(relative)).map(|_| changed.to_owned())
    }

    fn read(
        &self,
        path: &Utf8Path,
        _from: Option<&Checkpoint>,
        sink: &mut dyn RecordSink,
    ) -> Result<Option<Checkpoint>, SourceError> {
        let (folder, relative) =
            self.locate(path).ok_or_else(|| SourceError::Invalid("is not in a sessions folder".into()))?;
        if !self.can_read(relative) {
            return Err(unknown_format::error());
        }
        let place = Utf8Path::new("sessions").join(relative.as_str().trim_end_matches(".gz"));
        if let Some((session, number)) = layout::artifact(relative) {
            files::offer(path, &Part::sidecar(session, format!("artifacts/{number}")).at(place), sink)?;
            return Ok(None);
        }
        let start = FileStart::of(path)?;
        if folder.shared && start.flavour != self.flavour {
            return Ok(None);
        }
        match start.id.clone().or_else(|| layout::id_in(place.file_name()?)) {
            Some(session) => {
                offer(path, &Part::transcript(session.clone(), "transcript").at(place), &start, sink)?;
                if self.flavour == Flavour::Omp {
                    blobs::offer(&session, SessionFile::open(path)?.read_from(0)?, &folder.root, sink)?;
                }
            }
            // Either it has only just been created, or it is a tool's file among the artifacts.
            None if start.is_blank || layout::owner(relative).is_some() => {}
            None => return Err(SourceError::Invalid("has no session header".into())),
        }
        Ok(None)
    }

    fn read_loose(&self, path: &Utf8Path, sink: &mut dyn RecordSink) -> Result<bool, SourceError> {
        let start = FileStart::of(path)?;
        let Some(session) = start.id.clone().filter(|_| start.flavour == self.flavour) else { return Ok(false) };
        let part = Part::transcript(session, "transcript").at(path.file_name().unwrap_or_default());
        offer(path, &part, &start, sink).map(|()| true)
    }
}

fn offer(path: &Utf8Path, part: &Part, start: &FileStart, sink: &mut dyn RecordSink) -> Result<(), SourceError> {
    let mut file = SessionFile::open(path)?;
    file.check_expansion()?;
    sink.file(part, &mut file)?;
    // A subagent's subagent names its parent by a path that holds no id. Only that file knows it.
    if start.parent_session.as_deref().is_some_and(|parent| layout::parent_session_id(parent).is_none())
        && let Some(folder) = path.parent()
        && let Ok(FileStart { id: Some(parent), .. }) = FileStart::of(format!("{folder}.jsonl").as_ref())
    {
        let lineage = Part::sidecar(part.session.clone(), "parent").framed(Framing::Rows);
        sink.rows(&lineage.at(part.path.with_extension("parent")), &[Row::new("parent", &parent)])?;
    }
    Ok(())
}

/// What the first lines of a file say.
struct FileStart {
    id: Option<NativeId>,
    parent_session: Option<String>,
    flavour: Flavour,
    is_blank: bool,
}

impl FileStart {
    fn of(path: &Utf8Path) -> io::Result<Self> {
        let mut start = Self { id: None, parent_session: None, flavour: Flavour::Pi, is_blank: true };
        for line in files::lines(SessionFile::open(path)?.read_from(0)?.take(START_BYTES)).take(START_LINES) {
            let line = line?;
            start.is_blank = false;
            let Ok(record) = serde_json::from_slice::<LeadingRecord>(&line) else { continue };
            match &*record.kind {
                "session" if start.id.is_none() && record.cwd.is_some() => {
                    start.id = try_parse::<String>(record.id).filter(|id| !id.is_empty()).map(NativeId::new);
                    start.parent_session = try_parse(record.parent_session);
                }
                "title" => start.flavour = Flavour::Omp,
                // Before it had a title line, omp differed in this: pi writes `modelId`.
                "model_change" if record.model.is_some() => start.flavour = Flavour::Omp,
                _ => {}
            }
        }
        Ok(start)
    }
}

/// A session's lines, whether or not the file is compressed.
enum SessionFile {
    Plain(File),
    Gzip(File),
}

impl SessionFile {
    fn open(path: &Utf8Path) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let mut magic = Vec::new();
        file.by_ref().take(2).read_to_end(&mut magic)?;
        Ok(if magic == b"\x1f\x8b" { Self::Gzip(file) } else { Self::Plain(file) })
    }

    /// Refuses a compressed file that unpacks to far more than a session would.
    fn check_expansion(&mut self) -> Result<(), SourceError> {
        let Self::Gzip(file) = self else { return Ok(()) };
        let packed_bytes = file.metadata()?.len();
        compressed::check_expansion(self.read_from(0)?, packed_bytes)
    }
}

impl Content for SessionFile {
    fn read_from(&mut self, offset: u64) -> io::Result<Box<dyn Read + '_>> {
        match self {
            Self::Plain(file) => file.read_from(offset),
            Self::Gzip(file) => {
                let mut reader = MultiGzDecoder::new(file.read_from(0)?);
                io::copy(&mut reader.by_ref().take(offset), &mut io::sink())?;
                Ok(Box::new(reader))
            }
        }
    }
}
