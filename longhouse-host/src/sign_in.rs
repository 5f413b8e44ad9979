//! The link with which a browser signs in.

use jiff::Timestamp;
use longhouse::PublicUrl;
use qrcode::render::{svg, unicode};
use qrcode::{EcLevel, QrCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A link that signs one browser in as the owner. It works once.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SignInLink {
    /// The link.
    pub url: String,
    /// When it stops working, if it has not been used.
    #[schemars(with = "longhouse_core::schema::DateTime")]
    pub expires_at: Timestamp,
    /// What its address is good for on a phone. A host of an earlier release does not say.
    #[serde(default)]
    pub reach: Option<Reach>,
}

/// What a host's address is good for on a phone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reach {
    /// Nothing, but through a tunnel: it names the host's own machine.
    Loopback,
    /// The page, and neither notifications nor installing it, since it has no TLS.
    Plain,
    /// Everything.
    Secure,
}

impl Reach {
    pub(crate) fn of(url: &str) -> Option<Self> {
        Some(match url.parse::<PublicUrl>().ok()? {
            url if url.is_loopback() => Self::Loopback,
            url if url.is_secure() => Self::Secure,
            _ => Self::Plain,
        })
    }
}

impl SignInLink {
    /// The link as a QR code in block characters, to be printed black on white.
    pub fn qr_text(&self) -> Option<String> {
        Some(self.code()?.render::<unicode::Dense1x2>().build())
    }

    pub(crate) fn qr_svg(&self) -> Option<String> {
        Some(self.code()?.render::<svg::Color>().build())
    }

    fn code(&self) -> Option<QrCode> {
        QrCode::with_error_correction_level(&self.url, EcLevel::L).ok()
    }
}
