//! Making, listing and revoking tokens.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::TokenKind;
use crate::http::{Access, Call, Nothing, Result, Route, json};

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/api/tokens", Access::OWNER, list).about("List the tokens, without their secrets", "[Token]"),
        Route::post("/api/tokens", Access::OWNER, create).about("Make an owner, machine or publisher token", "Token"),
        Route::delete("/api/tokens/{token}", Access::OWNER, revoke).about("Revoke a token by its id", "Token"),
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

fn revoke(call: &Call, _: Nothing) -> Result {
    json(&call.app.store.revoke(call.owner()?, call.id(), Timestamp::now())?)
}
