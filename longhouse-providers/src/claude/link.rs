//! What `decode` tells `arrange` about a record.

use std::hash::{DefaultHasher, Hash, Hasher};

use longhouse_core::Part;

use super::wire::Line;

pub(super) type Entry = longhouse_core::Entry<Link>;

pub(super) enum Link {
    Record(Node),
    /// A subagent's `.meta.json`: the call that started it, and the subagent that made that call.
    Origin {
        call: Option<String>,
        parent_agent: Option<String>,
    },
}

/// A record's place in the tree of a transcript.
pub(super) struct Node {
    /// `None` for a record outside the session's own tree: a queue operation, or an inline subagent's record.
    pub(super) uuid: Option<String>,
    pub(super) before: Predecessor,
    pub(super) author: Author,
    /// A digest of the path of the file that holds it. One session can have files in two projects.
    pub(super) file: u64,
    /// The subagent or workflow run that it reports on.
    pub(super) agent: Option<String>,
}

pub(super) enum Predecessor {
    Nothing,
    Record(String),
    /// A compaction that does not say what it follows.
    Unstated,
}

#[derive(PartialEq, Eq)]
pub(super) enum Author {
    /// A record in the user's role, or a built-in command.
    User,
    /// A line of the response with this id.
    Model(String),
    Harness,
}

impl Node {
    pub(super) fn of(line: &Line<'_>, part: &Part, is_inline_subagent: bool) -> Self {
        let before = match line.parent_uuid.text().or(line.logical_parent_uuid.text()) {
            Some(parent) => Predecessor::Record(parent.into()),
            None if line.subtype.text() == Some("compact_boundary") => Predecessor::Unstated,
            None => Predecessor::Nothing,
        };
        let author = match (line.kind.text(), &line.message.value) {
            (Some("user"), _) => Author::User,
            (Some("system"), _) if line.subtype.text() == Some("local_command") => Author::User,
            (Some("assistant"), Some(message)) if !message.is_synthetic() => {
                Author::Model(message.id.text().unwrap_or_default().into())
            }
            _ => Author::Harness,
        };
        let started = line.tool_use_result.value.as_ref().and_then(|done| done.agent_id.text().or(done.run_id.text()));
        let agent = started.or_else(|| line.data.value.as_ref()?.agent_id.text());
        let mut file = DefaultHasher::new();
        part.path.as_str().hash(&mut file);
        Self {
            uuid: line.uuid.text().filter(|_| !is_inline_subagent).map(str::to_owned),
            before,
            author,
            file: file.finish(),
            agent: agent.map(str::to_owned),
        }
    }
}

pub(super) fn node(entry: &Entry) -> Option<&Node> {
    match &entry.link {
        Some(Link::Record(node)) => Some(node),
        _ => None,
    }
}

/// The uuid of a record in the session's own tree.
pub(super) fn uuid(entry: &Entry) -> Option<&str> {
    node(entry)?.uuid.as_deref()
}
