//! What sessions are doing, and commands to them. Every verdict is the service layer's.

use std::time::Duration;

use longhouse_agent::service::{DEFAULT_WALL_ROWS, OTHER_MACHINE, Reply};
use longhouse_control::Until;
use longhouse_core::control::Command;
use schemars::JsonSchema;
use serde::Deserialize;

use super::dispatch;
use super::filters::Filters;
use crate::client::LONGEST_WAIT;
use crate::http::{Access, ApiError, Call, Nothing, Result, Route, json};
use crate::link::Order;

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/api/wall", Access::READERS, wall).about("What waits, what runs, and what ran lately", "[Status]"),
        Route::get("/api/sessions/{id}/status", Access::READERS, status)
            .about("What it is doing, and the verdict on each action", "Status"),
        Route::get("/api/sessions/{id}/wait", Access::READERS, wait)
            .about("Its status once a condition holds, or else 504 `timed_out`", "Status"),
        Route::post("/api/sessions/{id}/send", Access::OWNER, send).about("Start a turn", "Receipt"),
        Route::post("/api/sessions/{id}/steer", Access::OWNER, steer)
            .about("Add to the turn that is running", "Receipt"),
        Route::post("/api/sessions/{id}/interrupt", Access::OWNER, interrupt).about("Stop that turn", "Receipt"),
        Route::post("/api/sessions/{id}/terminate", Access::OWNER, terminate).about("End its process", "Receipt"),
        Route::post("/api/sessions/{id}/answer", Access::OWNER, answer)
            .about("Resolve a permission, a plan or a question", "Receipt"),
        Route::post("/api/sessions/{id}/close", Access::OWNER, close)
            .about("Close it to new input, and end no process", "Status"),
        Route::post("/api/sessions/{id}/reopen", Access::OWNER, reopen).about("Open it again", "Status"),
    ]
}

fn wall(call: &Call, filters: Filters) -> Result {
    let filter = filters.filter(call, DEFAULT_WALL_ROWS)?;
    json(&call.service_despite_damage(async |service, failure| {
        let mut wall = service.wall(&filter).await?;
        if let Some(failure) = failure {
            wall.iter_mut().for_each(|row| row.state.note = Some(failure.to_string()));
        }
        Ok(wall)
    })?)
}

fn status(call: &Call, _: Nothing) -> Result {
    json(&call.service(async |service| service.status(call.id()).await)?)
}

#[derive(Deserialize, JsonSchema)]
struct Wait {
    /// `idle`, `blocked` or `ended`. With several, between commas, the first to come.
    until: String,
    /// How long to wait: at most 30000, which is the default.
    timeout_ms: Option<u64>,
}

fn wait(call: &Call, input: Wait) -> Result {
    let condition = |name| match name {
        "idle" => Ok(Until::Idle),
        "blocked" => Ok(Until::Blocked),
        "ended" => Ok(Until::Ended),
        _ => Err(ApiError::invalid("`until` takes idle, blocked and ended")),
    };
    let until = input.until.split(',').map(condition).collect::<Result<Vec<_>>>()?;
    let patience = input.timeout_ms.map_or(LONGEST_WAIT, Duration::from_millis);
    if patience > LONGEST_WAIT {
        return Err(ApiError::invalid(format!("`timeout_ms` may be at most {}", LONGEST_WAIT.as_millis())));
    }
    dispatch::to_session(call, call.id(), |session| Order::Wait { session, until, patience })
}

#[derive(Deserialize, JsonSchema)]
struct Named {
    /// A name for this command. A repeat under it gets the first receipt, and does nothing.
    request_id: Option<String>,
}

impl Named {
    fn act(self, call: &Call, command: Command) -> Result {
        let request = dispatch::request_id(self.request_id)?;
        if command.stops() {
            let stopped = call.service_despite_damage(async |service, _| {
                service.act(call.id(), command.clone(), Some(request.clone())).await
            });
            if !stopped.as_ref().is_err_and(|refusal| refusal.code == OTHER_MACHINE) {
                return json(&stopped?);
            }
        }
        dispatch::to_session(call, call.id(), |session| Order::Act { session, command, request })
    }
}

#[derive(Deserialize, JsonSchema)]
struct Message {
    /// At most 64 KiB.
    text: String,
    #[serde(flatten)]
    named: Named,
}

fn send(call: &Call, message: Message) -> Result {
    message.named.act(call, Command::Send(message.text))
}

fn steer(call: &Call, message: Message) -> Result {
    message.named.act(call, Command::Steer(message.text))
}

fn interrupt(call: &Call, named: Named) -> Result {
    named.act(call, Command::Interrupt)
}

fn terminate(call: &Call, named: Named) -> Result {
    named.act(call, Command::Terminate)
}

#[derive(Deserialize, JsonSchema)]
struct Answer {
    /// The wait's id; by default, the only one that is pending.
    wait: Option<String>,
    /// Grants or refuses a permission or a plan. False also dismisses a question.
    allow: Option<bool>,
    /// What to tell the model with a refusal, where the provider can.
    reason: Option<String>,
    /// One answer for each question, in place of `allow`. Where several options may be picked, one on each line.
    answers: Option<Vec<String>>,
    #[serde(flatten)]
    named: Named,
}

fn answer(call: &Call, input: Answer) -> Result {
    let reply = match (input.allow, input.reason, input.answers) {
        (Some(true), None, None) => Reply::Allow,
        (Some(false), reason, None) => Reply::Deny(reason),
        (None, None, Some(answers)) => Reply::Answers(answers),
        _ => return Err(ApiError::invalid("give either `allow` or `answers`, and `reason` only with a refusal")),
    };
    let request = dispatch::request_id(input.named.request_id)?;
    dispatch::to_session(call, call.id(), |session| Order::Answer { session, reply, wait: input.wait, request })
}

fn close(call: &Call, _: Nothing) -> Result {
    json(&call.service(async |service| service.close(call.id()).await)?)
}

fn reopen(call: &Call, _: Nothing) -> Result {
    json(&call.service(async |service| service.reopen(call.id()).await)?)
}
