//! Finds session files and offers them.
//!
//! ```text
//! projects/<project>/chats/<id>.jsonl                          a session
//! projects/<project>/chats/archive/<id>.jsonl                  one that was archived
//! projects/<project>/subagents/<id>/agent-<agent>.jsonl        a subagent, at any depth
//! projects/<project>/subagents/<id>/agent-<agent>.meta.json    its task's name, and the subagent that started it
//! ```

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{ArchiveSource, Checkpoint, Discovery, NativeId, Part, RecordSink, SourceError};
use memchr::memmem;

use super::tokens::Telemetry;
use super::wire::Line;
use crate::common::files;
use crate::common::wire::try_parse;

const PROJECTS: &str = "projects";
const TRANSCRIPT: &str = "transcript";
const MAX_FIRST_LINE_BYTES: u64 = 16 << 20;

/// One of the CLI's folders.
#[derive(Clone)]
pub(super) struct Store {
    pub(super) root: Utf8PathBuf,
}

pub(super) fn agent_id(session: &str, agent: &str) -> NativeId {
    NativeId::new(format!("{session}/agent-{agent}"))
}

/// The top session of a subagent.
pub(super) fn top_session(session: &NativeId) -> Option<&str> {
    session.as_str().split_once('/').map(|(top, _)| top)
}

impl Store {
    pub(super) fn at(root: &Utf8Path) -> Self {
        Self { root: root.to_owned() }
    }

    fn part_at(&self, path: &Utf8Path) -> Option<Part> {
        let relative = path.strip_prefix(&self.root).ok()?;
        let part = match relative.iter().collect::<Vec<_>>()[..] {
            [PROJECTS, _, "chats", name] | [PROJECTS, _, "chats", "archive", name] => {
                // Other files of a session have a further suffix, as in `<id>.ledger.jsonl`.
                let id = name.strip_suffix(".jsonl").filter(|id| !id.is_empty() && !id.contains('.'))?;
                Part::transcript(NativeId::new(id), TRANSCRIPT)
            }
            [PROJECTS, _, "subagents", session, name] => match name.strip_prefix("agent-")?.split_once('.')? {
                (agent, "jsonl") => Part::transcript(agent_id(session, agent), TRANSCRIPT),
                (agent, "meta.json") => Part::sidecar(agent_id(session, agent), "meta"),
                _ => return None,
            },
            _ => return None,
        };
        Some(part.at(relative))
    }

    /// A subagent's own records name no model, so its requests are taken from the top session's telemetry.
    fn offer_agents_requests(&self, top: &Part, sink: &mut dyn RecordSink) -> Result<(), SourceError> {
        let project: Utf8PathBuf = top.path.iter().take(2).collect();
        let folder = project.join("subagents").join(top.session.as_str());
        if top_session(&top.session).is_some() || !self.root.join(&folder).is_dir() {
            return Ok(());
        }
        let mut requests = BTreeMap::<String, Vec<u8>>::new();
        for line in files::lines(File::open(self.root.join(&top.path))?) {
            let line = line?;
            if let Some(agent) = requesting_agent(&line) {
                requests.entry(agent).or_default().extend(line.into_iter().chain(*b"\n"));
            }
        }
        for (agent, lines) in requests {
            let transcript = folder.join(format!("agent-{agent}.jsonl"));
            if !agent.contains(['/', '.']) && self.root.join(&transcript).is_file() {
                let part = Part::index(agent_id(top.session.as_str(), &agent), "requests");
                sink.file(&part.at(transcript.with_extension("requests.jsonl")), &mut lines.as_slice())?;
            }
        }
        Ok(())
    }
}

fn requesting_agent(line: &[u8]) -> Option<String> {
    memmem::find(line, b".api_response\"")?;
    let line: Line = serde_json::from_slice(line).ok()?;
    Telemetry::of(line.system_payload)?.agent().map(str::to_owned)
}

impl ArchiveSource for Store {
    fn discover(&self) -> Discovery {
        let mut found = Discovery::default();
        // Only two folders are walked, since a project's also holds memories and tool output.
        let projects = self.root.join(PROJECTS);
        files::walk(&projects, 1, &|_| false, &mut found);
        for project in projects.read_dir_utf8().into_iter().flatten().flatten() {
            found.folders.push(project.path().to_owned());
            for folder in ["chats", "subagents"].map(|name| project.path().join(name)) {
                files::walk(&folder, 2, &|relative| self.part_at(&folder.join(relative)).is_some(), &mut found);
            }
        }
        found
    }

    fn locations(&self) -> Option<Vec<Utf8PathBuf>> {
        Some(vec![self.root.clone()])
    }

    fn source_for(&self, changed: &Utf8Path) -> Option<Utf8PathBuf> {
        self.part_at(changed).map(|_| changed.to_owned())
    }

    fn read(
        &self,
        path: &Utf8Path,
        _from: Option<&Checkpoint>,
        sink: &mut dyn RecordSink,
    ) -> Result<Option<Checkpoint>, SourceError> {
        let part = self.part_at(path).ok_or_else(|| SourceError::Invalid("is not a session's file".into()))?;
        files::offer(path, &part, sink)?;
        self.offer_agents_requests(&part, sink).map(|()| None)
    }

    fn read_loose(&self, path: &Utf8Path, sink: &mut dyn RecordSink) -> Result<bool, SourceError> {
        let first = files::lines(File::open(path)?.take(MAX_FIRST_LINE_BYTES)).next().transpose()?;
        let Some(session) = first.as_deref().and_then(session_of) else { return Ok(false) };
        let part = Part::transcript(session, TRANSCRIPT).at(path.file_name().unwrap_or_default());
        files::offer(path, &part, sink).map(|()| true)
    }
}

/// Claude Code's records have the same envelope, but neither parts nor a `systemPayload`.
fn session_of(line: &[u8]) -> Option<NativeId> {
    let line: Line = serde_json::from_slice(line).ok()?;
    line.uuid.and(line.message.and_then(|message| message.parts).or(line.system_payload))?;
    let session = try_parse::<String>(line.session_id).filter(|id| !id.is_empty())?;
    Some(
        try_parse::<String>(line.agent_id).map_or_else(|| NativeId::new(&*session), |agent| agent_id(&session, &agent)),
    )
}
