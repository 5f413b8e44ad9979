//! Where the prices come from, and loading newer ones.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;
use std::time::Duration;

use longhouse_archive::PriceSource;

use super::download::{download, shown_name};
use super::{Local, lock};
use crate::{Error, ListPrices, Perform, Result, UpdatePrices};

const CATALOGUE: &str = "https://models.dev/api.json";
const MAX_CATALOGUE_BYTES: u64 = 64 << 20;
const TIMEOUT: Duration = Duration::from_secs(60);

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
        let (origin, reader) = match source.split_once("://") {
            Some(("http" | "https", _)) => (shown_name(source), download(source, TIMEOUT)),
            Some(_) => return Err(Error::invalid("--from takes an http or https URL, or the path of a file")),
            None => (source.to_owned(), File::open(source).map(|file| Box::new(file) as Box<dyn Read>)),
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
