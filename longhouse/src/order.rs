//! Operations that only a session's own machine can carry out, as a host sends them to it.
//!
//! This is part of version 1 of the link's protocol, so names in JSON never change. A machine ignores a field that it
//! does not know: an option that must not be dropped needs a new kind of order.

use std::time::Duration;

use camino::Utf8PathBuf;
use longhouse_agent::service::Reply;
use longhouse_control::Until;
use longhouse_core::control::Command;
use longhouse_core::{ProviderId, RequestId, SessionId};
use serde::{Deserialize, Serialize};

/// One operation for a linked machine. Its answer is that operation's response, as JSON.
///
/// Whatever must not be done twice has a request id, so an order can be handed over again.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "each is the operation of the same name, with the session's whole id")]
pub enum Order {
    Act {
        session: SessionId,
        command: Command,
        request: RequestId,
    },
    Answer {
        session: SessionId,
        reply: Reply,
        wait: Option<String>,
        #[serde(default)]
        by: Option<String>,
        request: RequestId,
    },
    Enqueue {
        session: SessionId,
        text: String,
        request: RequestId,
    },
    CancelQueued {
        session: SessionId,
        request: Option<RequestId>,
    },
    WaitForTurn {
        session: SessionId,
        request: RequestId,
        timeout: Duration,
    },
    Inject {
        session: SessionId,
        text: String,
    },
    Wait {
        session: SessionId,
        until: Vec<Until>,
        #[serde(rename = "patience")]
        timeout: Duration,
    },
    Screen {
        session: SessionId,
    },
    #[serde(rename = "prepare_resume")]
    CheckResume {
        session: SessionId,
    },
    Resume {
        session: SessionId,
    },
    ResumeWithOptions {
        session: SessionId,
        folder: Option<Utf8PathBuf>,
        args: Vec<String>,
        accept_messages: bool,
    },
    /// Resumes another machine's session on this one, which fetches it from the host.
    ResumeFromElsewhere {
        session: SessionId,
        folder: Utf8PathBuf,
        args: Vec<String>,
        accept_messages: bool,
    },
    LaunchChoices,
    ResumeAs {
        session: SessionId,
        provider: ProviderId,
        folder: Option<Utf8PathBuf>,
        budget: Option<usize>,
        args: Vec<String>,
        accept_messages: bool,
        request: RequestId,
    },
    Launch {
        provider: ProviderId,
        folder: Utf8PathBuf,
        args: Vec<String>,
        request: RequestId,
        /// A machine that ignores it holds messages back, which is the safe side.
        #[serde(default)]
        accept_messages: bool,
    },
    Turn(TurnOrder),
}

/// A Console turn, with the fields of [`RunTurn`](crate::RunTurn) checked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TurnOrder {
    pub(crate) thread: Thread,
    pub(crate) prompt: String,
    pub(crate) context: Vec<String>,
    pub(crate) args: Vec<String>,
    pub(crate) agent: Option<String>,
    pub(crate) model: Option<String>,
    pub(crate) request: RequestId,
    /// Whether the answer is the turn's report, and not its session.
    pub(crate) to_the_end: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Thread {
    New {
        provider: ProviderId,
        folder: Utf8PathBuf,
    },
    Continued(SessionId),
    Forked(SessionId),
    /// Goes on with a session, or a copy of it, in another folder.
    Moved {
        session: SessionId,
        folder: Utf8PathBuf,
        fork: bool,
    },
}

impl Order {
    /// The machine's own session that it is about, unless it starts one.
    pub fn session(&self) -> Option<&SessionId> {
        match self {
            Self::Act { session, .. }
            | Self::Answer { session, .. }
            | Self::Enqueue { session, .. }
            | Self::CancelQueued { session, .. }
            | Self::WaitForTurn { session, .. }
            | Self::Inject { session, .. }
            | Self::Wait { session, .. }
            | Self::Screen { session }
            | Self::CheckResume { session }
            | Self::Resume { session }
            | Self::ResumeWithOptions { session, .. }
            | Self::ResumeAs { session, .. }
            | Self::Turn(TurnOrder {
                thread: Thread::Continued(session) | Thread::Forked(session) | Thread::Moved { session, .. },
                ..
            }) => Some(session),
            Self::ResumeFromElsewhere { .. } | Self::LaunchChoices | Self::Launch { .. } | Self::Turn(_) => None,
        }
    }

    /// The folder that it names for a provider to run in.
    pub fn folder(&self) -> Option<&Utf8PathBuf> {
        match self {
            Self::Launch { folder, .. }
            | Self::ResumeFromElsewhere { folder, .. }
            | Self::Turn(TurnOrder { thread: Thread::New { folder, .. } | Thread::Moved { folder, .. }, .. }) => {
                Some(folder)
            }
            Self::ResumeWithOptions { folder, .. } | Self::ResumeAs { folder, .. } => folder.as_ref(),
            _ => None,
        }
    }

    /// Whether it changes nothing, and shows no more than the machine ships anyway. A screen can show more.
    pub fn only_reads(&self) -> bool {
        matches!(self, Self::Wait { .. } | Self::WaitForTurn { .. } | Self::CheckResume { .. })
    }

    /// Whether it passes arguments to a provider's CLI, which can name any folder.
    pub fn has_provider_arguments(&self) -> bool {
        match self {
            Self::Launch { args, .. }
            | Self::ResumeFromElsewhere { args, .. }
            | Self::ResumeWithOptions { args, .. }
            | Self::ResumeAs { args, .. }
            | Self::Turn(TurnOrder { args, .. }) => !args.is_empty(),
            _ => false,
        }
    }
}
