//! Questions to the whole archive.

use camino::Utf8PathBuf;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use longhouse_archive::{Filter, Grouping, Hit, Query, RecallOptions};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::filters::{Filters, Paged};
use crate::http::{Access, ApiError, Call, Nothing, Result, Route, json};

const DEFAULT_HITS: usize = 20;
const DEFAULT_PASSAGES: usize = 5;

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/api/search", Access::READERS, search).about("Find sessions by their words, best first", "[Hit]"),
        Route::get("/api/recall", Access::READERS, recall).about("Find passages that answer a question", "Passages"),
        Route::get("/api/files", Access::READERS, files).about("Find who changed or read a file", "[FileHit]"),
        Route::get("/api/usage", Access::READERS, usage).about("Tokens, and tracked and actual cost", "UsageReport"),
        Route::get("/api/tripwires", Access::READERS, tripwires).about("What is or may be over a limit", "[Trip]"),
        Route::get("/api/prices", Access::READERS, prices).about("Where the prices come from", "[PriceSource]"),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Search {
    /// Words that must all occur in a session. Quotes make a phrase, and a final `*` matches any ending.
    #[serde(default)]
    q: String,
    #[serde(flatten)]
    paged: Paged,
}

#[derive(Serialize)]
struct Highlighted {
    #[serde(flatten)]
    hit: Hit,
    highlights: Vec<[usize; 2]>,
    title_highlights: Vec<[usize; 2]>,
}

fn search(call: &Call, input: Search) -> Result {
    let query = Query::new(&input.q);
    let hits =
        input.paged.page(call, DEFAULT_HITS, |filter| call.archive(|archive| Ok(archive.search(&query, &filter)?)))?;
    let highlighted = hits.into_iter().map(|hit| Highlighted {
        highlights: highlights(&query, hit.snippet.as_deref().unwrap_or_default()),
        title_highlights: highlights(&query, hit.session.summary.title.as_deref().unwrap_or_default()),
        hit,
    });
    json(&highlighted.collect::<Vec<_>>())
}

/// The start and end of each match in UTF-16 units, by which a browser slices text.
fn highlights(query: &Query, text: &str) -> Vec<[usize; 2]> {
    let units = |bytes: usize| text[..bytes].encode_utf16().count();
    query.highlights(text).into_iter().map(|found| [units(found.start), units(found.end)]).collect()
}

#[derive(Deserialize, JsonSchema)]
struct Recall {
    /// A question in plain words.
    #[serde(default)]
    q: String,
    /// The most bytes of text in all passages together, from 200 to 1000000; 6000 by default.
    budget: Option<usize>,
    /// How many prompts or final replies to add on each side of a match; 1 by default.
    context: Option<usize>,
    #[serde(flatten)]
    filters: Filters,
}

fn recall(call: &Call, input: Recall) -> Result {
    let (mut filter, mut options) = (input.filters.filter(call, DEFAULT_PASSAGES)?, RecallOptions::default());
    filter.limit.get_or_insert(usize::MAX);
    (options.budget, options.context_turns) = (input.budget.unwrap_or(6_000), input.context.unwrap_or(1));
    if !(200..=1_000_000).contains(&options.budget) {
        return Err(ApiError::invalid("`budget` must be from 200 to 1000000"));
    }
    call.archive(|archive| json(&json!({ "passages": archive.recall(&input.q, &filter, &options)? })))
}

#[derive(Deserialize, JsonSchema)]
struct Files {
    /// A file or folder. A relative one starts from each session's own folder.
    path: String,
    /// Another spelling of it, as with its links followed.
    also: Option<String>,
    #[serde(flatten)]
    paged: Paged,
}

fn files(call: &Call, input: Files) -> Result {
    let spellings: Vec<_> = [input.path].into_iter().chain(input.also).map(Utf8PathBuf::from).collect();
    json(&input.paged.page(call, 0, |filter| call.archive(|archive| Ok(archive.files(&spellings, &filter)?)))?)
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum By {
    #[default]
    Day,
    Week,
    Month,
    Project,
    Model,
    Provider,
    Session,
}

#[derive(Deserialize, JsonSchema)]
struct Period {
    /// Where a day begins: a name such as `Europe/Oslo`, or an offset such as `+05:30`. The host's by default.
    zone: Option<String>,
    #[serde(flatten)]
    filters: Filters,
}

impl Period {
    fn resolve(self, call: &Call) -> Result<(Filter, ZonedDateTime)> {
        let named = self.zone.map(|zone| DateTimeParser::new().parse_time_zone(zone)).transpose();
        let zone = named.map_err(ApiError::invalid)?.unwrap_or_else(TimeZone::system);
        let now = Timestamp::now().to_zoned_datetime(zone);
        Ok((self.filters.filter_at(call, 0, &now)?, now))
    }
}

#[derive(Deserialize, JsonSchema)]
struct Usage {
    /// What each row stands for.
    #[serde(default)]
    by: By,
    #[serde(flatten)]
    period: Period,
}

fn usage(call: &Call, input: Usage) -> Result {
    let by = match input.by {
        By::Day => Grouping::Day,
        By::Week => Grouping::Week,
        By::Month => Grouping::Month,
        By::Project => Grouping::Project,
        By::Model => Grouping::Model,
        By::Provider => Grouping::Provider,
        By::Session => Grouping::Session,
    };
    let (filter, now) = input.period.resolve(call)?;
    call.archive(|archive| json(&archive.usage(by, &filter, now.time_zone())?))
}

fn tripwires(call: &Call, period: Period) -> Result {
    let ((mut filter, now), machine) = (period.resolve(call)?, call.machine()?);
    if filter.since.is_none() && filter.until.is_none() {
        filter.since = Some(now.start_of_day().map_err(ApiError::failed)?.timestamp());
    }
    call.archive(|archive| json(&archive.check_tripwires(&machine.config().tripwires, &filter, now.time_zone())?))
}

fn prices(call: &Call, _: Nothing) -> Result {
    json(&call.machine()?.pricing().prices.sources())
}
