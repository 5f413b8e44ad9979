//! The JSON of kept rows. A field whose shape varies, or matters little, is left raw.

use longhouse_core::Usage;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::rows::{Owner, Table};
use crate::common::wire::{Str, shaped};

/// A row as [`TableRow`](super::rows::TableRow) wrote it.
#[derive(Deserialize)]
pub(super) struct Stored<'a> {
    pub(super) table: Table,
    #[serde(borrow)]
    pub(super) columns: Columns<'a>,
    pub(super) data: Option<&'a RawValue>,
    /// Only its presence matters here.
    pub(super) exact: Option<&'a RawValue>,
    #[serde(default)]
    pub(super) removed: bool,
    pub(super) owner: Option<Owner>,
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
    pub(super) directory: Option<Str<'a>>,
    #[serde(deserialize_with = "or_default")]
    pub(super) title: Str<'a>,
    #[serde(deserialize_with = "or_default")]
    pub(super) revert: Str<'a>,
    #[serde(rename = "type", deserialize_with = "or_default")]
    pub(super) kind: Str<'a>,
    #[serde(deserialize_with = "or_default")]
    pub(super) seq: i64,
    #[serde(deserialize_with = "or_default")]
    pub(super) time_created: Option<i64>,
}

/// The fields of an object that a database has as columns.
#[derive(Default, Deserialize)]
pub(super) struct Identity<'a> {
    #[serde(borrow)]
    pub(super) id: Option<&'a RawValue>,
    #[serde(rename = "messageID")]
    pub(super) message: Option<&'a RawValue>,
    #[serde(rename = "parentID")]
    pub(super) parent: Option<&'a RawValue>,
    pub(super) directory: Option<&'a RawValue>,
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
    #[serde(deserialize_with = "or_default")]
    model: Model<'a>,
    /// An object on a user's message, and `true` on a compaction's answer.
    pub(super) summary: Option<&'a RawValue>,
    #[serde(deserialize_with = "or_default")]
    pub(super) cost: Option<f64>,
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
}

#[derive(Default, Deserialize)]
struct Model<'a> {
    #[serde(borrow)]
    id: Option<Str<'a>>,
}

/// Counts are floats in OpenCode's schema, and `input` has been negative.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Tokens {
    total: Option<f64>,
    input: Option<f64>,
    output: Option<f64>,
    reasoning: Option<f64>,
    cache: Option<Cache>,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Cache {
    read: Option<f64>,
    write: Option<f64>,
}

impl Tokens {
    /// `output` includes reasoning in 1.1.65 and 1.2.27 but not in 1.19.5, and only the total tells
    /// which. Without one, `message` rows are from the older kind and `session_message` rows are not.
    pub(super) fn usage(&self, table: Table) -> Usage {
        let Cache { read, write } = self.cache.unwrap_or_default();
        let [input, output, reasoning, read, write] =
            [self.input, self.output, self.reasoning, read, write].map(|count| count.unwrap_or_default() as u64);
        let mut usage = Usage::new(input, output, read).with_cache_writes(write, 0);
        let included = self.total.map_or(table == Table::Message, |total| total as u64 == usage.total());
        if !included || reasoning > output {
            usage.output = output.saturating_add(reasoning);
        }
        usage
    }
}

/// A row of `part`, or an item of an `/api` answer's content.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Part<'a> {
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
}

impl Attachment<'_> {
    /// Never the URL, which can be the whole file in base64.
    pub(super) fn label(&self) -> String {
        let kind = if self.mime.starts_with("image/") { "[image]" } else { "[file]" };
        self.filename.as_deref().map_or_else(|| kind.to_owned(), |name| format!("{kind} {name}"))
    }

    /// The path in a `file:` URL, without its range of lines.
    pub(super) fn path(&self) -> Option<String> {
        let mut pieces = self.url.strip_prefix("file://")?.split('?').next()?.split('%');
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
    shaped(raw).unwrap_or_default()
}

/// An error as a string, as `{name, data: {message}}`, or from `/api` as `{type, message}`.
pub(super) fn error_text(error: &RawValue) -> serde_json::Result<String> {
    let error: serde_json::Value = serde_json::from_str(error.get())?;
    let texts = ["", "/name", "/data/message", "/message"].map(|field| error.pointer(field)?.as_str());
    let text = texts.into_iter().flatten().collect::<Vec<_>>().join(": ");
    Ok(if text.is_empty() { error.to_string() } else { text })
}

/// Reads a minor field, so that an unexpected shape does not cost the whole record.
pub(super) fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(shaped(Some(<&RawValue>::deserialize(deserializer)?)).unwrap_or_default())
}
