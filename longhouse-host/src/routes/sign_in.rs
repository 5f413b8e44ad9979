//! A browser trades a one-time link for a cookie that scripts cannot read.

use axum::http::Method;
use axum::http::header::SET_COOKIE;
use axum::response::{IntoResponse, Redirect};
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
        Route::post("/api/signout", Access::OWNER, sign_out).about("Revoke the caller's own token", "Token"),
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
            let cookie = cookie(call, &issued.token, BROWSER_LIFETIME.as_secs());
            Ok(([(SET_COOKIE, cookie)], Redirect::to("/")).into_response())
        }
        // The page then shows either that this browser is in already, or how to get a new link.
        None if call.header("accept").is_some_and(|types| types.contains("text/html")) => {
            Ok(Redirect::to("/").into_response())
        }
        None => Err(call.rebuff("code_invalid", "the link is used up or has lapsed; run `longhouse token link`")),
    }
}

fn link(call: &Call, _: Nothing) -> Result {
    let link = call.app.store.sign_in_link(call.owner()?, &call.app.addresses.preferred(), Timestamp::now())?;
    json(&json!({ "url": link.url, "expires_at": link.expires_at, "qr_svg": link.qr_svg() }))
}

fn sign_out(call: &Call, _: Nothing) -> Result {
    let revoked = call.app.store.revoke(call.owner()?, &call.token()?.id, Timestamp::now())?;
    Ok(([(SET_COOKIE, cookie(call, "", 0))], json(&revoked)?).into_response())
}

fn cookie(call: &Call, secret: &str, seconds: i64) -> String {
    let secure = if call.app.addresses.is_secure(call.host()) { "; Secure" } else { "" };
    format!("{}={secret}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}", cookie_name(&call.app))
}
