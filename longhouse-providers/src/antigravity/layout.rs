//! The files that are read. `~/.gemini` also holds sign-in tokens, so nothing else is.

use camino::Utf8Path;
use longhouse_core::{Framing, NativeId, Part};

/// The folders of the CLI, the desktop app and the IDE.
pub(super) const APPS: [&str; 3] = ["antigravity-cli", "antigravity", "antigravity-ide"];
pub(super) const GENERATED: &str = ".system_generated";
pub(super) const SUMMARIES: &str = "conversation_summaries.db";
pub(super) const HISTORY: &str = "history.jsonl";
/// The extension of the part that holds a conversation database's tables other than its steps.
pub(super) const METADATA: &str = "db.metadata";

/// What a file holds. Of the sources of steps, the most faithful comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    FullLog,
    /// The same steps, with long text cut.
    ShortLog,
    /// The state that a conversation is resumed from.
    Database,
    Metadata,
    /// The database's forerunner.
    Encrypted,
    /// A background task's output, or a large result, of the step with this number.
    Output(u64),
    /// A plan or report that the model wrote.
    Document,
    /// A parent's note of a subagent.
    SubagentNote,
    /// A message between agents.
    Message,
    Summaries,
    History,
}

/// What a path under `~/.gemini` says about a file. That path is also the name of its part.
pub(super) struct KnownFile<'a> {
    pub(super) kind: Kind,
    /// It is empty for the files that all conversations share.
    conversation: &'a str,
    path: &'a Utf8Path,
}

impl<'a> KnownFile<'a> {
    pub(super) fn of(path: &'a Utf8Path) -> Option<Self> {
        let names: Vec<&str> = path.iter().collect();
        let (kind, conversation) = match *names.split_first().filter(|(app, _)| APPS.contains(app))?.1 {
            [SUMMARIES] => (Kind::Summaries, ""),
            [HISTORY] => (Kind::History, ""),
            [folder, file] => match (folder, file.split_once('.')?) {
                ("conversations", (id, "db")) => (Kind::Database, id),
                ("conversations", (id, METADATA)) => (Kind::Metadata, id),
                ("conversations" | "implicit", (id, "pb")) => (Kind::Encrypted, id),
                _ => return None,
            },
            ["brain", id, file] if file.ends_with(".md") => (Kind::Document, id),
            ["brain", id, GENERATED, ref rest @ ..] => (generated(rest)?, id),
            _ => return None,
        };
        Some(Self { kind, conversation, path })
    }

    pub(super) fn part(&self) -> Part {
        self.part_for(self.conversation)
    }

    /// The roles rank the sources of a working folder: the summary, then the history and the database.
    pub(super) fn part_for(&self, conversation: &str) -> Part {
        let session = NativeId::new(conversation);
        let name = self.path.as_str();
        match self.kind {
            Kind::FullLog | Kind::ShortLog => Part::transcript(session, name),
            Kind::Database => Part::transcript(session, name).framed(Framing::Rows),
            Kind::Summaries => Part::sidecar(session, name).framed(Framing::Rows),
            Kind::History => Part::index(session, name),
            Kind::Metadata => Part::index(session, name).framed(Framing::Rows),
            Kind::Encrypted | Kind::Output(_) | Kind::Document | Kind::SubagentNote | Kind::Message => {
                Part::sidecar(session, name)
            }
        }
    }
}

impl Kind {
    pub(super) fn of(part: &Part) -> Option<Self> {
        KnownFile::of(part.name.as_ref()).map(|place| place.kind)
    }
}

/// `logs/chunks` is left out: it holds the bytes of the logs again.
fn generated(names: &[&str]) -> Option<Kind> {
    match names {
        ["logs", "transcript_full.jsonl"] => Some(Kind::FullLog),
        ["logs", "transcript.jsonl"] => Some(Kind::ShortLog),
        ["subagents", file] if file.ends_with(".json") => Some(Kind::SubagentNote),
        ["tasks", file] => file.strip_prefix("task-")?.strip_suffix(".log")?.parse().ok().map(Kind::Output),
        ["steps", step, _] => step.parse().ok().map(Kind::Output),
        ["messages", _] => Some(Kind::Message),
        _ => None,
    }
}
