//! A Console turn, as an order.

use std::time::Duration;

use camino::Utf8PathBuf;
use longhouse_agent::Service;
use longhouse_control::Error::TimedOut;
use longhouse_control::console::TurnRequest;
use longhouse_core::{ProviderId, RequestId, SessionId};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::order::value;
use crate::http::Result;

/// A client that has gone is not noticed until the wait is over.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Turn {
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
    New { provider: ProviderId, folder: Utf8PathBuf },
    Continued(SessionId),
    Forked(SessionId),
}

impl Turn {
    pub(super) async fn carry_out(self, service: &Service) -> Result<Value> {
        let mut request = match self.thread {
            Thread::New { provider, folder } => {
                service.first_turn(provider, crate::routes::folder(folder.as_str())?, &self.prompt)
            }
            Thread::Continued(id) => service.next_turn(id.as_str(), &self.prompt).await?,
            Thread::Forked(id) => service.forked_turn(id.as_str(), &self.prompt).await?,
        };
        request = self.context.iter().fold(request.args(self.args), |request, text| request.context(text));
        request = self.agent.into_iter().fold(request, TurnRequest::agent);
        request = self.model.into_iter().fold(request, TurnRequest::model);
        let mut turn = service.turn(request.request_id(self.request.clone())).await?;
        let answer = async {
            if self.to_the_end {
                value(service.report(&mut turn).await?)
            } else {
                value(service.session_of_turn(&mut turn).await?)
            }
        };
        let late = |_| TimedOut(format!("the turn goes on; ask again with the `request_id` {}", self.request));
        tokio::time::timeout(PATIENCE, answer).await.map_err(late).map_err(longhouse_agent::service::Error::from)?
    }
}
