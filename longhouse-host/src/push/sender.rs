//! One push to one device (RFC 8030), and the record of how it went.

use std::io::Read;
use std::time::Duration;

use jiff::Timestamp;
use longhouse_agent::harmless;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ureq::tls::{RootCerts, TlsConfig};

use super::subscription::Recipient;
use super::{Message, VapidKey};
use crate::Error;
use crate::app::App;
use crate::store::Subscriber;

const TIMEOUT: Duration = Duration::from_secs(10);
/// How long a push service keeps a push for a device that is off.
const TIME_TO_LIVE: Duration = Duration::from_secs(24 * 3600);
/// How much of a refusal's text is kept.
const REASON_BYTES: u64 = 200;

/// How it stands with a device's pushes.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub(crate) struct PushState {
    /// Whether it has a subscription that is not known to be gone.
    pub(crate) on: bool,
    /// The last push to it.
    pub(crate) last: Option<Delivery>,
}

/// How a push went. A push service that has taken one does not say whether it reached the device.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Delivery {
    /// When it was sent.
    #[schemars(with = "longhouse_core::schema::DateTime")]
    at: Timestamp,
    /// Why the push service has not taken it. `None` if it has.
    failure: Option<String>,
    /// Whether another try might succeed.
    #[serde(skip)]
    pub(super) is_worth_retrying: bool,
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("{0}")]
    NotSent(String),
    #[error("the push service cannot be reached: {0}")]
    Unreachable(String),
    #[error("the push service did not answer within {} seconds", TIMEOUT.as_secs())]
    TimedOut,
    #[error("the push service says that the subscription is gone; turn notifications on again on that device")]
    Gone,
    #[error("the push service answered {status}{}{reason}", if reason.is_empty() { "" } else { ": " })]
    Refused { status: u16, reason: String },
}

/// Posts a message, and keeps the outcome for Settings to show. It blocks for ten seconds at most.
pub(crate) fn send(app: &App, to: &Subscriber, message: &Message) -> Result<Delivery, Error> {
    let (key, at) = (VapidKey::of(&app.store)?, Timestamp::now());
    // The settings may have stopped naming its origin.
    let recipient = to.subscription.recipient(&app.archives.machine().config().push).map_err(Failure::NotSent);
    let outcome = recipient.and_then(|recipient| {
        post(&recipient, &key.authorization(&recipient.endpoint, &app.addresses.preferred(), at), message)
    });
    let failure = outcome.err();
    let is_worth_retrying =
        matches!(failure, Some(Failure::Unreachable(_) | Failure::Refused { status: 429 | 500.., .. }));
    let delivery = Delivery { at, failure: failure.as_ref().map(ToString::to_string), is_worth_retrying };
    app.store.note_delivery(to, &delivery, matches!(failure, Some(Failure::Gone)))?;
    Ok(delivery)
}

fn post(to: &Recipient, authorization: &str, message: &Message) -> Result<(), Failure> {
    let plain = serde_json::to_vec(message).map_err(|error| Failure::NotSent(error.to_string()))?;
    let encrypted = web_push_native::encrypt(plain, &to.public_key, &to.auth)
        .map_err(|error| Failure::NotSent(format!("it cannot be encrypted: {error}")))?;
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
    // A redirect would lead to an address that nobody has allowed.
    let config = ureq::Agent::config_builder().max_redirects(0).http_status_as_error(false).tls_config(tls);
    let request = config.timeout_global(Some(TIMEOUT)).build().new_agent().post(to.endpoint.as_str());
    let sent = request
        .header("authorization", authorization)
        .header("content-encoding", "aes128gcm")
        .header("content-type", "application/octet-stream")
        .header("topic", &message.tag)
        .header("ttl", TIME_TO_LIVE.as_secs())
        .header("urgency", message.urgency())
        .send(encrypted);
    let answer = sent.map_err(|error| match error {
        ureq::Error::Timeout(_) => Failure::TimedOut,
        // This error quotes the address.
        ureq::Error::BadUri(_) => Failure::NotSent("its address is malformed".into()),
        error => Failure::Unreachable(error.to_string()),
    })?;
    match answer.status().as_u16() {
        200..300 => Ok(()),
        404 | 410 => Err(Failure::Gone),
        status => Err(Failure::Refused { status, reason: start_of(answer.into_body()) }),
    }
}

/// As much of it as can be read, on one line.
fn start_of(body: ureq::Body) -> String {
    let mut bytes = Vec::new();
    let _ = body.into_reader().take(REASON_BYTES).read_to_end(&mut bytes);
    harmless(&String::from_utf8_lossy(&bytes)).split_whitespace().collect::<Vec<_>>().join(" ")
}
