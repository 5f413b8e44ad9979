//! Making, listing and revoking tokens.

use jiff::Timestamp;
use longhouse_agent::service::Status;
use longhouse_core::control::Refusal;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::TokenKind;
use crate::http::{Access, Call, Nothing, Result, Route, json};

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/api/tokens", Access::OWNER, list).about("List the tokens, without their secrets", "[Token]"),
        Route::post("/api/tokens", Access::OWNER, create).about("Make an owner, machine or publisher token", "Token"),
        Route::delete("/api/tokens/{token}", Access::OWNER, revoke).about("Revoke a token by its id", "Token"),
        Route::post("/api/sessions/{id}/tokens", Access::OWNER, create_for_session)
            .about("Make a hook or coordination token, which lasts 72 hours or until this run ends", "Token"),
    ]
}

fn list(call: &Call, _: Nothing) -> Result {
    json(&call.app.store.tokens(call.owner()?)?)
}

#[derive(Deserialize, JsonSchema)]
struct NewToken {
    kind: TokenKind,
    /// Says whose it is.
    name: Option<String>,
}

fn create(call: &Call, input: NewToken) -> Result {
    json(&call.app.store.create_token(call.owner()?, input.kind, input.name.as_deref(), Timestamp::now())?)
}

#[derive(Deserialize, JsonSchema)]
struct NewSessionToken {
    /// `hook` or `coordination`.
    kind: TokenKind,
}

fn create_for_session(call: &Call, input: NewSessionToken) -> Result {
    let run = call.service(async |service| {
        let Status { session, state, .. } = service.status(call.id()).await?;
        let refusal = if state.run_id.is_some() { Refusal::Ended } else { Refusal::NotOwned };
        Ok((session.id, state.unended_run().ok_or(refusal)?.clone()))
    })?;
    json(&call.app.store.create_session_token(call.token()?, input.kind, run, Timestamp::now())?)
}

fn revoke(call: &Call, _: Nothing) -> Result {
    json(&call.app.store.revoke(call.owner()?, call.id(), Timestamp::now())?)
}
