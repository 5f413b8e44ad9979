//! The link with which a browser signs in.

use jiff::Timestamp;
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
