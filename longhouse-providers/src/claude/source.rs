//! Finds Claude Code's files and offers each as a part.

use std::cell::RefCell;
use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{
    ArchiveSource, Checkpoint, Discovery, Environment, NativeId, Part, Problem, RecordSink, SourceError,
};

use super::layout::{self, DEPTH, FolderFile, HISTORY, PROJECTS, ProjectFile, TOOL_RESULTS};
use super::roots::Roots;
use super::wire::{Envelope, RecordClass};
use crate::common::{files, shared_log};

/// A file with this many lines of no known type before its first message is not a transcript.
const MAX_UNKNOWN_LINES: usize = 16;

const NOT_UNDERSTOOD: &str = "looks like a transcript, but is not named as Claude Code names one, so it is not read; \
                              to have it read, put it uncompressed at projects/PROJECT/SESSION_ID.jsonl";

pub(super) struct Files {
    roots: Roots,
}

impl Files {
    pub(super) fn new(environment: &Environment) -> Self {
        Self { roots: Roots::new(environment) }
    }

    pub(super) fn at(root: &Utf8Path) -> Self {
        Self { roots: Roots::only(root) }
    }

    fn is_history(&self, path: &Utf8Path) -> bool {
        self.roots.relative(path).is_some_and(|relative| relative == HISTORY)
    }

    /// The path of a file from its root's `projects/`.
    fn in_projects<'a>(&self, path: &'a Utf8Path) -> Option<&'a Utf8Path> {
        self.roots.relative(path)?.strip_prefix(PROJECTS).ok()
    }

    fn part(&self, path: &Utf8Path) -> Result<Part, SourceError> {
        let unknown_file = || SourceError::Invalid("is not one of Claude Code's session files".into());
        let relative = self.in_projects(path).ok_or_else(unknown_file)?;
        let part = match ProjectFile::at(relative).ok_or_else(unknown_file)? {
            ProjectFile::Transcript(name) => name.part(NativeId::new(name.id)),
            ProjectFile::InFolder { session, file } => file.part(session),
            ProjectFile::FlatAgent(name) => name.part(match Owner::of(path)? {
                Some(owner) => layout::agent_id(&owner.session, name.id),
                None => NativeId::new(format!("agent-{}", name.id)),
            }),
        };
        Ok(part.at(Utf8Path::new(PROJECTS).join(relative)))
    }
}

impl ArchiveSource for Files {
    fn discover(&self) -> Discovery {
        let mut found = Discovery::default();
        for root in self.roots.list(&mut found) {
            let projects = root.join(PROJECTS);
            let problems = RefCell::new(Vec::new());
            let is_read = |path: &Utf8Path| {
                let is_known = ProjectFile::at(path).is_some();
                if !is_known && layout::resembles_transcript(path) {
                    problems.borrow_mut().push(Problem::new(projects.join(path), NOT_UNDERSTOOD));
                }
                is_known
            };
            files::walk(&projects, DEPTH, &is_read, &mut found);
            found.problems.extend(problems.into_inner());
            files::add_file(root.join(HISTORY), &mut found);
        }
        found
    }

    fn locations(&self) -> Option<Vec<Utf8PathBuf>> {
        Some(self.roots.locations())
    }

    fn source_for(&self, changed: &Utf8Path) -> Option<Utf8PathBuf> {
        let is_read = |path: &Utf8Path| path.components().count() <= DEPTH && ProjectFile::at(path).is_some();
        (self.is_history(changed) || self.in_projects(changed).is_some_and(is_read)).then(|| changed.into())
    }

    fn read(
        &self,
        path: &Utf8Path,
        from: Option<&Checkpoint>,
        sink: &mut dyn RecordSink,
    ) -> Result<Option<Checkpoint>, SourceError> {
        if self.is_history(path) {
            return shared_log::offer(&fs::read(path)?, HISTORY, "sessionId", from, sink).map(Some);
        }
        files::offer(path, &self.part(path)?, sink).map(|()| None)
    }

    fn read_loose(&self, path: &Utf8Path, sink: &mut dyn RecordSink) -> Result<bool, SourceError> {
        // The journal of compaction requests looks like a subagent's transcript.
        let Some(owner) = Owner::of(path)?.filter(|owner| owner.agent.as_deref() != Some("model-calls")) else {
            return Ok(false);
        };
        let id = owner.id();
        files::offer(path, &layout::transcript(id.clone()), sink)?;

        let folders = path.ancestors().skip(1).map(Utf8PathBuf::from).chain([path.with_extension("")]);
        for folder in folders.filter(|folder| folder.file_name() == Some(&owner.session)) {
            offer_sidecars(&folder, &owner.session, &id, sink)?;
        }
        Ok(true)
    }
}

/// Offers what completes the transcript of `session`, from the folder of its root session.
fn offer_sidecars(
    folder: &Utf8Path,
    root: &str,
    session: &NativeId,
    sink: &mut dyn RecordSink,
) -> Result<(), SourceError> {
    let mut found = Discovery::default();
    files::walk(folder, DEPTH - 2, &|_| true, &mut found);
    for source in found.sources {
        let file = source.path.strip_prefix(folder).ok().and_then(|path| FolderFile::at(path.as_str()));
        if let Some(file @ (FolderFile::Sidecar(_) | FolderFile::AgentMeta(_))) = file
            && let part = file.part(root)
            && (part.session == *session || part.name.starts_with(TOOL_RESULTS))
        {
            files::offer(&source.path, &part, sink)?;
        }
    }
    Ok(())
}

/// Whose transcript a file is, going by its first message.
struct Owner {
    session: String,
    agent: Option<String>,
}

impl Owner {
    fn of(path: &Utf8Path) -> Result<Option<Self>, SourceError> {
        let mut unknown_lines = 0;
        for line in files::lines(fs::File::open(path)?) {
            let line = line?;
            let envelope: Envelope = serde_json::from_slice(&line).unwrap_or_default();
            match (
                RecordClass::of(envelope.kind.text().unwrap_or_default()),
                envelope.session_id.text(),
                envelope.uuid.text(),
            ) {
                (RecordClass::Conversation, ..) if has_foreign_content(&line) => break,
                (RecordClass::Conversation, Some(session), Some(_)) => {
                    let agent = envelope.agent_id.text().filter(|_| envelope.is_sidechain.is_set());
                    return Ok(Some(Self { session: session.into(), agent: agent.map(str::to_owned) }));
                }
                (RecordClass::Progress | RecordClass::Queue | RecordClass::Title | RecordClass::Bookkeeping, ..) => {}
                _ if unknown_lines == MAX_UNKNOWN_LINES => break,
                _ => unknown_lines += 1,
            }
        }
        Ok(None)
    }

    fn id(&self) -> NativeId {
        match &self.agent {
            Some(agent) => layout::agent_id(&self.session, agent),
            None => NativeId::new(&self.session),
        }
    }
}

/// Other CLIs use the same envelope, around fields that Claude Code never writes.
fn has_foreign_content(line: &[u8]) -> bool {
    let record: serde_json::Value = serde_json::from_slice(line).unwrap_or_default();
    record["message"]["parts"].is_array() || record["systemPayload"].is_object()
}
