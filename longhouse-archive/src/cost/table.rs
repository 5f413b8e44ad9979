//! One table of prices. A model's entry stays text until it is asked for.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use jiff::civil::Date;
use jiff::tz::Offset;
use schemars::JsonSchema;
use serde::ser::Error as _;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;

use super::entry::{Moment, PriceEntry};
use super::names::{self, Variant};
use super::price::Price;

pub(super) const SHIPPED_JSON: &str = include_str!("../../data/model-prices.json");
const FORM: &str = r#"{"as_of": "2026-10-26", "models": {"NAME": {"input": 3, "output": 15, "cache_read": 0.3}}}"#;

/// The table of this release. It is read only when a price is wanted.
pub(super) static SHIPPED: LazyLock<Table> = LazyLock::new(|| Table::shipped().expect("the shipped table is tested"));

/// Where a table of prices comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct PriceSource {
    /// The day on which its prices were current.
    #[schemars(with = "longhouse_core::schema::Date")]
    pub as_of: Date,
    /// Its publisher, or the file that it was loaded from.
    pub source: String,
    /// The terms that travel with it.
    pub notice: Option<String>,
}

#[derive(Debug, Serialize)]
pub(super) struct Table {
    #[serde(flatten)]
    pub(super) source: PriceSource,
    #[serde(serialize_with = "serialize_entries")]
    pub(super) models: Entries,
}

/// Each model's JSON, by [`names::key`].
type Entries = BTreeMap<String, Cow<'static, str>>;

fn serialize_entries<S: Serializer>(entries: &Entries, serializer: S) -> Result<S::Ok, S::Error> {
    let as_json = entries.iter().map(|(key, entry)| Ok((key, serde_json::from_str::<&RawValue>(entry)?)));
    as_json.collect::<serde_json::Result<BTreeMap<_, _>>>().map_err(S::Error::custom)?.serialize(serializer)
}

#[derive(Deserialize)]
#[serde(expecting = "a table of prices")]
struct TableFile<P> {
    as_of: Moment,
    source: Option<String>,
    notice: Option<String>,
    models: BTreeMap<String, P>,
    #[serde(default)]
    aliases: BTreeMap<String, String>,
}

impl Table {
    /// Every listing needs this table, and parsing all of its JSON would be a tenth of the command's time. So the file
    /// ends with its models, one on each line, and is only split.
    fn shipped() -> Option<Self> {
        let (head, lines) = SHIPPED_JSON.split_once(r#""models": {"#)?;
        let source = Self::unchecked(format!(r#"{head}"models": {{}}}}"#).as_bytes()).ok()?.source;
        let entries = lines.lines().filter_map(|line| line.strip_prefix('"')?.split_once('"'));
        let models = entries.map(|(name, rest)| (names::key(name), rest.trim_matches([':', ',']).into())).collect();
        Some(Self { source, models })
    }

    /// Reads a table that a person wrote, and refuses it if any price is wrong.
    pub(super) fn checked(json: &[u8]) -> Result<Self, String> {
        serde_json::from_slice::<TableFile<Price>>(json).map_err(|error| format!("{error}; the form is {FORM}"))?;
        Self::unchecked(json)
    }

    /// Reads a table that Longhouse wrote.
    pub(super) fn unchecked(json: &[u8]) -> Result<Self, String> {
        let TableFile::<Box<RawValue>> { as_of, source, notice, models, aliases } =
            serde_json::from_slice(json).map_err(|error| error.to_string())?;
        let as_of = Offset::UTC.to_datetime(as_of.0).date();
        let models =
            models.into_iter().map(|(name, entry)| (names::key(&name), entry.get().to_owned().into())).collect();
        let mut table = Self { source: PriceSource { as_of, source: source.unwrap_or_default(), notice }, models };
        for (alias, model) in aliases {
            let mut spellings = names::spellings(&model);
            spellings.retain(|(_, variant)| *variant == Variant::Plain);
            let find = |table: &Self| spellings.iter().find_map(|(key, _)| table.models.get(key).cloned());
            let entry = find(&table).or_else(|| find(&SHIPPED));
            let entry = entry.ok_or_else(|| format!("the alias {alias:?} names {model:?}, which has no price"))?;
            table.models.insert(names::key(&alias), entry);
        }
        Ok(table)
    }
}

/// A model's listing under the most exact of its spellings, from the first table that has it.
pub(super) fn find(tables: &[&Table], model: &str) -> Option<(PriceEntry, Variant)> {
    names::spellings(model).into_iter().find_map(|(key, variant)| {
        let entry = tables.iter().find_map(|table| table.models.get(&key))?;
        Some((serde_json::from_str(entry).ok()?, variant))
    })
}
