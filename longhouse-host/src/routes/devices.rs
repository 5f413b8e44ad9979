//! Who is signed in, and on which devices.

use axum::http::Method;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::http::{Access, ApiError, Call, Nothing, Result, Route};
use crate::push::PushState;
use crate::{OwnerId, Reach, Token};

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::json(Method::GET, "/api/whoami", Access::OWNER, whoami).about("Says whose token the caller has."),
        Route::json(Method::GET, "/api/devices", Access::OWNER, list)
            .about("Lists the valid tokens but those of sessions and enrolled machines, with their last use and push."),
        Route::json(Method::PATCH, "/api/devices/{token}", Access::OWNER, rename).about("Renames a token."),
    ]
}

#[derive(Serialize, JsonSchema)]
struct Identity {
    /// The owner's name.
    owner: String,
    /// Whether they run the host.
    runs_host: bool,
    /// The caller's token.
    token: Token,
    /// The address that sign-in links lead to.
    url: String,
    /// What that address is good for on a phone.
    reach: Option<Reach>,
}

fn whoami(call: &Call, _: Nothing) -> Result<Identity> {
    let (token, url) = (call.token()?.clone(), call.app.addresses.preferred_for(call.host()));
    let account = call.app.store.owners()?.into_iter().find(|account| account.id == token.owner);
    let owner = account.ok_or_else(|| ApiError::not_found("this token's owner has been removed"))?.name;
    Ok(Identity { owner, runs_host: token.owner == OwnerId::LOCAL, token, reach: Reach::of(&url), url })
}

#[derive(Serialize, JsonSchema)]
struct Device {
    #[serde(flatten)]
    token: Token,
    /// Whether a browser has signed in with it. Otherwise it was made for a program.
    browser: bool,
    /// When a request last came with it, to the minute.
    #[schemars(with = "Option<longhouse_core::schema::DateTime>")]
    used_at: Option<Timestamp>,
    /// Its pushes.
    push: PushState,
}

/// Oldest first.
fn list(call: &Call, _: Nothing) -> Result<Vec<Device>> {
    let (store, owner, now) = (&call.app.store, call.owner()?, Timestamp::now());
    let (mut pushes, mut devices) = (store.push_states(owner)?, Vec::new());
    for token in store.tokens(owner)? {
        if token.is_valid(now) && !token.kind.is_session() && store.linked(&token)?.is_none() {
            let push = pushes.remove(&token.id).unwrap_or_default();
            devices.push(Device { browser: token.is_browser(), used_at: token.used_at, push, token });
        }
    }
    Ok(devices)
}

#[derive(Deserialize, JsonSchema)]
struct Rename {
    token: String,
    /// Its new name.
    name: String,
}

fn rename(call: &Call, input: Rename) -> Result<Token> {
    match input.name.trim() {
        "" => Err(ApiError::invalid("a name cannot be empty")),
        name => Ok(call.app.store.rename_token(call.owner()?, &input.token, name)?),
    }
}
