//! What is done on a session's own machine, be that the host's or one at the end of a link.

use std::time::Duration;

use camino::Utf8PathBuf;
use longhouse_agent::Service;
use longhouse_agent::service::Reply;
use longhouse_control::Until;
use longhouse_core::control::Command;
use longhouse_core::{ProviderId, RequestId, SessionId};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Thread, Turn};
use crate::http::{ApiError, Result};

/// Whatever must not be done twice has a request id, so an order can be handed over again.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Order {
    Act { session: SessionId, command: Command, request: RequestId },
    Answer { session: SessionId, reply: Reply, wait: Option<String>, request: RequestId },
    Wait { session: SessionId, until: Vec<Until>, patience: Duration },
    PrepareResume { session: SessionId },
    Resume { session: SessionId },
    Launch { provider: ProviderId, folder: Utf8PathBuf, args: Vec<String>, request: RequestId },
    Turn(Turn),
}

impl Order {
    /// The session that it is about, unless it starts one.
    pub(crate) fn session(&self) -> Option<&SessionId> {
        match self {
            Self::Act { session, .. } | Self::Answer { session, .. } | Self::Wait { session, .. } => Some(session),
            Self::PrepareResume { session } | Self::Resume { session } => Some(session),
            Self::Turn(Turn { thread: Thread::Continued(session) | Thread::Forked(session), .. }) => Some(session),
            Self::Launch { .. } | Self::Turn(_) => None,
        }
    }

    /// The folder in which it starts a session.
    pub(super) fn folder(&self) -> Option<&Utf8PathBuf> {
        match self {
            Self::Launch { folder, .. } | Self::Turn(Turn { thread: Thread::New { folder, .. }, .. }) => Some(folder),
            _ => None,
        }
    }

    pub(super) fn only_reads(&self) -> bool {
        matches!(self, Self::Wait { .. } | Self::PrepareResume { .. })
    }

    pub(super) fn has_provider_arguments(&self) -> bool {
        matches!(self, Self::Launch { args, .. } | Self::Turn(Turn { args, .. }) if !args.is_empty())
    }

    /// The answer is the route's.
    pub(crate) async fn carry_out(self, service: &Service) -> Result<Value> {
        match self {
            Self::Act { session, command, request } => {
                value(service.act(session.as_str(), command, Some(request)).await?)
            }
            Self::Answer { session, reply, wait, request } => {
                value(service.answer(session.as_str(), reply, wait, Some(request)).await?)
            }
            Self::Wait { session, until, patience } => {
                value(service.wait(session.as_str(), &until, Some(patience)).await?)
            }
            Self::PrepareResume { session } => value(service.prepare_resume(session.as_str()).await?),
            Self::Resume { session } => value(service.resume(session.as_str()).await?.session),
            Self::Launch { provider, folder, args, request } => {
                let launch = service.new_launch(provider, crate::routes::folder(folder.as_str())?);
                value(service.start(launch.args(args).request_id(request)).await?.session)
            }
            Self::Turn(turn) => turn.carry_out(service).await,
        }
    }
}

pub(super) fn value(answer: impl Serialize) -> Result<Value> {
    serde_json::to_value(answer).map_err(ApiError::failed)
}
