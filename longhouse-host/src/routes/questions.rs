//! Durable questions, which outlive any run. They are answered like any other wait.

use jiff::Timestamp;
use longhouse_agent::service::NewQuestion;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::TokenKind::{Hook, Machine, Owner};
use crate::http::{Access, Call, Nothing, Result, Route, json};

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/api/sessions/{id}/questions", Access::Tokens(&[Owner, Machine, Hook]), list)
            .about("Its durable questions with their answers, oldest first", "[DurableQuestion]"),
        Route::post("/api/sessions/{id}/questions", Access::Tokens(&[Owner, Hook]), ask)
            .about("Put a durable question to its owner", "DurableQuestion"),
    ]
}

fn list(call: &Call, _: Nothing) -> Result {
    let id = call.permitted_id()?;
    json(&call.service(async |service| service.questions(id).await)?)
}

#[derive(Deserialize, JsonSchema)]
struct Question {
    /// What is asked.
    prompt: String,
    /// The answers that it suggests.
    #[serde(default)]
    options: Vec<String>,
    /// Names it for ever, so that asking again gives the same question.
    request_key: Option<String>,
    /// When it expires, in RFC 3339.
    #[schemars(with = "Option<String>")]
    deadline: Option<Timestamp>,
}

fn ask(call: &Call, input: Question) -> Result {
    let (id, mut question) = (call.permitted_id()?, NewQuestion::new(input.prompt));
    (question.options, question.request_key, question.deadline) = (input.options, input.request_key, input.deadline);
    json(&call.service(async |service| service.ask(id, question).await)?)
}
