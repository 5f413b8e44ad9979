//! Starting and continuing sessions on the host's machine.

use longhouse_core::RequestId;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{filters, machine};
use crate::http::{Access, Call, Nothing, Result, Route, json};

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::post("/api/launch", Access::LOCAL_OWNER, launch)
            .about("Start a detached Helm session, and answer once it can take input", "Session"),
        Route::get("/api/sessions/{id}/resume", Access::READERS, prepare)
            .about("Whether it can be continued, and the command that does it", "Preparation"),
        Route::post("/api/sessions/{id}/resume", Access::LOCAL_OWNER, resume)
            .about("Continue it as a detached Helm session", "Session"),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Launch {
    /// The provider's name.
    provider: String,
    /// The absolute path of the folder to start in.
    folder: String,
    /// Arguments for the provider's CLI.
    #[serde(default)]
    args: Vec<String>,
    /// A name for this launch. A repeat under it gets the same session.
    request_id: Option<String>,
}

fn launch(call: &Call, input: Launch) -> Result {
    let (provider, folder) = (filters::provider(call, &input.provider)?, machine::folder(&input.folder)?);
    let started = call.service(async |service| {
        let launch = service.new_launch(provider, folder).args(input.args);
        service
            .start(input.request_id.into_iter().fold(launch, |launch, id| launch.request_id(RequestId::new(id))))
            .await
    });
    json(&started?.session)
}

fn prepare(call: &Call, _: Nothing) -> Result {
    json(&call.service(async |service| service.prepare_resume(call.id()).await)?)
}

fn resume(call: &Call, _: Nothing) -> Result {
    json(&call.service(async |service| service.resume(call.id()).await)?.session)
}
