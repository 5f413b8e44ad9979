//! Console turns on any of the caller's machines.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{dispatch, filters};
use crate::http::{Access, ApiError, Call, Result, Route};
use crate::link::{Order, Thread, Turn};

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::post("/api/run", Access::OWNER, run)
            .about("Start a Console turn, and answer once it has a session", "Session"),
        Route::post("/api/run/report", Access::OWNER, report)
            .about("Start or join a turn, and answer at its end, or after 30 s with 504 `timed_out`", "TurnReport"),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Run {
    /// What the provider is to do.
    prompt: String,
    /// Starts a session of this provider, in `folder`.
    provider: Option<String>,
    /// An absolute path.
    folder: Option<String>,
    /// The id or the name of the machine that has `folder`; by default, the host's own.
    machine: Option<String>,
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

impl Run {
    fn start(self, call: &Call, to_the_end: bool) -> Result {
        let Self { prompt, provider, folder, machine, session, fork, context, args, agent, model, request_id } = self;
        let request = dispatch::request_id(request_id)?;
        let order = |thread| Order::Turn(Turn { thread, prompt, context, args, agent, model, request, to_the_end });
        match (provider, folder, session, fork) {
            (Some(provider), Some(folder), None, false) => {
                let thread = Thread::New { provider: filters::provider(call, &provider)?, folder: folder.into() };
                dispatch::to_machine(call, machine.as_deref(), order(thread))
            }
            (None, None, Some(id), fork) if machine.is_none() => dispatch::to_session(call, &id, |id| {
                order(if fork { Thread::Forked(id) } else { Thread::Continued(id) })
            }),
            _ => Err(ApiError::invalid("give either `provider` and `folder`, or `session`, which `fork` needs")),
        }
    }
}

fn run(call: &Call, run: Run) -> Result {
    run.start(call, false)
}

fn report(call: &Call, run: Run) -> Result {
    run.start(call, true)
}
