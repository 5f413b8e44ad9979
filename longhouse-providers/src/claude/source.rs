//! Finds Claude Code's files and offers each as a part.

use std::cell::RefCell;
use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{
    ArchiveSource, Checkpoint, Discovery, Environment, NativeId, Part, Problem, RecordSink, SourceError,
};

use super::layout::{self, DEPTH, File, HISTORY, Member, PROJECTS, SPILLS};
use super::roots::Roots;
use super::wire::{Class, Head};
use crate::common::{files, shared_log};

/// A file with this many lines of no known type before its first message is not a transcript.
const MAX_FOREIGN_LINES: usize = 16;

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
        let stranger = || SourceError::Invalid("is not one of Claude Code's session files".into());
        let relative = self.in_projects(path).ok_or_else(stranger)?;
        let part = match File::at(relative).ok_or_else(stranger)? {
            File::Transcript(name) => name.part(NativeId::new(name.id)),
            File::InFolder { session, member } => member.part(session),
            File::FlatAgent(name) => name.part(match Author::of(path)? {
                Some(author) => layout::agent_id(&author.session, name.id),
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
            let (projects, problems) = (root.join(PROJECTS), RefCell::new(Vec::new()));
            let is_read = |path: &Utf8Path| {
                let is_known = File::at(path).is_some();
                if !is_known && layout::resembles_transcript(path) {
                    problems.borrow_mut().push(Problem::new(projects.join(path), NOT_UNDERSTOOD));
                }
                is_known
            };
            files::walk(&projects, DEPTH, &is_read, &mut found);
            found.problems.extend(problems.into_inner());
            files::single(root.join(HISTORY), &mut found);
        }
        found
    }

    fn source_for(&self, changed: &Utf8Path) -> Option<Utf8PathBuf> {
        let is_read = |path: &Utf8Path| path.components().count() <= DEPTH && File::at(path).is_some();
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
        // The ledger of compaction requests looks like a subagent's transcript.
        let Some(author) = Author::of(path)?.filter(|author| author.agent.as_deref() != Some("model-calls")) else {
            return Ok(false);
        };
        let id = author.id();
        files::offer(path, &layout::transcript(id.clone()), sink)?;

        let folders = path.ancestors().skip(1).map(Utf8PathBuf::from).chain([path.with_extension("")]);
        for folder in folders.filter(|folder| folder.file_name() == Some(&author.session)) {
            offer_sidecars(&folder, &author.session, &id, sink)?;
        }
        Ok(true)
    }
}

/// Offers what completes the transcript of `reader`, from the folder of its root session.
fn offer_sidecars(
    folder: &Utf8Path,
    root: &str,
    reader: &NativeId,
    sink: &mut dyn RecordSink,
) -> Result<(), SourceError> {
    let mut found = Discovery::default();
    files::walk(folder, DEPTH - 2, &|_| true, &mut found);
    for source in found.sources {
        let member = source.path.strip_prefix(folder).ok().and_then(|path| Member::at(path.as_str()));
        if let Some(member @ (Member::Sidecar(_) | Member::AgentMeta(_))) = member
            && let part = member.part(root)
            && (part.session == *reader || part.name.starts_with(SPILLS))
        {
            files::offer(&source.path, &part, sink)?;
        }
    }
    Ok(())
}

/// Whose transcript a file is, going by its first message.
struct Author {
    session: String,
    agent: Option<String>,
}

impl Author {
    fn of(path: &Utf8Path) -> Result<Option<Self>, SourceError> {
        let mut foreign = 0;
        for line in files::lines(fs::File::open(path)?) {
            let line = line?;
            let head: Head = serde_json::from_slice(&line).unwrap_or_default();
            match (Class::of(head.kind.text().unwrap_or_default()), head.session_id.text(), head.uuid.text()) {
                (Class::Chain, Some(session), Some(_)) => {
                    let agent = head.agent_id.text().filter(|_| head.is_sidechain.is_set());
                    return Ok(Some(Self { session: session.into(), agent: agent.map(str::to_owned) }));
                }
                (Class::Progress | Class::Queue | Class::Title | Class::Bookkeeping, ..) => {}
                _ if foreign == MAX_FOREIGN_LINES => break,
                _ => foreign += 1,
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
