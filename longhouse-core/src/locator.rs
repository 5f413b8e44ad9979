use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::Part;

/// Where an event comes from within its session's evidence.
///
/// It names a position in the kept bytes, so it is the same after a rebuild and however the bytes
/// were split into imports. Its text form is opaque. Within one file, locators sort in the order written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Locator {
    part: u32,
    generation: u32,
    offset: u64,
    index: u32,
}

impl Locator {
    /// The start of one generation of a part.
    pub fn start_of(part: &Part, generation: u32) -> Self {
        let mut digest = [0; 4];
        let mut hasher = blake3::Hasher::new();
        hasher.update(part.session.as_str().as_bytes()).update(&[0]).update(part.name.as_bytes());
        hasher.finalize_xof().fill(&mut digest);
        Self { part: u32::from_be_bytes(digest), generation, offset: 0, index: 0 }
    }

    /// The [start](Self::start_of) of the generation that it is in.
    pub fn start(self) -> Self {
        Self { offset: 0, index: 0, ..self }
    }

    pub(crate) fn at(self, offset: u64) -> Self {
        Self { offset, ..self }
    }

    pub(crate) fn nth(self, index: u32) -> Self {
        Self { index, ..self }
    }

    /// The byte offset of the event's record within its part. For a row, a digest of its version.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Identifies the generation of the part that it is in.
    pub(crate) fn file(&self) -> (u32, u32) {
        (self.part, self.generation)
    }

    /// Whether the offset is small enough to be a file's. A row's digest has 48 bits, so it rarely is.
    pub(crate) fn has_byte_offset(&self) -> bool {
        self.offset <= u64::from(u32::MAX)
    }

    /// A short hash, which is the same in every process.
    pub(crate) fn digest(&self) -> u32 {
        let mut hasher = blake3::Hasher::new();
        for field in self.to_numbers() {
            hasher.update(&u64::to_le_bytes(field));
        }
        let mut digest = [0; 4];
        hasher.finalize_xof().fill(&mut digest);
        u32::from_le_bytes(digest)
    }

    pub(crate) fn to_numbers(self) -> [u64; 4] {
        [self.part.into(), self.generation.into(), self.offset, self.index.into()]
    }

    pub(crate) fn from_numbers([part, generation, offset, index]: [u64; 4]) -> Option<Self> {
        let small = |number: u64| u32::try_from(number).ok();
        Some(Self { part: small(part)?, generation: small(generation)?, offset, index: small(index)? })
    }

    fn parse(text: &str) -> Option<Self> {
        let [part, generation, offset, index] = text.split('.').collect::<Vec<_>>().try_into().ok()?;
        Some(Self {
            part: u32::from_str_radix(part, 16).ok()?,
            generation: generation.parse().ok()?,
            offset: offset.parse().ok()?,
            index: index.parse().ok()?,
        })
    }
}

/// Text that is not a [`Locator`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it is not an event's locator")]
#[non_exhaustive]
pub struct InvalidLocator;

impl FromStr for Locator {
    type Err = InvalidLocator;

    fn from_str(text: &str) -> Result<Self, InvalidLocator> {
        Self::parse(text).ok_or(InvalidLocator)
    }
}

impl fmt::Display for Locator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}.{}.{}.{}", self.part, self.generation, self.offset, self.index)
    }
}

impl Serialize for Locator {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Locator {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        Self::parse(&text).ok_or_else(|| de::Error::invalid_value(de::Unexpected::Str(&text), &"a locator"))
    }
}

#[cfg(feature = "schema")]
impl schemars::JsonSchema for Locator {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Locator".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": "string", "description": "Where an event is in its session. It is opaque." })
    }
}
