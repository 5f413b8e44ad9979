//! A browser trades a one-time link for a cookie that scripts cannot read.

use axum::http::header::SET_COOKIE;
use axum::http::{HeaderName, Method};
use axum::response::{AppendHeaders, IntoResponse, Redirect};
use jiff::Timestamp;
use longhouse::{ErrorCode, Operation};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::admin::CreateSignInLink;
use crate::http::{Access, Call, Content, Nothing, Result, Route, cookie_name, json};
use crate::store::BROWSER_LIFETIME;
use crate::user_agent::device_name;
use crate::{SignInLink, Token};

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::custom(Method::GET, "/signin", Access::Open, Content::MediaType("text/html"), sign_in)
            .about("Trades a one-time code for a cookie, and goes to /."),
        Route::json(Method::POST, CreateSignInLink::PATH, Access::OWNER, link).about(CreateSignInLink::SUMMARY),
        Route::custom(Method::POST, "/api/signout", Access::OWNER, Content::json::<Token>(), sign_out)
            .about("Revokes the caller's own token, and its unused links."),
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
    let name = device_name(call.header("user-agent").unwrap_or_default());
    match call.app.store.redeem(&input.code, &name, Timestamp::now())? {
        Some(issued) => {
            revoke_those_of_this_browser(call)?;
            let cookies = cookies(call, &issued.token, &issued.record.id, BROWSER_LIFETIME.as_secs());
            Ok((cookies, Redirect::to("/")).into_response())
        }
        // The page says so, and either that this browser is in already or how to get a new link.
        None if call.header("accept").is_some_and(|types| types.contains("text/html")) => {
            Ok(Redirect::to("/#spent-link").into_response())
        }
        None => {
            Err(call.reject(ErrorCode::CodeInvalid, "the link is used up or has lapsed; run `longhouse token link`"))
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct LinkWithCode {
    #[serde(flatten)]
    link: SignInLink,
    /// The link as a QR code.
    qr_svg: Option<String>,
}

/// Unlike one that is made on the store, this link is revoked with the caller's token.
fn link(call: &Call, _: CreateSignInLink) -> Result<LinkWithCode> {
    let url = call.app.addresses.preferred_for(call.host());
    let link = call.app.store.sign_in_link_by(call.token()?, &url, Timestamp::now())?;
    Ok(LinkWithCode { qr_svg: link.qr_svg(), link })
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
