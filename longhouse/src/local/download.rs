//! Fetching a public file.

use std::io::{self, Read};
use std::time::Duration;

/// The name under which to show a URL. Every reader of a host may see it, so it has no password and no query.
pub(super) fn shown_name(url: &str) -> String {
    let url = url.split(['?', '#']).next().unwrap_or_default();
    let (scheme, rest) = url.split_once("://").unwrap_or_default();
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    format!("{scheme}://{}{path}", authority.rsplit('@').next().unwrap_or_default())
}

/// The body of an `http` or `https` URL, all of which has to come within `timeout`.
#[cfg(feature = "remote")]
pub(super) fn download(url: &str, timeout: Duration) -> io::Result<Box<dyn Read>> {
    use ureq::tls::{RootCerts, TlsConfig};

    let is_secure = url.starts_with("https://");
    let config = ureq::Agent::config_builder()
        .timeout_global(Some(timeout))
        .https_only(is_secure)
        .proxy(ureq::Proxy::try_from_env().filter(|_| is_secure))
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
    let url: ureq::http::Uri = url.parse().map_err(io::Error::other)?;
    let response = config.build().new_agent().get(url).call().map_err(io::Error::other)?;
    Ok(Box::new(response.into_body().into_reader()))
}

#[cfg(not(feature = "remote"))]
pub(super) fn download(_: &str, _: Duration) -> io::Result<Box<dyn Read>> {
    Err(io::Error::other("downloading needs the cargo feature `remote`"))
}
