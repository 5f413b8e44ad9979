//! A browser trades a one-time link for a cookie that scripts cannot read.

use axum::http::header::SET_COOKIE;
use axum::http::{HeaderName, Method};
use axum::response::{AppendHeaders, IntoResponse, Redirect};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::http::{Access, Call, Nothing, Result, Route, cookie_name, json};
use crate::store::BROWSER_LIFETIME;

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/signin", Access::Open, sign_in)
            .about("Trade a one-time code for a cookie, and go to /", "text/html"),
        Route::post("/api/signin-links", Access::OWNER, link).about("Make a link for another browser", "SignInLink"),
        Route::post("/api/signout", Access::OWNER, sign_out)
            .about("Revoke the caller's own token, and its unused links", "Token"),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct SignIn {
    /// The code of a sign-in link.
    code: String,
}

fn sign_in(call: &Call, input: SignIn) -> Result {
    // A link checker must not use the code up.
    if call.request.method == Method::HEAD {
        return Ok(Redirect::to("/").into_response());
    }
    match call.app.store.redeem(&input.code, Timestamp::now())? {
        Some(issued) => {
            revoke_those_of_this_browser(call)?;
            let cookies = cookies(call, &issued.token, &issued.record.id, BROWSER_LIFETIME.as_secs());
            Ok((cookies, Redirect::to("/")).into_response())
        }
        // The page then shows either that this browser is in already, or how to get a new link.
        None if call.header("accept").is_some_and(|types| types.contains("text/html")) => {
            Ok(Redirect::to("/").into_response())
        }
        None => Err(call.rebuff("code_invalid", "the link is used up or has lapsed; run `longhouse token link`")),
    }
}

fn link(call: &Call, _: Nothing) -> Result {
    let link = call.app.store.sign_in_link_by(call.token()?, &call.app.addresses.preferred(), Timestamp::now())?;
    json(&json!({ "url": link.url, "expires_at": link.expires_at, "qr_svg": link.qr_svg() }))
}

fn sign_out(call: &Call, _: Nothing) -> Result {
    let revoked = call.app.store.revoke(call.owner()?, &call.token()?.id, Timestamp::now())?;
    revoke_those_of_this_browser(call)?;
    Ok((cookies(call, "", "", 0), json(&revoked)?).into_response())
}

/// A token whose cookie is replaced would otherwise outlive the browser's signing out.
fn revoke_those_of_this_browser(call: &Call) -> Result<()> {
    let (store, name, now) = (&call.app.store, cookie_name(&call.app), Timestamp::now());
    let mut ids: Vec<_> = call.cookies(&format!("{name}_id")).into_iter().map(str::to_owned).collect();
    for secret in call.cookies(&name) {
        ids.extend(store.authenticate(secret, now)?.map(|token| token.id));
    }
    Ok(ids.iter().try_for_each(|id| store.revoke_browser(id, now))?)
}

/// A link that is opened from another site comes without the secret. The token's id, which grants nothing, does come.
fn cookies(call: &Call, secret: &str, id: &str, seconds: i64) -> AppendHeaders<[(HeaderName, String); 2]> {
    let (name, secure) =
        (cookie_name(&call.app), if call.app.addresses.is_secure(call.host()) { "; Secure" } else { "" });
    AppendHeaders([
        (SET_COOKIE, format!("{name}={secret}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}")),
        (SET_COOKIE, format!("{name}_id={id}; Path=/signin; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}")),
    ])
}
