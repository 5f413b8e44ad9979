//! Which files under the root are read, and what each is to its session.

use camino::Utf8Path;
use longhouse_core::{Framing, NativeId, Part};

pub(super) const PROJECTS: &str = "projects";
pub(super) const HISTORY: &str = "history.jsonl";
pub(super) const SPILLS: &str = "tool-results";
const TRANSCRIPT: &str = "transcript.jsonl";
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
    Spill,
    /// Kept, but no part of the conversation: ledgers, workflow files and binary tool output.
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
            name if name.starts_with(SPILLS) && is_text(name) => Self::Spill,
            _ => Self::Unshown,
        }
    }
}

/// A file under `projects/` that is read.
pub(super) enum File<'a> {
    Transcript {
        session: &'a str,
    },
    /// A subagent's transcript from before sessions had folders. Only its records name the session.
    FlatAgent {
        agent: &'a str,
    },
    InFolder {
        session: &'a str,
        member: Member<'a>,
    },
}

impl<'a> File<'a> {
    /// What lies at this path from `projects/`.
    pub(super) fn at(path: &'a Utf8Path) -> Option<Self> {
        let (_project, rest) = path.as_str().split_once('/')?;
        if let Some((session, inside)) = rest.split_once('/') {
            return Some(Self::InFolder { session, member: Member::at(inside)? });
        }
        let stem = rest.strip_suffix(".jsonl").filter(|stem| !stem.is_empty() && !stem.starts_with('.'))?;
        Some(stem.strip_prefix("agent-").map_or(Self::Transcript { session: stem }, |agent| Self::FlatAgent { agent }))
    }
}

/// A file in a session's own folder.
pub(super) enum Member<'a> {
    Agent(&'a str),
    AgentMeta(&'a str),
    Ledger(&'a str),
    Sidecar(&'a str),
}

impl<'a> Member<'a> {
    /// What lies at this path from the session's folder.
    pub(super) fn at(path: &'a str) -> Option<Self> {
        let Some((folder, _)) = path.split_once('/') else {
            return (path == TITLE).then_some(Self::Sidecar(path));
        };
        match (folder, path.rsplit('/').next()?) {
            (SPILLS | "workflows", _) => Some(Self::Sidecar(path)),
            ("subagents", "journal.jsonl" | "calls.jsonl.record") => Some(Self::Ledger(path)),
            ("subagents", name) => {
                let name = name.strip_prefix("agent-")?;
                let meta = || name.strip_suffix(".meta.json").map(Self::AgentMeta);
                name.strip_suffix(".jsonl").map(Self::Agent).or_else(meta)
            }
            _ => None,
        }
    }

    pub(super) fn part(&self, session: &str) -> Part {
        match *self {
            Self::Agent(agent) => transcript(agent_id(session, agent)),
            Self::AgentMeta(agent) => Part::sidecar(agent_id(session, agent), AGENT_META),
            Self::Ledger(name) => Part::sidecar(NativeId::new(session), name).framed(Framing::Lines),
            Self::Sidecar(name) => Part::sidecar(NativeId::new(session), name),
        }
    }
}

pub(super) fn transcript(session: NativeId) -> Part {
    Part::transcript(session, TRANSCRIPT)
}

/// A subagent's id. At any depth of nesting, it begins with the id of the root session.
pub(super) fn agent_id(root: &str, agent: &str) -> NativeId {
    NativeId::new(format!("{root}/agent-{agent}"))
}

/// The root session of a subagent. `None` for any other session.
pub(super) fn root_of(session: &NativeId) -> Option<&str> {
    session.as_str().split_once("/agent-").map(|(root, _)| root)
}
