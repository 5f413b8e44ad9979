//! The table of list prices.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::sync::{Arc, Mutex, PoisonError};

use camino::{Utf8Path, Utf8PathBuf};
use foldhash::HashMap;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::price::Price;

/// Each model starts a line, so that one can be found without parsing the rest.
const SHIPPED: &str = include_str!("../../data/model-prices.json");
const MAX_FILE_BYTES: u64 = 8 << 20;
const FORM: &str = r#"{"as_of": "2026-10-26", "models": {"NAME": {"input": 3, "output": 15, "cache_read": 0.3}}}"#;
/// Some CLIs put the reasoning effort in a model's name. It does not change the price of a token.
const EFFORTS: [&str; 6] = ["-minimal", "-low", "-medium", "-high", "-xhigh", "-thinking"];

/// List prices by model. The default is the models.dev table that this release ships.
#[derive(Clone, Debug, Default)]
pub struct Prices {
    own: Option<Arc<(PriceSource, Models)>>,
    found: Arc<Mutex<HashMap<String, Option<Arc<Price>>>>>,
}

type Models = BTreeMap<String, Arc<Price>>;

/// Where a table of prices comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PriceSource {
    /// The day on which its prices were current.
    pub as_of: Date,
    /// Its publisher, or the file that it was loaded from.
    pub source: String,
    /// The terms that travel with it.
    pub notice: Option<String>,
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

#[derive(Deserialize)]
#[serde(expecting = "a table of prices")]
struct Table {
    as_of: Date,
    models: BTreeMap<String, Price>,
    #[serde(default)]
    aliases: BTreeMap<String, String>,
}

impl Table {
    fn read(path: &Utf8Path) -> Result<(Date, Models), String> {
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
        if read.map_err(|error| error.to_string())? as u64 > MAX_FILE_BYTES {
            return Err(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20));
        }
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let table: Self = serde_json::from_slice(json).map_err(|error| format!("{error}; the form is {FORM}"))?;
        let models = table.models.into_iter().map(|(name, price)| (name.to_lowercase(), Arc::new(price)));
        let mut models: Models = models.collect();
        for (alias, model) in table.aliases {
            let model = model.to_lowercase();
            let price = models.get(&model).cloned().or_else(|| shipped(&model));
            let price = price.ok_or_else(|| format!("the alias {alias:?} names {model:?}, which has no price"))?;
            models.insert(alias.to_lowercase(), price);
        }
        Ok((table.as_of, models))
    }
}

impl Prices {
    /// The prices in a file, and the shipped ones for each model that it leaves out.
    pub fn load(path: &Utf8Path) -> Result<Self, PriceFileError> {
        let (as_of, models) = Table::read(path).map_err(|message| PriceFileError { path: path.into(), message })?;
        let source = PriceSource { as_of, source: path.to_string(), notice: None };
        Ok(Self { own: Some(Arc::new((source, models))), ..Self::default() })
    }

    /// The shipped table, in the form that [`load`](Self::load) reads.
    pub fn shipped_json() -> &'static str {
        SHIPPED
    }

    /// The tables in use, in the order in which they are asked.
    pub fn sources(&self) -> Vec<PriceSource> {
        let head = SHIPPED.split_once(",\n  \"models\"").map(|(head, _)| format!("{head}}}"));
        let shipped = head.and_then(|head| serde_json::from_str(&head).ok()).expect("the shipped table is tested");
        self.own.iter().map(|own| own.0.clone()).chain([shipped]).collect()
    }

    pub(super) fn of(&self, model: &str) -> Option<Arc<Price>> {
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(price) = found.get(model) {
            return price.clone();
        }
        let names = spellings(model);
        let own = self.own.as_ref().and_then(|own| names.iter().find_map(|name| own.1.get(name).cloned()));
        let price = own.or_else(|| names.iter().find_map(|name| shipped(name)));
        found.insert(model.to_owned(), price.clone());
        price
    }
}

fn shipped(model: &str) -> Option<Arc<Price>> {
    let key = format!("\n{}:", serde_json::Value::from(model));
    let start = memchr::memmem::find(SHIPPED.as_bytes(), key.as_bytes())? + key.len();
    Price::deserialize(&mut serde_json::Deserializer::from_str(&SHIPPED[start..])).ok().map(Arc::new)
}

/// The names under which one model may be listed, the most exact first. None names another version.
fn spellings(model: &str) -> [String; 5] {
    let whole = model.to_lowercase();
    let unrouted = whole.rsplit_once('/').map_or(&*whole, |(_, name)| name);
    let bare = unrouted.strip_suffix("[1m]").unwrap_or(unrouted).replace('@', "-");
    let effortless = EFFORTS.iter().fold(&*bare, |name, effort| name.strip_suffix(effort).unwrap_or(name));
    [whole.clone(), unrouted.to_owned(), bare.clone(), effortless.to_owned(), effortless.replace('.', "-")]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_shipped_price_is_found_as_a_whole_parse_finds_it() {
        let table: Table = serde_json::from_str(SHIPPED).unwrap();
        assert!(table.models.len() > 200);
        for (name, price) in &table.models {
            assert_eq!(format!("{:?}", Prices::default().of(name).unwrap()), format!("{price:?}"), "{name}");
        }
        let source = &Prices::default().sources()[0];
        assert_eq!(source.as_of, table.as_of);
        assert!(source.notice.as_ref().unwrap().contains("Copyright (c) 2025 models.dev"));
    }

    #[test]
    fn a_model_is_found_under_its_other_spellings_but_not_as_another_version() {
        let price = |model| Prices::default().of(model).map(|price| format!("{price:?}"));
        for (spelling, listed) in [
            ("anthropic/Claude-Sonnet-4.5", "claude-sonnet-4-5"),
            ("claude-opus-4-6[1m]", "claude-opus-4-6"),
            ("claude-opus-4-1@20250805", "claude-opus-4-1-20250805"),
            ("gpt-5.1-codex-high", "gpt-5.1-codex"),
        ] {
            assert_eq!(price(spelling).unwrap(), price(listed).unwrap());
        }
        for unlisted in ["claude-opus-4-6-fast", "gpt-5.99", "gpt", "models", "as_of", "input", "\"", ""] {
            assert_eq!(price(unlisted), None, "{unlisted}");
        }
    }
}
