//! A host's address.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use ureq::http::Uri;
use ureq::http::uri::Authority;

use crate::Error;

/// Whether a host may be reached by plain HTTP beyond this machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlainHttp {
    /// It may not.
    Refused,
    /// It may, as on a private network.
    Allowed,
}

/// Where a host is reached, such as `https://longhouse.example.org`. It has no path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct PublicUrl {
    is_secure: bool,
    authority: Authority,
}

impl PublicUrl {
    /// Whether it is `https`.
    pub fn is_secure(&self) -> bool {
        self.is_secure
    }

    /// Its name and port, as a `Host` header has them.
    pub fn authority(&self) -> &Authority {
        &self.authority
    }

    /// Refuses an address that would carry a token unencrypted beyond this machine, unless that is allowed.
    pub fn require_privacy(&self, plain_http: PlainHttp) -> Result<(), Error> {
        if self.is_secure || self.is_loopback() || plain_http == PlainHttp::Allowed {
            return Ok(());
        }
        Err(Error::invalid(format!("{self} would carry the token and the sessions unencrypted"))
            .with_hint("use https, or add --allow-http on a private network"))
    }

    /// Whether it names this machine.
    pub fn is_loopback(&self) -> bool {
        let name = self.authority.host();
        name == "localhost" || name.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
    }
}

impl FromStr for PublicUrl {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parse = || {
            let uri: Uri = text.to_ascii_lowercase().parse().ok()?;
            let (is_secure, default_port) = match uri.scheme_str()? {
                "http" => (false, ":80"),
                "https" => (true, ":443"),
                _ => return None,
            };
            let written = uri.authority()?.as_str();
            let authority = written.strip_suffix(default_port).unwrap_or(written).parse().ok()?;
            (uri.path() == "/" && uri.query().is_none() && !written.contains('@'))
                .then_some(Self { is_secure, authority })
        };
        parse().ok_or_else(|| Error::invalid(format!("{text:?} is not an http:// or https:// address without a path")))
    }
}

impl TryFrom<String> for PublicUrl {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<PublicUrl> for String {
    fn from(url: PublicUrl) -> Self {
        url.to_string()
    }
}

impl fmt::Display for PublicUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", if self.is_secure { "https" } else { "http" }, self.authority)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_public_url_has_nothing_but_its_origin() {
        for text in ["box.test", "ftp://box.test", "https://box.test/a", "https://a@box.test", "https://box.test/?a"] {
            assert!(text.parse::<PublicUrl>().is_err(), "{text}");
        }
    }
}
