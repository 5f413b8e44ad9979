//! The host's proof to a push service that a push is its own (RFC 8292).

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::{SignedDuration, Timestamp};
use p256::ecdsa::signature::Signer;
use p256::ecdsa::{Signature, SigningKey};
use serde_json::json;
use url::Url;

use crate::{Error, HostStore};

/// The standard allows a day. Half of it leaves room for a clock that is wrong.
const LIFETIME: SignedDuration = SignedDuration::from_hours(12);
/// Apple's service requires a contact, and takes only `https:` or `mailto:` with a public name.
const NO_CONTACT: &str = "mailto:longhouse@example.org";

pub(crate) struct VapidKey(SigningKey);

impl VapidKey {
    pub(crate) fn of(store: &HostStore) -> Result<Self, Error> {
        let key = SigningKey::from_slice(&store.push_key()?);
        key.map(Self).map_err(|_| Error::Store("its key for pushes is damaged".into()))
    }

    /// As a browser's `applicationServerKey`.
    pub(crate) fn public(&self) -> String {
        URL_SAFE_NO_PAD.encode(self.0.verifying_key().to_encoded_point(false))
    }

    /// The `Authorization` header of a push to `endpoint` from the host at `own_url`.
    pub(super) fn authorization(&self, endpoint: &Url, own_url: &str, now: Timestamp) -> String {
        let header = json!({ "typ": "JWT", "alg": "ES256" });
        let claims = json!({
            "aud": endpoint.origin().ascii_serialization(),
            "exp": (now + LIFETIME).as_second(),
            "sub": if own_url.starts_with("https:") { own_url } else { NO_CONTACT },
        });
        let signed = [header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let signature: Signature = self.0.sign(signed.as_bytes());
        format!("vapid t={signed}.{}, k={}", URL_SAFE_NO_PAD.encode(signature.to_bytes()), self.public())
    }
}
