//! Fields that are absent, rather than an error, when they have another shape than expected.
//!
//! Claude Code changes its records weekly, and one odd field must not cost the rest of the line.
//! Each value is still read only once.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::{Error, IgnoredAny, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::common::wire::Str;

/// A `T`, if the JSON value has its shape. `NESTED` says whether `T` is read from an object.
pub(super) struct Loose<T, const NESTED: bool> {
    pub(super) value: Option<T>,
}

pub(super) type Scalar<T> = Loose<T, false>;
pub(super) type Object<T> = Loose<T, true>;
pub(super) type Text<'a> = Scalar<Str<'a>>;

impl<'a> Text<'a> {
    /// The text, or an empty one.
    pub(super) fn into_cow(self) -> Cow<'a, str> {
        match self.value {
            Some(Str(text)) => text,
            None => Cow::Borrowed(""),
        }
    }

    /// The text, unless it is empty.
    pub(super) fn text(&self) -> Option<&str> {
        self.value.as_deref().filter(|text| !text.is_empty())
    }
}

impl Scalar<bool> {
    pub(super) fn is_set(&self) -> bool {
        self.value == Some(true)
    }
}

impl<T, const NESTED: bool> Default for Loose<T, NESTED> {
    fn default() -> Self {
        Self { value: None }
    }
}

impl<'de, T: Deserialize<'de>, const NESTED: bool> Deserialize<'de> for Loose<T, NESTED> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue::<T, NESTED>(PhantomData)).map(|value| Self { value })
    }
}

struct AnyValue<T, const NESTED: bool>(PhantomData<T>);

impl<'de, T: Deserialize<'de>, const NESTED: bool> AnyValue<T, NESTED> {
    fn scalar<E: Error>(value: impl Deserializer<'de, Error = E>) -> Result<Option<T>, E> {
        Ok(if NESTED { None } else { T::deserialize(value).ok() })
    }
}

impl<'de, T: Deserialize<'de>, const NESTED: bool> Visitor<'de> for AnyValue<T, NESTED> {
    type Value = Option<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E: Error>(self) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Self::Value, E> {
        Self::scalar(value.into_deserializer())
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Self::Value, E> {
        Self::scalar(value.into_deserializer())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Self::Value, E> {
        Self::scalar(value.into_deserializer())
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Self::Value, E> {
        // To JSON, 309.0 is 309.
        let whole = value as u64;
        if whole as f64 == value { self.visit_u64(whole) } else { Self::scalar(value.into_deserializer()) }
    }

    fn visit_borrowed_str<E: Error>(self, value: &'de str) -> Result<Self::Value, E> {
        Self::scalar(BorrowedStrDeserializer::new(value))
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<Self::Value, E> {
        Self::scalar(value.into_deserializer())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        IgnoredAny.visit_seq(list).map(|_| None)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        if NESTED {
            T::deserialize(MapAccessDeserializer::new(map)).map(Some)
        } else {
            IgnoredAny.visit_map(map).map(|_| None)
        }
    }
}
