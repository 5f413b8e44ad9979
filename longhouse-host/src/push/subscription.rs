//! Where a browser takes pushes, and which of those addresses the host will post to.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD_INDIFFERENT;
use longhouse_agent::notification::PushConfig;
use p256::PublicKey;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;
use web_push_native::Auth;

const MAX_ENDPOINT_BYTES: usize = 4096;

/// The push services of Chrome, Chromium, Firefox, Safari and Edge. A leading dot admits every name below it.
const SERVICES: [&str; 5] =
    ["fcm.googleapis.com", "jmt17.google.com", ".push.services.mozilla.com", ".push.apple.com", ".notify.windows.com"];

/// A browser's subscription.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Subscription {
    /// Its address at the push service.
    endpoint: String,
    /// What its pushes are encrypted with.
    keys: Keys,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
struct Keys {
    /// The browser's public key, in URL-safe Base64.
    p256dh: String,
    /// Its secret of 16 bytes, in URL-safe Base64.
    auth: String,
}

/// A subscription whose address is allowed, and whose keys are well formed.
pub(crate) struct Recipient {
    pub(super) endpoint: Url,
    pub(super) public_key: PublicKey,
    pub(super) auth: Auth,
}

impl Subscription {
    /// The reason for a refusal names at most the origin, since the rest of the address is a secret.
    pub(crate) fn recipient(&self, settings: &PushConfig) -> Result<Recipient, String> {
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "https" | "http") && url.username().is_empty() && url.password().is_none()
        };
        let endpoint =
            Url::parse(&self.endpoint).ok().filter(|url| is_plain(url) && url.as_str().len() <= MAX_ENDPOINT_BYTES);
        let endpoint = endpoint.ok_or_else(|| {
            format!("`endpoint` must be an https URL of at most {MAX_ENDPOINT_BYTES} bytes, with no user name")
        })?;
        if !is_a_browsers_service(&endpoint) && !is_named(&endpoint, settings) {
            return Err(format!(
                "{} is not a known push service; to allow it, add it to `push.origins` in the host's settings",
                endpoint.origin().ascii_serialization()
            ));
        }
        let decode = |text: &str| URL_SAFE_NO_PAD_INDIFFERENT.decode(text).unwrap_or_default();
        let public_key = PublicKey::from_sec1_bytes(&decode(&self.keys.p256dh))
            .map_err(|_| "`keys.p256dh` must be a P-256 public key in URL-safe Base64")?;
        let auth = <[u8; 16]>::try_from(decode(&self.keys.auth))
            .map_err(|_| "`keys.auth` must be 16 bytes in URL-safe Base64")?;
        Ok(Recipient { endpoint, public_key, auth: auth.into() })
    }
}

fn is_a_browsers_service(endpoint: &Url) -> bool {
    let name = endpoint.domain().unwrap_or_default();
    let is_under = |service: &&str| if service.starts_with('.') { name.ends_with(service) } else { name == *service };
    endpoint.scheme() == "https" && endpoint.port().is_none() && SERVICES.iter().any(is_under)
}

fn is_named(endpoint: &Url, settings: &PushConfig) -> bool {
    settings.origins.iter().any(|named| Url::parse(named.as_str()).is_ok_and(|url| url.origin() == endpoint.origin()))
}
