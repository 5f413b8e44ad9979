//! Console turns on the host's machine.

use std::time::Duration;

use longhouse_control::Error::TimedOut;
use longhouse_control::console::{Turn, TurnRequest};
use longhouse_core::RequestId;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{filters, machine};
use crate::http::{Access, ApiError, Call, Result, Route, json};

/// A client that has gone is not noticed until the wait is over.
const PATIENCE: Duration = Duration::from_secs(30);

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::post("/api/run", Access::LOCAL_OWNER, run)
            .about("Start a Console turn, and answer once it has a session", "Session"),
        Route::post("/api/run/report", Access::LOCAL_OWNER, report)
            .about("Start or join a turn, and answer at its end, or after 30 s with 504 `timed_out`", "TurnReport"),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Order {
    /// What the provider is to do.
    prompt: String,
    /// Starts a session of this provider, in `folder`.
    provider: Option<String>,
    /// An absolute path.
    folder: Option<String>,
    /// Goes on with this session, in its own folder.
    session: Option<String>,
    /// Goes on in a copy of that session.
    #[serde(default)]
    fork: bool,
    /// The agent to run as, from this turn on.
    agent: Option<String>,
    /// The model, from this turn on.
    model: Option<String>,
    /// Texts to give the model after the prompt.
    #[serde(default)]
    context: Vec<String>,
    /// Arguments for the provider's CLI, on this turn alone.
    #[serde(default)]
    args: Vec<String>,
    /// A name for this turn. A repeat under it joins the first, and starts nothing.
    request_id: Option<String>,
}

impl Order {
    fn start(self, call: &Call) -> Result<Turn> {
        let prompt = &self.prompt;
        let mut request = match (&self.provider, &self.folder, &self.session, self.fork) {
            (Some(provider), Some(folder), None, false) => {
                let (provider, folder) = (filters::provider(call, provider)?, machine::folder(folder)?);
                call.service(async |service| Ok(service.first_turn(provider, folder, prompt)))?
            }
            (None, None, Some(id), false) => call.service(async |service| service.next_turn(id, prompt).await)?,
            (None, None, Some(id), true) => call.service(async |service| service.forked_turn(id, prompt).await)?,
            _ => return Err(ApiError::invalid("give either `provider` and `folder`, or `session`, which `fork` needs")),
        };
        request = self.context.iter().fold(request.args(self.args), |request, text| request.context(text));
        request = self.agent.into_iter().fold(request, TurnRequest::agent);
        request = self.model.into_iter().fold(request, TurnRequest::model);
        request = self.request_id.into_iter().map(RequestId::new).fold(request, TurnRequest::request_id);
        call.service(async |service| service.turn(request).await)
    }
}

fn run(call: &Call, order: Order) -> Result {
    let mut turn = order.start(call)?;
    let request = turn.request_id().clone();
    json(&call.service(async |service| patiently(&request, service.session_of_turn(&mut turn)).await)?)
}

fn report(call: &Call, order: Order) -> Result {
    let mut turn = order.start(call)?;
    let request = turn.request_id().clone();
    json(&call.service(async |service| patiently(&request, service.report(&mut turn)).await)?)
}

async fn patiently<T, E: From<longhouse_control::Error>>(
    request: &RequestId,
    awaited: impl Future<Output = std::result::Result<T, E>>,
) -> std::result::Result<T, E> {
    let late = |_| TimedOut(format!("the turn goes on; ask again with the `request_id` {request}"));
    tokio::time::timeout(PATIENCE, awaited).await.map_err(late)?
}
