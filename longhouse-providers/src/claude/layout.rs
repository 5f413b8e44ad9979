//! Which files under the root are read, and what each is to its session.

use camino::Utf8Path;
use longhouse_core::{Framing, NativeId, Part};

pub(super) const PROJECTS: &str = "projects";
pub(super) const HISTORY: &str = "history.jsonl";
pub(super) const TOOL_RESULTS: &str = "tool-results";
const TRANSCRIPT: &str = "transcript.jsonl";
/// How the part of a transcript that was set aside is named. It sorts before the main one.
const SET_ASIDE: &str = "set-aside/";
const AGENT_META: &str = "meta.json";
const TITLE: &str = "custom-title.json";

/// The deepest file is `<project>/<session>/subagents/workflows/<run>/agent-<id>.jsonl`.
pub(super) const DEPTH: usize = 6;

/// How a part is decoded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Transcript,
    History,
    AgentMeta,
    Title,
    /// A tool's output that was too large for the transcript.
    PersistedOutput,
    /// Kept, but no part of the conversation: journals, workflow files and binary tool output.
    Unshown,
}

impl Kind {
    pub(super) fn of(part: &Part) -> Self {
        let is_text = |name| matches!(Utf8Path::new(name).extension(), Some("txt" | "json" | "md"));
        match part.name.as_str() {
            TRANSCRIPT => Self::Transcript,
            HISTORY => Self::History,
            AGENT_META => Self::AgentMeta,
            TITLE => Self::Title,
            name if name.starts_with(SET_ASIDE) => Self::Transcript,
            name if name.starts_with(TOOL_RESULTS) && is_text(name) => Self::PersistedOutput,
            _ => Self::Unshown,
        }
    }
}

/// The name of a transcript's file: `ID.jsonl` or, once Claude Code has set it aside,
/// `ID.orphaned-TIME-SUFFIX.jsonl` or `ID.jsonl.superseded-TIME`.
#[derive(Clone, Copy)]
pub(super) struct TranscriptName<'a> {
    pub(super) id: &'a str,
    /// All that follows the id, if the file was set aside.
    set_aside: Option<&'a str>,
}

impl<'a> TranscriptName<'a> {
    fn parse(name: &'a str) -> Option<Self> {
        let marks = [".jsonl.superseded-", ".jsonl.orphaned-", ".orphaned-"];
        let name = match marks.iter().filter_map(|mark| name.find(mark)).min() {
            Some(end) if name[end..].contains(".jsonl") => Self { id: &name[..end], set_aside: Some(&name[end + 1..]) },
            _ => Self { id: name.strip_suffix(".jsonl")?, set_aside: None },
        };
        (!name.id.is_empty() && !name.id.starts_with('.')).then_some(name)
    }

    /// The same name without `agent-`, if it is a subagent's.
    fn of_agent(self) -> Option<Self> {
        Some(Self { id: self.id.strip_prefix("agent-")?, ..self })
    }

    pub(super) fn part(self, session: NativeId) -> Part {
        match self.set_aside {
            Some(suffix) => Part::transcript(session, format!("{SET_ASIDE}{suffix}")),
            None => transcript(session),
        }
    }
}

/// A file under `projects/` that is read.
pub(super) enum ProjectFile<'a> {
    Transcript(TranscriptName<'a>),
    /// A subagent's transcript from before sessions had folders. Only its records name the session.
    FlatAgent(TranscriptName<'a>),
    InFolder {
        session: &'a str,
        file: FolderFile<'a>,
    },
}

impl<'a> ProjectFile<'a> {
    /// What lies at this path from `projects/`.
    pub(super) fn at(path: &'a Utf8Path) -> Option<Self> {
        let (_project, rest) = path.as_str().split_once('/')?;
        if let Some((session, inside)) = rest.split_once('/') {
            return Some(Self::InFolder { session, file: FolderFile::at(inside)? });
        }
        let name = TranscriptName::parse(rest)?;
        Some(name.of_agent().map_or(Self::Transcript(name), Self::FlatAgent))
    }
}

/// Whether a path from `projects/` has a name that a transcript might have. Claude Code's own
/// temporary files and the notes in a project's `memory` do not count.
pub(super) fn resembles_transcript(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let Some((_, suffix)) = name.split_once(".jsonl") else { return false };
    let is_temporary = name.starts_with('.') || suffix.contains(".tmp") || suffix.ends_with(".lock");
    !is_temporary && path.iter().nth(1) != Some("memory")
}

/// A file in a session's own folder.
pub(super) enum FolderFile<'a> {
    Agent(TranscriptName<'a>),
    AgentMeta(&'a str),
    /// A log that is kept and not shown: a workflow's journal, or a record of model calls.
    Journal(&'a str),
    Sidecar(&'a str),
}

impl<'a> FolderFile<'a> {
    /// What lies at this path from the session's folder.
    pub(super) fn at(path: &'a str) -> Option<Self> {
        let Some((folder, _)) = path.split_once('/') else {
            return (path == TITLE).then_some(Self::Sidecar(path));
        };
        match (folder, path.rsplit('/').next()?) {
            (TOOL_RESULTS | "workflows", _) => Some(Self::Sidecar(path)),
            ("subagents", "journal.jsonl" | "calls.jsonl.record") => Some(Self::Journal(path)),
            ("subagents", name) => match name.strip_suffix(".meta.json") {
                Some(stem) => stem.strip_prefix("agent-").map(Self::AgentMeta),
                None => TranscriptName::parse(name)?.of_agent().map(Self::Agent),
            },
            _ => None,
        }
    }

    pub(super) fn part(&self, session: &str) -> Part {
        match *self {
            Self::Agent(name) => name.part(agent_id(session, name.id)),
            Self::AgentMeta(agent) => Part::sidecar(agent_id(session, agent), AGENT_META),
            Self::Journal(name) => Part::sidecar(NativeId::new(session), name).framed(Framing::Lines),
            Self::Sidecar(name) => Part::sidecar(NativeId::new(session), name),
        }
    }
}

pub(super) fn transcript(session: NativeId) -> Part {
    Part::transcript(session, TRANSCRIPT)
}

/// The workflow run that a subagent's file belongs to.
pub(super) fn workflow_run(part: &Part) -> Option<&str> {
    let (_, below) = part.path.as_str().split_once("/subagents/workflows/")?;
    below.split_once('/').map(|(run, _)| run)
}

/// A subagent's id. At any depth of nesting, it begins with the id of the root session.
pub(super) fn agent_id(root: &str, agent: &str) -> NativeId {
    NativeId::new(format!("{root}/agent-{agent}"))
}

/// The root session of a subagent. `None` for any other session.
pub(super) fn root_of(session: &NativeId) -> Option<&str> {
    split_agent_id(session).map(|(root, _)| root)
}

/// A subagent's root session and Claude Code's own id for it.
pub(super) fn split_agent_id(session: &NativeId) -> Option<(&str, &str)> {
    session.as_str().split_once("/agent-")
}
