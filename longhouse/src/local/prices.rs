//! Where the prices come from, and loading newer ones.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

use longhouse_archive::PriceSource;

use super::{Local, lock};
use crate::{Error, ListPrices, Perform, Result, UpdatePrices};

const CATALOGUE: &str = "https://models.dev/api.json";
const MAX_CATALOGUE_BYTES: u64 = 64 << 20;

impl Perform<ListPrices> for Local {
    fn perform(&self, _: ListPrices) -> Result<Vec<PriceSource>> {
        let machine = self.priced_machine();
        let prices = &machine.pricing().prices;
        if let Some(error) = prices.update_error() {
            tracing::warn!("{error}; `longhouse prices --update` makes it again");
        }
        Ok(prices.sources())
    }
}

impl Perform<UpdatePrices> for Local {
    fn perform(&self, _: UpdatePrices) -> Result<Vec<PriceSource>> {
        self.update_prices_from(self.machine.environment().variable("LONGHOUSE_PRICES_FROM").unwrap_or(CATALOGUE))
    }
}

impl Local {
    /// Loads a copy of models.dev's `api.json` from a URL or a file. Its prices apply from the next call on.
    pub fn update_prices_from(&self, source: &str) -> Result<Vec<PriceSource>> {
        let (origin, reader) = match source.contains("://") {
            true => download(source)?,
            false => (source.to_owned(), File::open(source).map(|file| Box::new(file) as Box<dyn Read>)),
        };
        let catalogue = reader.and_then(read_within_limit).map_err(|error| {
            Error::failed(format!("cannot load prices from {origin}: {error}"))
                .with_hint(format!("the prices stay as they were; `--from` takes a copy of {CATALOGUE}"))
                .with_cause(error)
        })?;
        self.priced_machine().update_prices(&catalogue, &origin)?;
        let machine = Arc::new(self.machine.reloaded()?);
        *lock(&self.repriced) = Some(machine.clone());
        // Its archive has the old prices.
        *lock(&self.service) = None;
        Ok(machine.pricing().prices.sources())
    }
}

fn read_within_limit(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if reader.take(MAX_CATALOGUE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_CATALOGUE_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_CATALOGUE_BYTES >> 20)));
    }
    Ok(bytes)
}

/// The name under which to show a URL, and its body.
#[cfg(feature = "remote")]
fn download(url: &str) -> Result<(String, io::Result<Box<dyn Read>>)> {
    use ureq::tls::{RootCerts, TlsConfig};

    let url = url.parse::<ureq::http::Uri>().ok().filter(|url| matches!(url.scheme_str(), Some("http" | "https")));
    let url = url.ok_or_else(|| Error::invalid("--from takes an http or https URL, or the path of a file"))?;
    // The name is shown to every reader of a host, so it has no password and no query.
    let place = url.authority().and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default();
    let origin = format!("{}://{place}{}", url.scheme_str().unwrap_or_default(), url.path());
    let is_secure = url.scheme_str() == Some("https");
    let config = ureq::Agent::config_builder()
        .timeout_global(Some(std::time::Duration::from_secs(60)))
        .https_only(is_secure)
        .proxy(ureq::Proxy::try_from_env().filter(|_| is_secure))
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
    let response = config.build().new_agent().get(url).call().map_err(io::Error::other);
    Ok((origin, response.map(|response| Box::new(response.into_body().into_reader()) as _)))
}

#[cfg(not(feature = "remote"))]
fn download(_: &str) -> Result<(String, io::Result<Box<dyn Read>>)> {
    Err(Error::refused(crate::ErrorCode::Unsupported, "downloading prices needs the cargo feature `remote`"))
}
