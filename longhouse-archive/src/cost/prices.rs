//! The tables of list prices, and the order in which they are asked.

use std::fs::{self, File};
use std::io::{self, Read};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use camino::{Utf8Path, Utf8PathBuf};
use foldhash::HashMap;
use jiff::civil::Date;

use super::price::Price;
use super::table::{self, PriceSource, SHIPPED, SHIPPED_JSON, Table};
use super::update;

const MAX_FILE_BYTES: u64 = 8 << 20;

/// List prices by model. The default is the table that this release ships.
#[derive(Clone, Debug, Default)]
pub struct Prices {
    own: Option<Arc<Table>>,
    update: Option<Arc<SavedUpdate>>,
    found: Arc<Mutex<HashMap<String, Option<Arc<Price>>>>>,
}

/// It is read only when a price is wanted.
#[derive(Debug)]
struct SavedUpdate {
    path: Utf8PathBuf,
    table: OnceLock<Result<Option<Table>, String>>,
}

/// A price file that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("cannot use the price file {path}: {message}")]
#[non_exhaustive]
pub struct PriceFileError {
    /// The file.
    pub path: Utf8PathBuf,
    /// The mistake, and what would be accepted.
    pub message: String,
}

impl Prices {
    /// The prices in a file, and the shipped ones for each model that it leaves out.
    pub fn load(path: &Utf8Path) -> Result<Self, PriceFileError> {
        let table = read(path).map_err(|error| error.to_string()).and_then(|json| Table::checked(without_bom(&json)));
        let mut table = table.map_err(|message| PriceFileError { path: path.into(), message })?;
        table.source.source = path.to_string();
        table.source.notice = None;
        Ok(Self { own: Some(Arc::new(table)), ..Self::default() })
    }

    /// Adds the file in which an [update](Self::updated) is saved. It need not exist.
    #[must_use]
    pub fn with_update(self, path: Utf8PathBuf) -> Self {
        let update = Some(Arc::new(SavedUpdate { path, table: OnceLock::new() }));
        Self { own: self.own, update, found: Arc::default() }
    }

    /// What to save so that the prices of `catalogue` apply. That is the `api.json` of models.dev, or a
    /// table that [`load`](Self::load) reads, and `origin` says where it came from.
    ///
    /// A price that has changed applies from the date of the newest table so far. Earlier spending keeps its price.
    pub fn updated(&self, catalogue: &[u8], origin: &str, today: Date) -> Result<String, PriceFileError> {
        let table = update::apply(&self.published(), without_bom(catalogue), origin, today);
        let table = table.map_err(|message| PriceFileError { path: origin.into(), message })?;
        Ok(serde_json::to_string(&table).expect("a table has only text for keys"))
    }

    /// Why the saved update is not in use, if there is one that cannot be read.
    pub fn update_error(&self) -> Option<PriceFileError> {
        let update = self.update.as_ref()?;
        let message = update.table().as_ref().err()?.clone();
        Some(PriceFileError { path: update.path.clone(), message })
    }

    /// The shipped table, in the form that [`load`](Self::load) reads.
    pub fn shipped_json() -> &'static str {
        SHIPPED_JSON
    }

    /// The tables in use, in the order in which they are asked.
    pub fn sources(&self) -> Vec<PriceSource> {
        self.own.as_deref().into_iter().chain(self.published()).map(|table| table.source.clone()).collect()
    }

    pub(super) fn of(&self, model: &str) -> Option<Arc<Price>> {
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(price) = found.get(model) {
            return price.clone();
        }
        let price_in = |tables: &[&Table]| {
            let (listing, variant) = table::find(tables, model)?;
            Price::try_from(listing).ok()?.for_variant(variant).map(Arc::new)
        };
        let price = price_in(self.own.as_deref().as_slice()).or_else(|| price_in(&self.published()));
        found.insert(model.to_owned(), price.clone());
        price
    }

    /// The saved update and the shipped table, the newer first.
    fn published(&self) -> Vec<&Table> {
        match self.update.as_ref().map(|update| update.table()) {
            Some(Ok(Some(update))) if update.source.as_of >= SHIPPED.source.as_of => vec![update, &*SHIPPED],
            Some(Ok(Some(update))) => vec![&*SHIPPED, update],
            _ => vec![&*SHIPPED],
        }
    }
}

impl SavedUpdate {
    fn table(&self) -> &Result<Option<Table>, String> {
        self.table.get_or_init(|| match read(&self.path) {
            Ok(json) => Table::unchecked(&json).map(Some),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error.to_string()),
        })
    }
}

fn read(path: &Utf8Path) -> io::Result<Vec<u8>> {
    // Opening a FIFO would wait for a writer.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(bytes)
}

fn without_bom(json: &[u8]) -> &[u8] {
    json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json)
}
