//! Where a chat's files lie under a root, and which part of the session each one is.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{Environment, Framing, NativeId, Part};

pub(super) const CHATS: &str = "chats";
pub(super) const ACP_SESSIONS: &str = "acp-sessions";
pub(super) const PROJECTS: &str = "projects";
pub(super) const TRANSCRIPTS: &str = "agent-transcripts";
const SUBAGENTS: &str = "subagents";

/// Where a CLI that is started with these variables keeps its chats.
pub(super) fn config_root(environment: &Environment) -> Utf8PathBuf {
    if let Some(folder) = environment.variable("CURSOR_CONFIG_DIR") {
        folder.into()
    } else if let Some(config) = environment.variable("XDG_CONFIG_HOME") {
        Utf8Path::new(config).join("cursor")
    } else {
        environment.home().join(".cursor")
    }
}

/// The files that are read. Account data lies beside them, so nothing else is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Store,
    Metadata,
    PromptHistory,
    Transcript,
    PlainText,
}

impl Kind {
    const IN_CHAT_FOLDER: [Self; 3] = [Self::Store, Self::Metadata, Self::PromptHistory];

    /// The name of its part. In a chat's folder, that is also the file's name.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Store => "store.db",
            Self::Metadata => "meta.json",
            Self::PromptHistory => "prompt_history.json",
            Self::Transcript => "transcript.jsonl",
            Self::PlainText => "transcript.txt",
        }
    }

    pub(super) fn of_part(part: &Part) -> Option<Self> {
        Self::IN_CHAT_FOLDER
            .into_iter()
            .chain([Self::Transcript, Self::PlainText])
            .find(|kind| kind.name() == part.name)
    }

    pub(super) fn in_chat_folder(file_name: &str) -> Option<Self> {
        Self::IN_CHAT_FOLDER.into_iter().find(|kind| kind.name() == file_name)
    }

    pub(super) fn part(self, chat: &str) -> Part {
        let chat = NativeId::new(chat);
        match self {
            Self::Store => Part::transcript(chat, self.name()).framed(Framing::Rows),
            Self::Metadata | Self::PromptHistory => Part::sidecar(chat, self.name()),
            Self::Transcript => Part::transcript(chat, self.name()),
            Self::PlainText => Part::transcript(chat, self.name()).framed(Framing::Whole),
        }
    }
}

/// What the end of a path says about a file.
#[derive(Debug)]
pub(super) struct ChatFile<'a> {
    pub(super) kind: Kind,
    pub(super) chat: &'a str,
    /// The slug of a transcript's project. The folder cannot be worked out from it.
    pub(super) project: Option<&'a str>,
    /// The chat in whose `subagents` folder a transcript lies.
    pub(super) parent: Option<&'a str>,
    pub(super) root: &'a Utf8Path,
    path: &'a Utf8Path,
}

impl<'a> ChatFile<'a> {
    pub(super) fn of(path: &'a Utf8Path) -> Option<Self> {
        let folders: Vec<&str> = path.parent()?.iter().collect();
        let file = |kind, chat, project, parent, depth| {
            Some(Self { kind, chat, project, parent, root: path.ancestors().nth(depth)?, path })
        };
        if let Some(kind) = Kind::in_chat_folder(path.file_name()?) {
            return match folders[..] {
                [.., ACP_SESSIONS, chat] => file(kind, chat, None, None, 3),
                [.., CHATS, _, chat] => file(kind, chat, None, None, 4),
                _ => None,
            };
        }
        let kind = match path.extension()? {
            "jsonl" => Kind::Transcript,
            "txt" => Kind::PlainText,
            _ => return None,
        };
        let chat = path.file_stem()?;
        match folders[..] {
            [.., PROJECTS, project, TRANSCRIPTS] => file(kind, chat, Some(project), None, 4),
            [.., PROJECTS, project, TRANSCRIPTS, own] if own == chat => file(kind, chat, Some(project), None, 5),
            [.., PROJECTS, project, TRANSCRIPTS, parent, SUBAGENTS] => file(kind, chat, Some(project), Some(parent), 6),
            _ => None,
        }
    }

    pub(super) fn part(&self) -> Part {
        self.kind.part(self.chat).at(self.path.strip_prefix(self.root).unwrap_or(self.path))
    }
}
