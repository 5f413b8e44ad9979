//! Making, listing and revoking tokens.

use axum::http::StatusCode;
use jiff::Timestamp;
use longhouse_agent::service::{OTHER_MACHINE, Status};
use longhouse_core::control::{Refusal, RunState};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::TokenKind;
use crate::http::{Access, ApiError, Call, Nothing, Result, Route, json};

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/api/tokens", Access::OWNER, list).about("List the tokens, without their secrets", "[Token]"),
        Route::post("/api/tokens", Access::OWNER, create).about("Make an owner, machine or publisher token", "Token"),
        Route::delete("/api/tokens/{token}", Access::OWNER, revoke).about("Revoke a token by its id", "Token"),
        Route::post("/api/sessions/{id}/tokens", Access::READERS, create_for_session)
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
    /// Lets a machine's token read the owner's other machines too.
    #[serde(default)]
    read_all: bool,
}

fn create(call: &Call, input: NewToken) -> Result {
    let (store, owner, name, now) = (&call.app.store, call.owner()?, input.name.as_deref(), Timestamp::now());
    json(&match (input.kind, input.read_all) {
        (kind, false) => store.create_token(owner, kind, name, now)?,
        (TokenKind::Machine, true) => store.create_read_all_token(owner, name, now)?,
        (_, true) => return Err(ApiError::invalid("`read_all` is for a machine's token")),
    })
}

#[derive(Deserialize, JsonSchema)]
struct NewSessionToken {
    /// `hook` or `coordination`.
    kind: TokenKind,
}

fn create_for_session(call: &Call, input: NewSessionToken) -> Result {
    let not_its_own = || {
        ApiError::new(StatusCode::FORBIDDEN, OTHER_MACHINE, "a machine's token speaks only for that machine's sessions")
    };
    let issuer = call.token()?;
    let Status { session, state, .. } = match call.service(async |service| service.status(call.id()).await) {
        Err(unseen) if issuer.is_confined && unseen.status == StatusCode::NOT_FOUND => return Err(not_its_own()),
        status => status?,
    };
    let is_its_machine =
        || Ok::<_, ApiError>(call.app.store.linked(issuer)?.is_some_and(|link| link.machine == session.machine_id));
    if issuer.kind == TokenKind::Machine && !is_its_machine()? {
        return Err(not_its_own());
    }
    let refusal = match state.run_id {
        Some(run) if state.run != RunState::Ended => {
            return json(&call.app.store.create_session_token(
                issuer,
                input.kind,
                (session.id, run),
                Timestamp::now(),
            )?);
        }
        Some(_) => Refusal::Ended,
        None => Refusal::NotOwned,
    };
    Err(ApiError::refused(refusal.code(), refusal))
}

fn revoke(call: &Call, _: Nothing) -> Result {
    json(&call.app.store.revoke(call.owner()?, call.id(), Timestamp::now())?)
}
