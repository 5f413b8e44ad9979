use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::Part;

/// Where an event comes from within its session's evidence.
///
/// It names a position in the kept bytes, so it is the same after a rebuild and however the bytes
/// were split into imports. Its text form is opaque.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Locator {
    part: u32,
    generation: u32,
    offset: u64,
    index: u32,
}

impl Locator {
    pub(crate) fn start_of(part: &Part, generation: u32) -> Self {
        let mut digest = [0; 4];
        let mut hasher = blake3::Hasher::new();
        hasher.update(part.session.as_str().as_bytes()).update(&[0]).update(part.name.as_bytes());
        hasher.finalize_xof().fill(&mut digest);
        Self { part: u32::from_be_bytes(digest), generation, offset: 0, index: 0 }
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
        let parse = || {
            let [part, generation, offset, index] = text.split('.').collect::<Vec<_>>().try_into().ok()?;
            Some(Self {
                part: u32::from_str_radix(part, 16).ok()?,
                generation: generation.parse().ok()?,
                offset: offset.parse().ok()?,
                index: index.parse().ok()?,
            })
        };
        parse().ok_or_else(|| de::Error::invalid_value(de::Unexpected::Str(&text), &"a locator"))
    }
}
