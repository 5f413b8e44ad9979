//! The settings of Web Push, which a host sends.

use serde::Deserialize;

/// The `[push]` table of the settings.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PushConfig {
    /// Where a host may send pushes, besides the browsers' own push services.
    pub origins: Vec<PushOrigin>,
}

/// A scheme, a host name and perhaps a port, such as `https://push.example.org`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct PushOrigin(String);

impl TryFrom<String> for PushOrigin {
    type Error = String;

    fn try_from(origin: String) -> Result<Self, String> {
        let rest = origin.strip_prefix("https://").or_else(|| origin.strip_prefix("http://")).unwrap_or_default();
        let authority = rest.strip_suffix('/').unwrap_or(rest);
        let is_allowed = |character: char| character.is_alphanumeric() || ".-_:[]".contains(character);
        if authority.is_empty() || !authority.chars().all(is_allowed) {
            return Err(format!("{origin:?} is not an origin; give one like https://push.example.org, with no path"));
        }
        Ok(Self(origin))
    }
}

impl PushOrigin {
    /// As it was written.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}
