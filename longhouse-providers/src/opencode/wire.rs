//! The JSON of kept rows. A field whose shape varies, or matters little, is left raw.

use longhouse_core::{Billing, Speed, Usage};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::rows::{Owner, Table};
use crate::common::wire::{Count, Str, or_default, try_parse};

/// A row as [`TableRow`](super::rows::TableRow) wrote it.
#[derive(Deserialize)]
pub(super) struct StoredRow<'a> {
    pub(super) table: Table,
    #[serde(borrow)]
    pub(super) columns: Columns<'a>,
    pub(super) data: Option<&'a RawValue>,
    /// Only its presence matters here.
    pub(super) exact: Option<&'a RawValue>,
    #[serde(default)]
    pub(super) removed: bool,
    pub(super) owner: Option<Owner>,
    #[serde(default)]
    pub(super) parts: Vec<StoredRow<'a>>,
    #[serde(default)]
    pub(super) duplicate: bool,
    pub(super) migrated_at: Option<i64>,
    pub(super) own_cost: Option<f64>,
}

/// SQLite lets any column hold any type.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Columns<'a> {
    #[serde(borrow, deserialize_with = "or_default")]
    pub(super) id: Str<'a>,
    #[serde(deserialize_with = "or_default")]
    pub(super) message_id: Str<'a>,
    #[serde(deserialize_with = "or_default")]
    pub(super) parent_id: Option<Str<'a>>,
    #[serde(deserialize_with = "or_default")]
    pub(super) fork_session_id: Option<Str<'a>>,
    #[serde(deserialize_with = "or_default")]
    pub(super) directory: Option<Str<'a>>,
    /// Where `directory` is within its repository.
    #[serde(deserialize_with = "or_default")]
    pub(super) path: Str<'a>,
    #[serde(deserialize_with = "or_default")]
    pub(super) title: Str<'a>,
    #[serde(deserialize_with = "or_default")]
    pub(super) revert: Str<'a>,
    #[serde(rename = "type", deserialize_with = "or_default")]
    pub(super) kind: Str<'a>,
    #[serde(alias = "enqueued_seq", deserialize_with = "or_default")]
    pub(super) seq: i64,
    #[serde(deserialize_with = "or_default")]
    pub(super) time_created: Option<i64>,
}

/// The fields of an object that a database has as columns.
#[derive(Default, Deserialize)]
pub(super) struct ObjectColumns<'a> {
    #[serde(borrow)]
    pub(super) id: Option<&'a RawValue>,
    #[serde(rename = "messageID")]
    pub(super) message: Option<&'a RawValue>,
    #[serde(rename = "parentID")]
    pub(super) parent: Option<&'a RawValue>,
    pub(super) directory: Option<&'a RawValue>,
    pub(super) location: Option<&'a RawValue>,
    pub(super) fork: Option<&'a RawValue>,
    #[serde(rename = "type")]
    pub(super) kind: Option<&'a RawValue>,
    pub(super) title: Option<&'a RawValue>,
    pub(super) revert: Option<&'a RawValue>,
    pub(super) time: Option<&'a RawValue>,
}

/// Where a staged undo ends the live thread.
#[derive(Deserialize)]
pub(super) struct Revert {
    #[serde(rename = "messageID")]
    pub(super) message: String,
    #[serde(rename = "partID")]
    pub(super) part: Option<String>,
    #[serde(skip)]
    pub(super) is_v2: bool,
}

/// A row of `message` or of `session_message`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Message<'a> {
    #[serde(borrow)]
    pub(super) role: Option<Str<'a>>,
    #[serde(rename = "parentID", deserialize_with = "or_default")]
    pub(super) parent: Option<Str<'a>>,
    #[serde(rename = "modelID", deserialize_with = "or_default")]
    model_id: Option<Str<'a>>,
    #[serde(rename = "providerID", deserialize_with = "or_default")]
    vendor: Option<Str<'a>>,
    #[serde(deserialize_with = "or_default")]
    model: Model<'a>,
    #[serde(deserialize_with = "or_default")]
    native: Native<'a>,
    /// An object on a user's message, and `true` on a compaction's answer.
    pub(super) summary: Option<&'a RawValue>,
    cost: Option<&'a RawValue>,
    #[serde(deserialize_with = "or_default")]
    pub(super) tokens: Tokens,
    pub(super) time: Option<&'a RawValue>,
    pub(super) error: Option<&'a RawValue>,
}

impl Message<'_> {
    pub(super) fn is_summary(&self) -> bool {
        self.summary.is_some_and(|summary| summary.get() == "true")
    }

    pub(super) fn model(&self) -> Option<&str> {
        self.model_id.as_deref().or(self.model.id.as_deref())
    }

    /// OpenCode writes 0 when it has no price, which says nothing of what was paid.
    pub(super) fn cost(&self) -> Option<f64> {
        number(self.cost).filter(|cost| *cost > 0.0)
    }

    /// These vendors sell only plans. Others have one id for a plan and for a key.
    pub(super) fn billing(&self) -> Option<Billing> {
        let vendor = self.vendor.as_deref().or(self.model.vendor.as_deref())?;
        let is_plan = vendor.starts_with("github-copilot")
            || vendor.contains("-coding-plan")
            || matches!(vendor, "opencode-go" | "kimi-for-coding");
        is_plan.then_some(Billing::Subscription)
    }

    pub(super) fn speed(&self) -> Speed {
        match self.native.service_tier.as_deref() {
            // Such a name has the tier's price already.
            _ if self.model().is_some_and(|model| model.ends_with("-fast")) => Speed::Standard,
            Some("priority") => Speed::Fast,
            Some("flex") => Speed::Flex,
            _ => Speed::Standard,
        }
    }
}

#[derive(Default, Deserialize)]
struct Model<'a> {
    #[serde(borrow)]
    id: Option<Str<'a>>,
    #[serde(rename = "providerID")]
    vendor: Option<Str<'a>>,
}

/// What the model's vendor said of a response, as OpenCode 2 keeps it.
#[derive(Default, Deserialize)]
struct Native<'a> {
    #[serde(borrow, rename = "serviceTier")]
    service_tier: Option<Str<'a>>,
}

/// Counts are floats in OpenCode's schema, and `input` has been negative.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Tokens {
    total: Count,
    input: Count,
    output: Count,
    reasoning: Count,
    cache: Option<Cache>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct Cache {
    read: Count,
    write: Count,
}

impl Tokens {
    /// `output` includes reasoning in 1.1.65 and 1.2.27 but not in 1.19.5, and only the total tells
    /// which. Without one, `message` rows are from the older kind and `session_message` rows are not.
    pub(super) fn usage(&self, table: Table) -> Usage {
        let Cache { read, write } = self.cache.unwrap_or_default();
        let [input, output, reasoning, read, write] =
            [self.input, self.output, self.reasoning, read, write].map(Count::or_zero);
        let mut usage = Usage::new(input, output, read).with_cache_writes(write, 0);
        let includes_reasoning = match self.total {
            Count(Some(total)) => total == usage.total(),
            Count(None) => table == Table::Message,
        };
        if !includes_reasoning || reasoning > output {
            usage.output = output.saturating_add(reasoning);
        }
        usage
    }
}

/// A row of `part`, or an item of an `/api` answer's content.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct PartData<'a> {
    #[serde(borrow, rename = "type")]
    pub(super) kind: Str<'a>,
    pub(super) text: Option<Str<'a>>,
    #[serde(deserialize_with = "or_default")]
    pub(super) synthetic: bool,
    #[serde(deserialize_with = "or_default")]
    pub(super) ignored: bool,
    pub(super) time: Option<&'a RawValue>,

    #[serde(deserialize_with = "or_default")]
    pub(super) tool: Option<Str<'a>>,
    #[serde(deserialize_with = "or_default")]
    pub(super) name: Option<Str<'a>>,
    #[serde(rename = "callID", deserialize_with = "or_default")]
    pub(super) call_id: Option<Str<'a>>,
    #[serde(deserialize_with = "or_default")]
    pub(super) id: Option<Str<'a>>,
    pub(super) state: Option<&'a RawValue>,

    pub(super) files: Option<&'a RawValue>,
    pub(super) prompt: Option<Str<'a>>,
    pub(super) error: Option<&'a RawValue>,
    metadata: Option<&'a RawValue>,
}

impl PartData<'_> {
    /// Whether it is a spinner, which Kilo stores as text for a moment.
    pub(super) fn is_transient(&self) -> bool {
        let metadata = try_parse::<serde_json::Value>(self.metadata.filter(|_| self.synthetic));
        metadata.is_some_and(|metadata| metadata["kilocode.lifecycle"] == "transient")
    }

    /// Whether it has Longhouse's own mark, as a message of another provider's session.
    pub(super) fn is_carried(&self) -> bool {
        let metadata = try_parse::<serde_json::Value>(self.metadata);
        metadata.is_some_and(|metadata| metadata.get("longhouse").is_some())
    }
}

/// A file that was attached to a prompt or returned by a tool.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Attachment<'a> {
    #[serde(borrow)]
    mime: Str<'a>,
    #[serde(alias = "name")]
    filename: Option<Str<'a>>,
    #[serde(alias = "uri")]
    url: Str<'a>,
    #[serde(deserialize_with = "or_default")]
    source: FileSource<'a>,
}

#[derive(Default, Deserialize)]
struct FileSource<'a> {
    #[serde(borrow)]
    uri: Option<Str<'a>>,
}

impl Attachment<'_> {
    /// Never the URL, which can be the whole file in base64.
    pub(super) fn label(&self) -> String {
        let kind = if self.mime.starts_with("image/") { "[image]" } else { "[file]" };
        self.filename.as_deref().map_or_else(|| kind.to_owned(), |name| format!("{kind} {name}"))
    }

    /// The path in a `file:` URL, without its range of lines.
    pub(super) fn path(&self) -> Option<String> {
        let url = self.source.uri.as_ref().unwrap_or(&self.url);
        let mut pieces = url.strip_prefix("file://")?.split('?').next()?.split('%');
        let mut path = pieces.next()?.as_bytes().to_vec();
        for piece in pieces {
            path.push(u8::from_str_radix(piece.get(..2)?, 16).ok()?);
            path.extend(piece.bytes().skip(2));
        }
        String::from_utf8(path).ok()
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
pub(super) struct Times {
    #[serde(alias = "start")]
    pub(super) created: Option<i64>,
    #[serde(alias = "end")]
    pub(super) completed: Option<i64>,
}

pub(super) fn times(raw: Option<&RawValue>) -> Times {
    try_parse(raw).unwrap_or_default()
}

/// A number, also if it is written as a string.
pub(super) fn number(raw: Option<&RawValue>) -> Option<f64> {
    raw?.get().trim_matches('"').trim().parse().ok().filter(|number: &f64| number.is_finite())
}

/// An error as a string, as `{name, data: {message}}`, or from `/api` as `{type, message}`.
pub(super) fn error_text(error: &RawValue) -> serde_json::Result<String> {
    let error: serde_json::Value = serde_json::from_str(error.get())?;
    let texts = ["", "/name", "/data/message", "/message"].map(|field| error.pointer(field)?.as_str());
    let text = texts.into_iter().flatten().collect::<Vec<_>>().join(": ");
    Ok(if text.is_empty() { error.to_string() } else { text })
}
