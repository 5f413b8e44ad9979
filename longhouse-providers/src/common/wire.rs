//! Field types for the serde structs that describe a provider's JSON.
//!
//! Formats change between releases, and one odd field must not lose the rest of its record. So declare
//! a minor field as [`Raw`] and read it with [`try_parse`], or give it [`or_default`].

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use jiff::Timestamp;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

/// A field that is left as JSON text, because its type varies or it is seldom needed.
pub type Raw<'a> = Option<&'a RawValue>;

/// A string that borrows from the record unless it has escapes. `Option<Cow<str>>` would always copy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(transparent)]
pub struct Str<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl Deref for Str<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl From<Str<'_>> for String {
    fn from(text: Str<'_>) -> Self {
        text.0.into_owned()
    }
}

/// Content that is a string or a list of blocks. Unlike an untagged enum, it is read in one pass.
#[derive(Debug)]
pub enum TextOr<'a, B> {
    /// A JSON string.
    Text(Str<'a>),
    /// A JSON array. `null` is an empty one.
    Blocks(Vec<B>),
}

impl<B> Default for TextOr<'_, B> {
    fn default() -> Self {
        Self::Blocks(Vec::new())
    }
}

impl<'de: 'a, 'a, B: Deserialize<'de>> Deserialize<'de> for TextOr<'a, B> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextOrVisitor(PhantomData))
    }
}

struct TextOrVisitor<'a, B>(PhantomData<TextOr<'a, B>>);

impl<'de: 'a, 'a, B: Deserialize<'de>> Visitor<'de> for TextOrVisitor<'a, B> {
    type Value = TextOr<'a, B>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string or a list")
    }

    fn visit_borrowed_str<E: de::Error>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(TextOr::Text(Str(text.into())))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(TextOr::Text(Str(text.to_owned().into())))
    }

    fn visit_unit<E: de::Error>(self) -> Result<Self::Value, E> {
        Ok(TextOr::default())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, blocks: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(blocks)).map(TextOr::Blocks)
    }
}

/// The fields of a JSON object in their order, each still as JSON.
pub struct Fields<'a>(pub Vec<(Str<'a>, &'a RawValue)>);

impl<'de: 'a, 'a> Deserialize<'de> for Fields<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(FieldsVisitor)
    }
}

struct FieldsVisitor;

impl<'de> Visitor<'de> for FieldsVisitor {
    type Value = Fields<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut fields = Vec::new();
        while let Some(field) = map.next_entry()? {
            fields.push(field);
        }
        Ok(Fields(fields))
    }
}

/// A count, which gateways and older versions also write as `12.0` or `"12"`. Anything else is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Count(pub Option<u64>);

impl Count {
    /// The count, or 0 if it is unknown.
    pub fn or_zero(self) -> u64 {
        self.0.unwrap_or(0)
    }
}

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let rounded = |number: f64| (number.is_finite() && number >= 0.0).then(|| number.round() as u64);
        Ok(Self(match Value::deserialize(deserializer)? {
            Value::Number(number) => number.as_u64().or_else(|| rounded(number.as_f64()?)),
            Value::String(text) => text.trim().parse().ok().and_then(rounded),
            _ => None,
        }))
    }
}

/// Parses a raw field. `None` if it is absent or is not a `T`.
pub fn try_parse<'a, T: Deserialize<'a>>(raw: Raw<'a>) -> Option<T> {
    serde_json::from_str(raw?.get()).ok()
}

/// For `#[serde(deserialize_with = "or_default")]`: a field that is not a `T` gets the default value.
/// It works only with `serde_json`, reading from a string or a slice.
pub fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    let raw = <&RawValue>::deserialize(deserializer)?;
    Ok(try_parse(Some(raw)).unwrap_or_default())
}

/// An RFC 3339 time. A bad one is unknown.
pub fn time(text: Option<&str>) -> Option<Timestamp> {
    text?.parse().ok()
}

/// A time in milliseconds since 1970. Zero stands for unknown.
pub fn time_from_millis(millis: Option<i64>) -> Option<Timestamp> {
    Timestamp::from_millisecond(millis.filter(|millis| *millis > 0)?).ok()
}

/// A time in seconds since 1970. Zero stands for unknown.
pub fn time_from_seconds(seconds: Option<i64>) -> Option<Timestamp> {
    Timestamp::from_second(seconds.filter(|seconds| *seconds > 0)?).ok()
}
