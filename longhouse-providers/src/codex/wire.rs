//! The JSON of a rollout. Fields that are seldom wanted, or whose shape varies, are left raw.

use std::fmt;

use serde::de::{DeserializeSeed, Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::header::Header;
use crate::common::wire::{Raw, Str, TextOr, try_parse};

/// A raw string that is to be shown. Unlike `try_parse`, it fails on half a surrogate pair, so that
/// the record is repaired and offered again.
pub(super) fn string_field(raw: Raw<'_>) -> serde_json::Result<Str<'_>> {
    match raw {
        Some(json) if json.get().starts_with('"') => Str::deserialize(json),
        _ => Ok(Str::default()),
    }
}

/// One line. Its payload is read in the same pass, since Codex writes the type first.
#[derive(Default)]
pub(super) struct Line<'a> {
    pub(super) timestamp: Option<Str<'a>>,
    pub(super) ordinal: Option<u64>,
    pub(super) kind: Option<Str<'a>>,
    /// Absent in 0.20, where a line is itself a header or an item.
    pub(super) payload: Option<Payload<'a>>,
    /// `{"record_type":"state"}`, in 0.20.
    pub(super) is_state: bool,
    /// Longhouse's own mark on a line that it wrote from another provider's session.
    pub(super) is_carried: bool,
}

#[expect(
    clippy::large_enum_variant,
    reason = "one lives on the stack for each line, and a box would cost an allocation"
)]
pub(super) enum Payload<'a> {
    Header(Header<'a>),
    TurnContext(TurnContext<'a>),
    Item(Item<'a>),
    EventMsg(EventMsg<'a>),
    Usage(UsageRecord<'a>),
    Compacted(Compacted<'a>),
    AgentMessage(AgentMessage<'a>),
    Realtime(super::realtime::RealtimeItem<'a>),
    Bookkeeping,
    Unknown,
}

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "snake_case")]
enum Field {
    Timestamp,
    Ordinal,
    Type,
    Payload,
    RecordType,
    Carried,
    #[serde(other)]
    Other,
}

impl<'de> Deserialize<'de> for Line<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(LineVisitor)
    }
}

struct LineVisitor;

impl<'de> Visitor<'de> for LineVisitor {
    type Value = Line<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Line<'de>, A::Error> {
        let mut line = Line::default();
        let mut payload_before_type: Raw = None;
        while let Some(field) = map.next_key()? {
            match (field, &line.kind) {
                (Field::Timestamp, _) => line.timestamp = try_parse(map.next_value()?),
                (Field::Ordinal, _) => line.ordinal = try_parse(map.next_value()?),
                (Field::Type, _) => line.kind = map.next_value()?,
                (Field::Payload, Some(kind)) => line.payload = Some(map.next_value_seed(PayloadOf(kind))?),
                (Field::Payload, None) => payload_before_type = map.next_value()?,
                (Field::RecordType, _) => line.is_state = try_parse(map.next_value()?) == Some("state"),
                (Field::Carried, _) => line.is_carried = try_parse(map.next_value()?) == Some(true),
                (Field::Other, _) => {
                    map.next_value::<IgnoredAny>()?;
                }
            }
        }
        if let (Some(payload), Some(kind)) = (payload_before_type, &line.kind) {
            line.payload = Some(PayloadOf(kind).deserialize(payload).map_err(A::Error::custom)?);
        }
        Ok(line)
    }
}

struct PayloadOf<'k>(&'k str);

impl<'de> DeserializeSeed<'de> for PayloadOf<'_> {
    type Value = Payload<'de>;

    fn deserialize<D: Deserializer<'de>>(self, payload: D) -> Result<Payload<'de>, D::Error> {
        match self.0 {
            "response_item" => Deserialize::deserialize(payload).map(Payload::Item),
            "event_msg" => Deserialize::deserialize(payload).map(Payload::EventMsg),
            "token_usage_record" => Deserialize::deserialize(payload).map(Payload::Usage),
            "turn_context" => Deserialize::deserialize(payload).map(Payload::TurnContext),
            "session_meta" => Deserialize::deserialize(payload).map(Payload::Header),
            "compacted" => Deserialize::deserialize(payload).map(Payload::Compacted),
            "inter_agent_communication" => Deserialize::deserialize(payload).map(Payload::AgentMessage),
            "realtime_item" => Deserialize::deserialize(payload).map(Payload::Realtime),
            // `retained_context` repeats an answer that its tool's result holds too.
            "world_state" | "inter_agent_communication_metadata" | "retained_context" | "security_risk_score" => {
                IgnoredAny::deserialize(payload).map(|_| Payload::Bookkeeping)
            }
            _ => IgnoredAny::deserialize(payload).map(|_| Payload::Unknown),
        }
    }
}

/// A `response_item`: something that the model saw or said.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Item<'a> {
    #[serde(rename = "type")]
    pub(super) kind: Str<'a>,
    pub(super) role: Option<Str<'a>>,
    pub(super) content: Blocks<'a>,
    pub(super) summary: Blocks<'a>,
    pub(super) output: Blocks<'a>,
    pub(super) name: Option<Str<'a>>,
    pub(super) input: Option<Str<'a>>,
    pub(super) id: Raw<'a>,
    pub(super) call_id: Raw<'a>,
    pub(super) arguments: Raw<'a>,
    pub(super) action: Raw<'a>,
    pub(super) revised_prompt: Raw<'a>,
    pub(super) tools: Raw<'a>,
    #[serde(rename = "internal_chat_message_metadata_passthrough")]
    pub(super) provenance: Raw<'a>,
}

pub(super) type Blocks<'a> = TextOr<'a, Block<'a>>;

/// A part of a message or of a tool's output. An image's data is never read.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Block<'a> {
    #[serde(rename = "type")]
    pub(super) kind: Str<'a>,
    #[serde(alias = "refusal")]
    pub(super) text: Option<Str<'a>>,
}

impl Block<'_> {
    pub(super) fn is_image(&self) -> bool {
        matches!(&*self.kind, "input_image" | "image" | "local_image")
    }

    /// What is shown for a block that holds media.
    pub(super) fn placeholder(&self) -> Option<&'static str> {
        match &*self.kind {
            _ if self.is_image() => Some("[image]"),
            "input_audio" | "audio" => Some("[audio]"),
            "input_file" | "resource" | "resource_link" => Some("[file]"),
            _ => None,
        }
    }
}

/// An `event_msg`, or the item within one: something that the UI showed. Most repeat an [`Item`].
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct EventMsg<'a> {
    #[serde(rename = "type")]
    pub(super) kind: Str<'a>,
    pub(super) item: Option<Box<EventMsg<'a>>>,
    pub(super) id: Raw<'a>,
    pub(super) call_id: Raw<'a>,
    pub(super) turn_id: Raw<'a>,
    pub(super) info: Raw<'a>,
    pub(super) rate_limits: Raw<'a>,
    pub(super) thread_settings: Raw<'a>,
    pub(super) num_turns: Raw<'a>,
    pub(super) reason: Raw<'a>,
    pub(super) error: Raw<'a>,
    pub(super) message: Raw<'a>,
    pub(super) content: Raw<'a>,
    pub(super) user_facing_hint: Raw<'a>,
    pub(super) status: Raw<'a>,
    pub(super) success: Raw<'a>,
    pub(super) exit_code: Raw<'a>,
    pub(super) command: Raw<'a>,
    pub(super) parsed_cmd: Raw<'a>,
    pub(super) cwd: Raw<'a>,
    pub(super) aggregated_output: Raw<'a>,
    pub(super) changes: Raw<'a>,
    pub(super) stdout: Raw<'a>,
    pub(super) stderr: Raw<'a>,
    pub(super) tool: Raw<'a>,
    pub(super) arguments: Raw<'a>,
    pub(super) result: Raw<'a>,
    pub(super) query: Raw<'a>,
    pub(super) path: Raw<'a>,
    pub(super) invocation: Raw<'a>,
    pub(super) source: Raw<'a>,
    pub(super) thread_name: Raw<'a>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct TurnContext<'a> {
    pub(super) cwd: Raw<'a>,
    pub(super) model: Raw<'a>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct UsageRecord<'a> {
    pub(super) thread_id: Option<Str<'a>>,
    pub(super) turn_id: Raw<'a>,
    pub(super) response_id: Raw<'a>,
    pub(super) model: Raw<'a>,
    pub(super) usage: super::tokens::Counts,
    pub(super) thread_token_usage: Raw<'a>,
}

/// Its `replacement_history`, which repeats old prompts and their images, is passed over.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct Compacted<'a> {
    pub(super) message: Option<Str<'a>>,
}

/// An `inter_agent_communication`. Agents are named by their paths in the tree, such as `/root/counter`.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct AgentMessage<'a> {
    pub(super) author: Str<'a>,
    pub(super) recipient: Str<'a>,
    pub(super) content: Blocks<'a>,
    pub(super) encrypted_content: Raw<'a>,
    pub(super) trigger_turn: Raw<'a>,
}

/// The one JSON document that the TypeScript CLI wrote for a session.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct Document<'a> {
    pub(super) session: Header<'a>,
    pub(super) items: Vec<&'a RawValue>,
}
