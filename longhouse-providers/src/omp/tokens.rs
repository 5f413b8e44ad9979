//! What each model call spent, and under which model, tier and plan.

use std::collections::BTreeMap;

use jiff::Timestamp;
use longhouse_core::{Billing, Response, Speed, Usage};
use serde::{Deserialize, Serialize};

use super::decode::Out;
use super::wire::{Line, Message};
use crate::common::wire::{Count, Raw, Str, try_parse};

/// `input` excludes the cache, and `output` includes reasoning.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tokens<'a> {
    input: Count,
    output: Count,
    cache_read: Count,
    cache_write: Count,
    /// pi's share of `cache_write` that lasts an hour.
    cache_write_1h: Count,
    /// omp's form of the same.
    cttl: Option<CacheLifetimes>,
    server: Option<ServerTools>,
    #[serde(borrow)]
    cost: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CacheLifetimes {
    ephemeral1h: Count,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ServerTools {
    web_search: Count,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Cost {
    total: f64,
    /// Without it, `total` is only the CLI's own estimate.
    #[serde(default)]
    total_from_provider: bool,
}

/// The settings in force.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Meter {
    model: Option<String>,
    /// The CLI's name for the service that runs the model.
    service: Option<String>,
    /// omp's service tier for each family of models.
    tiers: BTreeMap<String, String>,
}

impl Meter {
    /// A `model_change`. pi names the service apart; omp puts it first, and also sets models for other roles.
    pub(super) fn change_model(&mut self, line: &Line<'_>) {
        if let Some(model) = try_parse(line.model_id) {
            self.service = try_parse(line.provider);
            self.model = Some(model);
        } else if matches!(try_parse(line.role), None | Some("default"))
            && let Some(name) = try_parse::<Str>(line.model)
            && let Some((service, model)) = name.split_once('/')
        {
            self.service = Some(service.to_owned());
            self.model = Some(model.to_owned());
        }
    }

    /// A `service_tier_change`. Before there were families, the one tier was OpenAI's.
    pub(super) fn change_tiers(&mut self, tiers: Raw<'_>) {
        let single = || Some([("openai".to_owned(), try_parse(tiers)?)].into());
        self.tiers = try_parse(tiers).or_else(single).unwrap_or_default();
    }

    pub(super) fn message(&mut self, message: &Message<'_>, at: Option<Timestamp>, out: &mut Out<'_>) {
        if let Some(model) = try_parse(message.model) {
            self.service = try_parse(message.provider);
            self.model = Some(model);
        }
        let id = try_parse::<Str>(message.response_id);
        let Some(response) = report_usage(message.usage, id.as_deref(), self.model.as_deref(), at, out) else { return };
        response.billing = billing(self.service.as_deref());
        // omp notes when a server refused the faster tier.
        let refused = try_parse::<Vec<&str>>(message.disabled_features).is_some_and(|list| list.contains(&"priority"));
        response.speed = if refused { Speed::Standard } else { self.speed() };
    }

    /// A call that is no turn, such as a summary. It ran on the model in force unless it names
    /// another, which does not become the session's.
    pub(super) fn side_call(&self, line: &Line<'_>, at: Option<Timestamp>, out: &mut Out<'_>) {
        let Some(response) = report_usage(line.usage, line.id.as_deref(), None, at, out) else { return };
        if let Some(model) = try_parse(line.model) {
            response.model = Some(model);
            response.billing = billing(try_parse(line.provider));
        } else {
            response.model = self.model.clone();
            response.billing = billing(self.service.as_deref());
        }
    }

    fn speed(&self) -> Speed {
        let family = match self.service.as_deref() {
            Some("openai" | "openai-codex") => "openai",
            Some("google" | "google-vertex") => "google",
            Some("anthropic") => "anthropic",
            _ => return Speed::Standard,
        };
        match self.tiers.get(family).map(String::as_str) {
            Some("priority") => Speed::Fast,
            Some("flex") if family != "anthropic" => Speed::Flex,
            _ => Speed::Standard,
        }
    }
}

/// These services take only a plan's sign-in. The others also take a key, and the record does not say which was used.
fn billing(service: Option<&str>) -> Option<Billing> {
    matches!(service?, "openai-codex" | "google-antigravity").then_some(Billing::Subscription)
}

/// Reports the tokens of a model call, unless a fork only copied it.
fn report_usage<'o>(
    tokens: Raw<'_>,
    call: Option<&str>,
    model: Option<&str>,
    at: Option<Timestamp>,
    out: &'o mut Out<'_>,
) -> Option<&'o mut Response> {
    let tokens: Tokens = try_parse(tokens)?;
    let written = tokens.cache_write.or_zero();
    let for_an_hour = tokens.cache_write_1h.0.or_else(|| tokens.cttl?.ephemeral1h.0).unwrap_or(0).min(written);
    let usage = Usage::new(tokens.input.or_zero(), tokens.output.or_zero(), tokens.cache_read.or_zero())
        .with_cache_writes(written - for_an_hour, for_an_hour);

    let facts = out.facts();
    let inherited = facts.parent.is_some() && at.is_some() && at < facts.opened_at;
    if inherited || usage.total() == 0 {
        return None;
    }
    // The id is built from the time and the counts. Message ids change when the CLI upgrades an old file,
    // and some gateways repeat response ids.
    let millis = at.map_or(0, Timestamp::as_millisecond);
    let id = format!("{millis} {} {} {}", call.unwrap_or_default(), usage.input, usage.output);
    let response = out.response(id, model, usage);
    response.searches = tokens.server.map_or(0, |server| server.web_search.or_zero().try_into().unwrap_or(u32::MAX));
    response.billed_usd = try_parse::<Cost>(tokens.cost).filter(|cost| cost.total_from_provider).map(|cost| cost.total);
    Some(response)
}
