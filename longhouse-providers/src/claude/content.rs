//! The content of a message or of a tool's result.

use std::borrow::Cow;
use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::loose::{Loose, Object, Scalar, Text};
use crate::common::wire::Str;

/// A string, a list of blocks or, from a tool that ran on the server, one block.
#[derive(Default)]
pub(super) struct MessageContent<'a> {
    pub(super) blocks: Vec<Block<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Block<'a> {
    #[serde(rename = "type")]
    pub(super) kind: Text<'a>,
    pub(super) text: Text<'a>,
    pub(super) thinking: Text<'a>,

    pub(super) id: Text<'a>,
    pub(super) name: Text<'a>,
    pub(super) input: Option<&'a RawValue>,

    pub(super) tool_use_id: Text<'a>,
    pub(super) content: MessageContent<'a>,
    pub(super) is_error: Scalar<bool>,

    pub(super) tool_name: Text<'a>,
    pub(super) title: Text<'a>,
    pub(super) url: Text<'a>,
    error_code: Text<'a>,
    stdout: Text<'a>,
    stderr: Text<'a>,

    from: Object<Model<'a>>,
    to: Object<Model<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Model<'a> {
    model: Text<'a>,
}

impl<'a> Block<'a> {
    fn plain(text: Cow<'a, str>) -> Self {
        Self {
            kind: Loose { value: Some(Str("text".into())) },
            text: Loose { value: Some(Str(text)) },
            ..Self::default()
        }
    }

    /// The block as text, with a placeholder for what is binary. The error is the name of an unknown type.
    pub(super) fn into_text(self) -> Result<Cow<'a, str>, String> {
        let words = |fields: &[&Text]| fields.iter().filter_map(|field| field.text()).collect::<Vec<_>>().join(" ");
        match self.kind() {
            "text" | "advisor_result" => Ok(self.text.into_cow()),
            "image" => Ok("[image]".into()),
            "document" => Ok("[document]".into()),
            "tool_reference" => Ok(words(&[&self.tool_name]).into()),
            "web_search_result" | "web_fetch_result" | "search_result" => Ok(words(&[&self.title, &self.url]).into()),
            "code_execution_result" | "bash_code_execution_result" => Ok(words(&[&self.stdout, &self.stderr]).into()),
            "advisor_redacted_result" => Ok("[encrypted advice]".into()),
            _ if self.is_server_error() => Ok(words(&[&self.error_code]).into()),
            other => Err(other.to_owned()),
        }
    }

    /// Whether this is what a tool that ran on the server gives when it fails.
    pub(super) fn is_server_error(&self) -> bool {
        self.kind().ends_with("tool_result_error")
    }

    /// What a `fallback` block says: one model declined the request, and another took it over.
    pub(super) fn fallback_text(&self) -> String {
        let [from, to] = [&self.from, &self.to].map(|side| side.value.as_ref().and_then(|side| side.model.text()));
        format!("Fell back from {} to {}", from.unwrap_or("one model"), to.unwrap_or("another model"))
    }

    pub(super) fn kind(&self) -> &str {
        self.kind.text().unwrap_or_default()
    }
}

impl MessageContent<'_> {
    /// The text of all the blocks, and the types of those that are not known.
    pub(super) fn into_text(self) -> (String, Vec<String>) {
        let mut text = String::new();
        let mut unknown = Vec::new();
        for block in self.blocks {
            match block.into_text() {
                Ok(first) if text.is_empty() => text = first.into_owned(),
                Ok(more) => text.extend(["\n", &more]),
                Err(kind) => unknown.push(kind),
            }
        }
        (text, unknown)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for MessageContent<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ContentVisitor).map(|blocks| MessageContent { blocks })
    }
}

struct ContentVisitor;

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = Vec<Block<'de>>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text or blocks")
    }

    fn visit_unit<E: Error>(self) -> Result<Self::Value, E> {
        Ok(Vec::new())
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Self::Value, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Self::Value, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Self::Value, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Self::Value, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_borrowed_str<E: Error>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(vec![Block::plain(text.into())])
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(vec![Block::plain(text.to_owned().into())])
    }

    fn visit_map<A: MapAccess<'de>>(self, block: A) -> Result<Self::Value, A::Error> {
        Ok(vec![Block::deserialize(MapAccessDeserializer::new(block))?])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut blocks = Vec::with_capacity(1);
        while let Some(block) = list.next_element::<Object<Block>>()? {
            blocks.push(block.value.unwrap_or_default());
        }
        Ok(blocks)
    }
}
