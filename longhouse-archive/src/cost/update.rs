//! Bringing the tables up to date from models.dev's catalogue.
//!
//! The catalogue has only today's prices, and none for searches or one-hour cache writes. So it is
//! laid over what is known already, which keeps its history.

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::Date;
use jiff::tz::Offset;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::entry::{Moment, PriceEntry, PromptSize, Rate};
use super::names::{self, Variant};
use super::table::{self, PriceSource, SHIPPED, Table};

/// The sellers, as models.dev names them, whose price is a model's list price. The last also resell.
#[rustfmt::skip]
const VENDORS: [&str; 12] = [
    "anthropic", "openai", "google", "xai", "deepseek", "zai", "moonshotai", "minimax", "xiaomi", "meta", "mistral",
    "alibaba",
];
/// Of the resellers, these are asked first. They are also the ones whose price of 0 is not a subscription's.
const ROUTERS: [&str; 2] = ["opencode", "openrouter"];
const FORM: &str = r#"{"VENDOR": {"models": {"NAME": {"cost": {"input": 3, "output": 15}}}}}"#;

#[derive(Deserialize)]
struct Seller<'a> {
    #[serde(borrow)]
    models: BTreeMap<String, &'a RawValue>,
}

#[derive(Deserialize)]
struct CatalogueModel {
    cost: CatalogueCost,
    experimental: Option<Experimental>,
}

#[derive(Deserialize)]
struct Experimental {
    #[serde(default)]
    modes: BTreeMap<String, CatalogueMode>,
}

#[derive(Deserialize)]
struct CatalogueMode {
    cost: Option<CatalogueCost>,
}

#[derive(Deserialize)]
struct CatalogueCost {
    input: Rate,
    output: Rate,
    cache_read: Option<Rate>,
    cache_write: Option<Rate>,
    #[serde(default)]
    tiers: Vec<CatalogueCost>,
    tier: Option<Threshold>,
    /// The forerunner of `tiers`, which is also written for a tier that starts later.
    context_over_200k: Option<Box<CatalogueCost>>,
}

#[derive(Deserialize)]
struct Threshold {
    size: PromptSize,
}

impl From<CatalogueCost> for PriceEntry {
    fn from(
        CatalogueCost { input, output, cache_read, cache_write, tiers, tier, context_over_200k }: CatalogueCost,
    ) -> Self {
        let mut tiers: Vec<Self> = tiers.into_iter().map(Self::from).filter(|tier| tier.above.is_some()).collect();
        if tiers.is_empty() {
            tiers.extend(context_over_200k.map(|long| Self { above: Some(PromptSize(200_000)), ..Self::from(*long) }));
        }
        Self { input, output, cache_read, cache_write, tiers, above: tier.map(|tier| tier.size), ..Self::default() }
    }
}

impl From<CatalogueModel> for PriceEntry {
    fn from(model: CatalogueModel) -> Self {
        let mut modes = model.experimental.map(|experimental| experimental.modes).unwrap_or_default();
        let mut mode = |name: &str| modes.remove(name)?.cost.map(|cost| Box::new(Self::from(cost)));
        Self { fast: mode("fast").or_else(|| mode("priority")), flex: mode("flex"), ..Self::from(model.cost) }
    }
}

/// The table that replaces the saved update. `known` has the newest table first.
pub(super) fn apply(known: &[&Table], catalogue: &[u8], origin: &str, today: Date) -> Result<Table, String> {
    let sellers: BTreeMap<String, &RawValue> =
        serde_json::from_slice(catalogue).map_err(|error| format!("{error}; the form is {FORM}"))?;
    let newest = known[0].source.as_of;
    let source = PriceSource { as_of: today.max(newest), source: origin.into(), notice: SHIPPED.source.notice.clone() };

    // What an earlier update saved stays, unless a later release has listed the model since.
    let mut models: BTreeMap<_, _> = known.iter().rev().flat_map(|table| table.models.clone()).collect();
    models.retain(|key, entry| SHIPPED.models.get(key).is_none_or(|shipped| *shipped != *entry));
    let mut update = Table { source, models };

    if sellers.contains_key("as_of") {
        update.models.extend(Table::checked(catalogue)?.models);
        return Ok(update);
    }
    let offers = offers(&sellers);
    if offers.is_empty() {
        return Err(format!("it lists no model with a price; the form is {FORM}"));
    }
    let start = |day: Date| Offset::UTC.to_timestamp(day.into()).map(Moment).map_err(|error| error.to_string());
    let since = start(newest)?;
    let now = start(update.source.as_of)?;
    let mut priced = BTreeSet::new();
    for (seller, name, offer) in offers {
        let key = names::key(&name);
        let is_free = offer.input == Rate(0) && offer.output == Rate(0);
        let is_vendor = VENDORS.contains(&seller);
        // A name such as `auto` could be anybody's.
        let is_credible = is_vendor || (name != "auto" && (!is_free || ROUTERS.contains(&seller)));
        if !is_credible || !priced.insert(key.clone()) {
            continue;
        }
        let listing = match table::find(known, &name) {
            Some((old, Variant::Plain)) if is_vendor && !is_free => {
                Some(revised(old.clone(), offer, since, now)).filter(|new| *new != old)
            }
            // A reseller's price is kept up to date only where it is the one in use.
            Some((old, Variant::Plain)) if old.vendor.as_deref() == Some(seller) => {
                Some(revised(old, offer, since, now))
            }
            Some(_) => None,
            None if !is_vendor && table::find(&[&update], &name).is_some() => None,
            None => Some(PriceEntry { vendor: Some(seller.to_owned()), ..offer }),
        };
        if let Some(listing) = listing {
            update.models.insert(key, serde_json::to_string(&listing).map_err(|error| error.to_string())?.into());
        }
    }
    Ok(update)
}

/// Each seller's price for each model, the most trusted seller first. An entry with no usable price is passed over.
fn offers<'a>(sellers: &'a BTreeMap<String, &RawValue>) -> Vec<(&'a str, String, PriceEntry)> {
    let mut offers = Vec::new();
    for (seller, entry) in sellers {
        let Ok(Seller { models }) = serde_json::from_str(entry.get()) else { continue };
        for (name, entry) in models {
            if let Ok(model) = serde_json::from_str::<CatalogueModel>(entry.get()) {
                let unrouted = name.rsplit_once('/').map_or(&*name, |(_, name)| name);
                offers.push((seller.as_str(), unrouted.to_owned(), model.into()));
            }
        }
    }
    let rank = |seller: &str| VENDORS.iter().chain(&ROUTERS).position(|known| *known == seller).unwrap_or(usize::MAX);
    offers.sort_by_key(|(seller, ..)| rank(seller));
    offers
}

/// `old`, with the rates of `offer` from `since` on, unless they are the ones that it has for `now`.
fn revised(mut old: PriceEntry, mut offer: PriceEntry, since: Moment, now: Moment) -> PriceEntry {
    let service_tier = |old: Option<Box<PriceEntry>>, offer: Option<Box<PriceEntry>>| match (old, offer) {
        (Some(old), Some(offer)) => Some(Box::new(revised(*old, *offer, since, now))),
        (old, offer) => old.or(offer),
    };
    let fast = service_tier(old.fast.take(), offer.fast.take());
    let flex = service_tier(old.flex.take(), offer.flex.take());
    let current = in_force(&old, now);
    if agrees(current, &offer) {
        return PriceEntry { fast, flex, ..old };
    }
    let cache_write_long_multiple = current.cache_write_long_multiple;
    let hours = current.hours.clone();
    let mut earlier: Vec<_> = old.earlier.iter().filter(|period| period.until <= Some(since)).cloned().collect();
    if earlier.iter().all(|period| period.until != Some(since)) {
        let last = in_force(&old, since).clone();
        earlier.push(PriceEntry { until: Some(since), earlier: Vec::new(), web_search: None, vendor: None, ..last });
    }
    let PriceEntry { web_search, vendor, .. } = old;
    PriceEntry { cache_write_long_multiple, hours, earlier, web_search, vendor, fast, flex, ..offer }
}

fn in_force(listing: &PriceEntry, at: Moment) -> &PriceEntry {
    listing.earlier.iter().filter(|period| period.until > Some(at)).min_by_key(|period| period.until).unwrap_or(listing)
}

/// Whether an offer says nothing new. It may say less.
fn agrees(known: &PriceEntry, offer: &PriceEntry) -> bool {
    let is_known_tier =
        |tier: &PriceEntry| known.tiers.iter().any(|known| known.above == tier.above && agrees(known, tier));
    (known.input, known.output) == (offer.input, offer.output)
        && (offer.cache_read.is_none() || offer.cache_read == known.cache_read)
        && (offer.cache_write.is_none() || offer.cache_write == known.cache_write)
        && offer.tiers.iter().all(is_known_tier)
}
