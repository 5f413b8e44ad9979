//! Reports each model response once, though it is written as several lines.

use jiff::Timestamp;
use longhouse_core::Billing;
use serde::{Deserialize, Serialize};

use super::Out;
use super::wire::{Line, Message};
use crate::common::wire::time;

/// Amazon Bedrock and Google Vertex mark their ids, and bill by the token. No record shows a subscription.
const CLOUD_ID_PREFIXES: &[&str] = &["msg_bdrk_", "msg_vrtx_"];

/// Gives each response an identity. A response is written as several lines with one `message.id`, but
/// some gateways give that same id to every response.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Responses {
    last: Option<LastResponse>,
    since: InputSince,
}

#[derive(Serialize, Deserialize)]
struct LastResponse {
    id: String,
    request: Option<String>,
    key: String,
    input: u64,
    /// When its latest line was written.
    at: Option<Timestamp>,
}

/// The strongest kind of input that has come since the model's last line, weakest first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum InputSince {
    #[default]
    Nothing,
    /// Tools run while a response streams, so their results can lie between its lines.
    ToolOutput,
    Prompt,
}

impl Responses {
    pub(super) fn note(&mut self, input: InputSince) {
        self.since = self.since.max(input);
    }

    /// Reports what a line says that its response spent. `relayed` is as in [`longhouse_core::Response`].
    pub(super) fn report(&mut self, line: &Line<'_>, message: &Message<'_>, relayed: bool, out: &mut Out<'_>) {
        let model = message.model.text();
        // Reporting sets the session's model, which a subagent, an advisor or a fallback must not change.
        let session_model =
            if relayed || model.is_none() { out.facts().model.take() } else { model.map(str::to_owned) };
        self.report_requests(line, message, relayed, out);
        out.facts().model = session_model;
    }

    fn report_requests(&mut self, line: &Line<'_>, message: &Message<'_>, relayed: bool, out: &mut Out<'_>) {
        let id = message.id.text().or(line.request_id.text()).or(line.uuid.text());
        let (Some(id), Some(tokens)) = (id, &message.usage.value) else { return };
        let usage = tokens.usage();
        let requests = tokens.requests();
        let refused_at_once = message.stop_reason.text() == Some("refusal") && usage.output == 0;
        if refused_at_once || (usage.total() == 0 && requests.is_empty() && tokens.searches() == 0) {
            return;
        }
        let key = self.identify(id, usage.total().saturating_sub(usage.output), line, message);

        // With a single request of its own, the response's counts are used, since they have more detail.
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

    /// Returns the key of the response that this line belongs to. The key does not include the session,
    /// so a response that was copied into another session without a fork's marks still counts once.
    fn identify(&mut self, id: &str, input: u64, line: &Line<'_>, message: &Message<'_>) -> String {
        let at = time(line.timestamp.text());
        let request = line.request_id.text();
        let looks_unique = id.starts_with("msg_") || id.len() >= 20;
        let since = std::mem::take(&mut self.since);
        let same_id = self.last.as_mut().filter(|last| last.id == id);
        let is_repeated = same_id.is_some();
        if let Some(last) = same_id.filter(|last| last.request.as_deref() == request) {
            let is_call = message.content.blocks.first().is_some_and(|block| block.kind() == "tool_use");
            let is_written_again = last.input == input && at.is_some() && at <= last.at && since == InputSince::Prompt;
            let continues = match since {
                InputSince::Nothing => true,
                InputSince::ToolOutput if request.is_some() && looks_unique => true,
                InputSince::ToolOutput => last.input == input && (looks_unique || is_call),
                InputSince::Prompt => is_written_again,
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
        self.last =
            Some(LastResponse { id: id.into(), request: request.map(str::to_owned), key: key.clone(), input, at });
        key
    }
}
