//! Finds session files and offers them.
//!
//! ```text
//! tmp/<project>/.project_root                       the project's folder
//! tmp/<project>/chats/session-<minute>-<id8>.jsonl  a session; it can have several files
//! tmp/<project>/chats/session-<minute>-<id8>.json   the older form, which a resume copies into the newer
//! tmp/<project>/chats/<parent id>/<id>.jsonl        a subagent
//! ```
//!
//! `<project>` is a name, and in early releases the SHA-256 of the folder.

use std::fs::{self, File};
use std::io::{self, Read};

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{ArchiveSource, Checkpoint, Discovery, Framing, NativeId, Part, RecordSink, SourceError};

use crate::common::files;

const PROJECTS: &str = "tmp";
pub(super) const PROJECT_ROOT: &str = ".project_root";
/// The session's id and its project's hash are the first fields of either form.
const HEAD_BYTES: u64 = 1024;

/// One of the CLI's folders.
#[derive(Clone)]
pub(super) struct Store {
    pub(super) root: Utf8PathBuf,
}

impl Store {
    pub(super) fn at(root: &Utf8Path) -> Self {
        Self { root: root.to_owned() }
    }

    /// The project of the session file at `path`, and the path from the root.
    fn locate<'a>(&self, path: &'a Utf8Path) -> Option<(&'a str, &'a Utf8Path)> {
        let relative = path.strip_prefix(&self.root).ok()?;
        match relative.iter().collect::<Vec<_>>()[..] {
            [PROJECTS, project, "chats", _] | [PROJECTS, project, "chats", _, _] if is_session_file(relative) => {
                Some((project, relative))
            }
            _ => None,
        }
    }
}

fn is_session_file(path: &Utf8Path) -> bool {
    matches!(path.extension(), Some("json" | "jsonl")) && !path.file_name().unwrap_or_default().starts_with('.')
}

/// The session in whose folder a subagent's file lies.
pub(super) fn owner(part: &Part) -> Option<NativeId> {
    match part.path.iter().collect::<Vec<_>>()[..] {
        [PROJECTS, _, "chats", parent, _] => Some(NativeId::new(parent)),
        _ => None,
    }
}

impl ArchiveSource for Store {
    fn discover(&self) -> Discovery {
        let mut found = Discovery::default();
        // Only `chats` is walked, since a project's folder also holds tool output and checkpoints.
        let projects = self.root.join(PROJECTS);
        files::walk(&projects, 1, &|_| false, &mut found);
        for project in projects.read_dir_utf8().into_iter().flatten().flatten() {
            found.folders.push(project.path().to_owned());
            files::walk(&project.path().join("chats"), 2, &is_session_file, &mut found);
        }
        found
    }

    fn locations(&self) -> Option<Vec<Utf8PathBuf>> {
        Some(vec![self.root.clone()])
    }

    fn source_for(&self, changed: &Utf8Path) -> Option<Utf8PathBuf> {
        self.locate(changed).map(|_| changed.to_owned())
    }

    fn read(
        &self,
        path: &Utf8Path,
        _from: Option<&Checkpoint>,
        sink: &mut dyn RecordSink,
    ) -> Result<Option<Checkpoint>, SourceError> {
        let (project, relative) = self.locate(path).ok_or_else(|| SourceError::Invalid("is not in `chats`".into()))?;
        let head = head(path)?;
        let Some(session) = string_field(&head, "sessionId").map(NativeId::new) else {
            let is_new = head.trim().is_empty() || head.starts_with('{') && !head.contains(['\n', '}']);
            return if is_new { Ok(None) } else { Err(SourceError::Invalid("has no session header".into())) };
        };
        let framing = if path.extension() == Some("json") { Framing::Whole } else { Framing::Lines };
        let name = path.file_name().unwrap_or_default();
        files::offer(path, &Part::transcript(session.clone(), name).at(relative).framed(framing), sink)?;

        let marker = Utf8Path::new(PROJECTS).join(project).join(PROJECT_ROOT);
        if let Ok(folder) = fs::read(self.root.join(&marker)) {
            sink.file(&Part::sidecar(session, PROJECT_ROOT).at(marker), &mut folder.as_slice())?;
        }
        Ok(None)
    }

    fn read_loose(&self, path: &Utf8Path, sink: &mut dyn RecordSink) -> Result<bool, SourceError> {
        let head = head(path)?;
        let session = string_field(&head, "projectHash").and(string_field(&head, "sessionId"));
        let Some(session) = session.map(NativeId::new) else { return Ok(false) };
        let is_one_document = head.lines().next().is_some_and(|line| line.trim_end().ends_with('{'));
        let framing = if is_one_document { Framing::Whole } else { Framing::Lines };
        let part = Part::transcript(session, path.file_name().unwrap_or_default()).framed(framing);
        files::offer(path, &part, sink).map(|()| true)
    }
}

fn head(path: &Utf8Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(HEAD_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The first string with this name in JSON that may be cut short.
fn string_field(json: &str, name: &str) -> Option<String> {
    let value = json.split_once(&format!("\"{name}\""))?.1.trim_start().strip_prefix(':')?;
    let text: String = serde_json::Deserializer::from_str(value).into_iter().next()?.ok()?;
    (!text.is_empty()).then_some(text)
}
