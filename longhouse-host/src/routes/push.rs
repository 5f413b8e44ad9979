//! Subscribing a browser to pushes, and trying them.

use axum::http::Method;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::http::{Access, ApiError, Call, Nothing, Result, Route};
use crate::push::{self, Delivery, Message, PushState, Subscription, VapidKey};

const SUBSCRIPTION: &str = "/api/push/subscription";

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::json(Method::GET, "/api/push/key", Access::OWNER, key)
            .about("Gives the key that signs the host's pushes."),
        Route::json(Method::PUT, SUBSCRIPTION, Access::OWNER, subscribe)
            .about("Has pushes sent to this subscription for as long as the caller's token is valid."),
        Route::json(Method::DELETE, SUBSCRIPTION, Access::OWNER, unsubscribe).about("Stops the caller's pushes."),
        Route::json(Method::POST, "/api/devices/{token}/trial", Access::OWNER, trial)
            .about("Sends a device a trial push, and says how that went."),
    ]
}

#[derive(Serialize, JsonSchema)]
struct PushKey {
    /// The `applicationServerKey` to subscribe with, in URL-safe Base64.
    public_key: String,
}

fn key(call: &Call, _: Nothing) -> Result<PushKey> {
    Ok(PushKey { public_key: VapidKey::of(&call.app.store)?.public() })
}

/// What a browser's `PushSubscription.toJSON` gives.
#[derive(Deserialize, JsonSchema)]
struct Subscribe {
    #[serde(flatten)]
    subscription: Subscription,
    /// It is not used: a push service says when a subscription is gone.
    #[serde(rename = "expirationTime")]
    _expiration_time: Option<f64>,
}

fn subscribe(call: &Call, Subscribe { subscription, .. }: Subscribe) -> Result<PushState> {
    subscription.recipient(&call.app.archives.machine().config().push).map_err(ApiError::invalid)?;
    call.app.store.subscribe(call.token()?, &subscription, Timestamp::now())?;
    Ok(call.app.store.push_states(call.owner()?)?.remove(&call.token()?.id).unwrap_or_default())
}

fn unsubscribe(call: &Call, _: Nothing) -> Result<PushState> {
    call.app.store.unsubscribe(call.token()?)?;
    Ok(PushState::default())
}

#[derive(Deserialize, JsonSchema)]
struct Trial {
    token: String,
}

fn trial(call: &Call, input: Trial) -> Result<Delivery> {
    let subscribers = call.app.store.subscribers_of(call.owner()?, Timestamp::now())?;
    let found = subscribers.iter().find(|subscriber| subscriber.device == input.token);
    let subscriber = found.ok_or_else(|| ApiError::not_found("no device with this id has notifications on"))?;
    Ok(push::send(&call.app, subscriber, &Message::trial())?)
}
