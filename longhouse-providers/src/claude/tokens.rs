//! What each model response spent, and which lines are one response.

use jiff::Timestamp;
use longhouse_core::{Billing, Speed, Usage};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Out;
use super::loose::{Object, Text};
use super::wire::{Line, Message};
use crate::common::wire::{Count, shaped, time};

/// Amazon Bedrock and Google Vertex mark their ids, and bill by the token. No record shows a subscription.
const CLOUD_ID_PREFIXES: &[&str] = &["msg_bdrk_", "msg_vrtx_"];

/// A message's `usage`, or one of its `iterations`.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Tokens<'a> {
    input_tokens: Count,
    output_tokens: Count,
    cache_read_input_tokens: Count,
    cache_creation_input_tokens: Count,
    cache_creation: Object<CacheWrites>,

    speed: Text<'a>,
    service_tier: Text<'a>,
    server_tool_use: Object<ServerToolUse>,
    iterations: Option<&'a RawValue>,

    #[serde(rename = "type")]
    kind: Text<'a>,
    model: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CacheWrites {
    ephemeral_5m_input_tokens: Count,
    ephemeral_1h_input_tokens: Count,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ServerToolUse {
    web_search_requests: Count,
}

impl Tokens<'_> {
    fn usage(&self) -> Usage {
        let writes = self.cache_creation.0.as_ref();
        let five_minutes = writes.map_or(0, |writes| writes.ephemeral_5m_input_tokens.or_zero());
        let one_hour = writes.map_or(0, |writes| writes.ephemeral_1h_input_tokens.or_zero());
        // Older records have only the total.
        let remainder = self.cache_creation_input_tokens.or_zero().saturating_sub(one_hour);
        Usage::new(self.input_tokens.or_zero(), self.output_tokens.or_zero(), self.cache_read_input_tokens.or_zero())
            .with_cache_writes(five_minutes.max(remainder), one_hour)
    }

    /// The `priority` service tier is reserved capacity, which has no list price of its own.
    fn speed(&self) -> Speed {
        match (self.speed.text(), self.service_tier.text()) {
            (Some("fast"), _) => Speed::Fast,
            (_, Some("batch" | "flex")) => Speed::Flex,
            _ => Speed::Standard,
        }
    }

    fn searches(&self) -> u32 {
        let count = self.server_tool_use.0.as_ref().map_or(0, |used| used.web_search_requests.or_zero());
        u32::try_from(count).unwrap_or(u32::MAX)
    }

    /// The billed requests that make up the response. Its own counts leave out those of an advisor, of a
    /// compaction and of a model that declined, and add up the rest.
    fn requests(&self) -> Vec<Self> {
        let mut requests: Vec<Self> = shaped(self.iterations).unwrap_or_default();
        // A model that declines before it writes anything is not billed.
        let fell_back = requests.iter().any(|request| request.kind.text() == Some("fallback_message"));
        requests.retain(|request| request.usage().total() > 0 && !(fell_back && request.output_tokens.or_zero() == 0));
        requests
    }

    fn is_side_request(&self) -> bool {
        matches!(self.kind.text(), Some("advisor_message" | "compaction"))
    }
}

/// Gives each response an identity. A response is written as several lines with one `message.id`, but
/// some gateways give that same id to every response.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Responses {
    last: Option<Last>,
    since: Since,
}

#[derive(Serialize, Deserialize)]
struct Last {
    id: String,
    request: Option<String>,
    key: String,
    input: u64,
    /// When its latest line was written.
    at: Option<Timestamp>,
}

/// What has come since the model's last line, least first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Since {
    #[default]
    Nothing,
    /// Tools run while a response streams, so their results can lie between its lines.
    ToolOutput,
    Prompt,
}

impl Responses {
    pub(super) fn note(&mut self, input: Since) {
        self.since = self.since.max(input);
    }

    /// Reports what a line says that its response spent. `relayed` is as in [`longhouse_core::Response`].
    pub(super) fn report(&mut self, line: &Line<'_>, message: &Message<'_>, relayed: bool, out: &mut Out<'_>) {
        let model = message.model.text();
        let answering = if relayed || model.is_none() { out.facts().model.take() } else { model.map(str::to_owned) };
        self.report_requests(line, message, relayed, out);
        out.facts().model = answering;
    }

    fn report_requests(&mut self, line: &Line<'_>, message: &Message<'_>, relayed: bool, out: &mut Out<'_>) {
        let id = message.id.text().or(line.request_id.text()).or(line.uuid.text());
        let (Some(id), Some(tokens)) = (id, &message.usage.0) else { return };
        let (usage, requests) = (tokens.usage(), tokens.requests());
        let refused_at_once = message.stop_reason.text() == Some("refusal") && usage.output == 0;
        if refused_at_once || (usage.total() == 0 && requests.is_empty() && tokens.searches() == 0) {
            return;
        }
        let key = self.identify(id, usage.total().saturating_sub(usage.output), line, message);

        // One request says nothing more than the response's own counts, which are the fuller record.
        let (side, own): (Vec<_>, Vec<_>) = requests.iter().partition(|request| request.is_side_request());
        let own = if own.len() > 1 || (usage.total() == 0 && !own.is_empty()) { own } else { vec![tokens] };
        for (index, request) in own.into_iter().chain(side).enumerate() {
            let key = if index == 0 { key.clone() } else { format!("{key}#{index}") };
            let response = out.response(key, request.model.text().or(message.model.text()), request.usage());
            response.relayed = relayed;
            response.billing = CLOUD_ID_PREFIXES.iter().any(|prefix| id.starts_with(prefix)).then_some(Billing::Api);
            if request.kind.text() != Some("advisor_message") {
                response.speed = tokens.speed();
            }
            if index == 0 {
                response.searches = tokens.searches();
            }
        }
    }

    /// The key is not scoped by session, so that a copy without a fork's marks still counts once.
    fn identify(&mut self, id: &str, input: u64, line: &Line<'_>, message: &Message<'_>) -> String {
        let (at, request) = (time(line.timestamp.text()), line.request_id.text());
        let looks_unique = id.starts_with("msg_") || id.len() >= 20;
        let since = std::mem::take(&mut self.since);
        let same_id = self.last.as_mut().filter(|last| last.id == id);
        let is_repeated = same_id.is_some();
        if let Some(last) = same_id.filter(|last| last.request.as_deref() == request) {
            let is_call = message.content.0.first().is_some_and(|block| block.kind() == "tool_use");
            let is_written_again = last.input == input && at.is_some() && at <= last.at && since == Since::Prompt;
            let continues = match since {
                Since::Nothing => true,
                Since::ToolOutput if request.is_some() && looks_unique => true,
                Since::ToolOutput => last.input == input && (looks_unique || is_call),
                Since::Prompt => is_written_again,
            };
            if continues {
                last.at = last.at.max(at);
                return last.key.clone();
            }
        }
        let key = if looks_unique && !is_repeated {
            format!("{id}/{input}")
        } else {
            format!("{id}/{input}/{}", line.timestamp.text().or(line.uuid.text()).unwrap_or_default())
        };
        self.last = Some(Last { id: id.into(), request: request.map(str::to_owned), key: key.clone(), input, at });
        key
    }
}
