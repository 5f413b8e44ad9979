//! Starting and continuing sessions on any of the caller's machines.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{dispatch, filters};
use crate::http::{Access, Call, Nothing, Result, Route};
use crate::link::Order;

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::post("/api/launch", Access::OWNER, launch)
            .about("Start a detached Helm session, and answer once it can take input", "Session"),
        Route::get("/api/sessions/{id}/resume", Access::READERS, prepare)
            .about("Whether it can be continued, and the command that does it", "Preparation"),
        Route::post("/api/sessions/{id}/resume", Access::OWNER, resume)
            .about("Continue it as a detached Helm session", "Session"),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Launch {
    /// The provider's name.
    provider: String,
    /// The absolute path of the folder to start in.
    folder: String,
    /// The id or the name of the machine; by default, the host's own.
    machine: Option<String>,
    /// Arguments for the provider's CLI.
    #[serde(default)]
    args: Vec<String>,
    /// A name for this launch. A repeat under it gets the same session.
    request_id: Option<String>,
}

fn launch(call: &Call, input: Launch) -> Result {
    let (provider, request) = (filters::provider(call, &input.provider)?, dispatch::request_id(input.request_id)?);
    let order = Order::Launch { provider, folder: input.folder.into(), args: input.args, request };
    dispatch::to_machine(call, input.machine.as_deref(), order)
}

fn prepare(call: &Call, _: Nothing) -> Result {
    dispatch::to_session_if_online(call, |session| Order::PrepareResume { session })
}

fn resume(call: &Call, _: Nothing) -> Result {
    dispatch::to_session(call, call.id(), |session| Order::Resume { session })
}
