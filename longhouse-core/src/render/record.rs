use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::{GapReason, MAX_RECORD_BYTES, Part};

/// The depth at which `serde_json` refuses to build a value.
const MAX_DEPTH: usize = 128;

/// One line, one row or one whole file, without its line ending or BOM.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Record<'a> {
    /// The part that it is in.
    pub part: &'a Part,
    /// The key of a row.
    pub key: Option<&'a str>,
    /// Its bytes.
    pub bytes: &'a [u8],
}

impl<'a> Record<'a> {
    /// Reads the record as JSON.
    pub fn json<T: Deserialize<'a>>(&self) -> Result<T, Unreadable> {
        Ok(serde_json::from_slice(self.bytes)?)
    }

    /// Repairs JSON that lies within a record, as a record itself is repaired when it cannot be decoded:
    /// invalid UTF-8 and lone surrogate escapes are replaced. `None` if it has neither.
    pub fn repair_json(json: &[u8]) -> Option<Vec<u8>> {
        repaired(json)
    }
}

/// Why a record could not be decoded. It is shown as a gap.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{detail}")]
pub struct Unreadable {
    pub(super) reason: GapReason,
    pub(super) detail: String,
}

impl Unreadable {
    /// A record that does not have the shape that it should.
    pub fn malformed(detail: impl Into<String>) -> Self {
        Self { reason: GapReason::Malformed, detail: detail.into() }
    }

    pub(super) fn too_deep() -> Self {
        Self { reason: GapReason::TooDeep, detail: format!("a record is nested more than {MAX_DEPTH} levels deep") }
    }

    pub(super) fn too_large() -> Self {
        Self { reason: GapReason::TooLarge, detail: format!("a record is larger than {} MiB", MAX_RECORD_BYTES >> 20) }
    }
}

impl From<serde_json::Error> for Unreadable {
    fn from(error: serde_json::Error) -> Self {
        let message = error.to_string();
        // A type error quotes the offending value, which can be any size.
        let cause = message.split(" at line ").next().unwrap_or_default();
        Self::malformed(format!("a record is not the JSON expected: {}", &cause[..cause.floor_char_boundary(160)]))
    }
}

/// Whether a record is JSON, or the start of some, that is nested too deeply to be decoded.
pub(super) fn is_too_deep(json: &[u8]) -> bool {
    let mut depth = 0usize;
    let mut in_string = false;
    let mut bytes = json.iter();
    while depth < MAX_DEPTH {
        match bytes.next() {
            None => return false,
            Some(b'"') => in_string = !in_string,
            Some(b'\\') => _ = bytes.next(),
            Some(b'[' | b'{') if !in_string => depth += 1,
            Some(b']' | b'}') if !in_string => depth = depth.saturating_sub(1),
            Some(_) => {}
        }
    }
    // Skipping a value has no limit on depth.
    serde_json::from_slice::<IgnoredAny>(json).err().is_none_or(|error| error.is_eof())
}

/// A copy with invalid UTF-8 and lone surrogate escapes replaced, if the record has any.
/// Providers write both when they cut text in the middle of a character.
pub(super) fn repaired(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut copy = match String::from_utf8_lossy(bytes) {
        Cow::Borrowed(_) => Cow::Borrowed(bytes),
        Cow::Owned(text) => Cow::Owned(text.into_bytes()),
    };
    let mut at = 0;
    while let Some(found) = copy.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        at += match (code_unit(&copy, at), code_unit(&copy, at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                copy.to_mut()[at..at + 6].copy_from_slice(br"\ufffd");
                6
            }
            _ => 2,
        };
    }
    match copy {
        Cow::Borrowed(_) => None,
        Cow::Owned(copy) => Some(copy),
    }
}

fn code_unit(bytes: &[u8], at: usize) -> Option<u16> {
    let digits = bytes.get(at..at + 6)?.strip_prefix(br"\u")?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::{is_too_deep, repaired};

    #[test]
    fn a_record_is_too_deep_exactly_where_the_parser_gives_up() {
        for depth in 125..131 {
            let json = "[".repeat(depth) + &"]".repeat(depth);
            assert_eq!(is_too_deep(json.as_bytes()), serde_json::from_str::<serde_json::Value>(&json).is_err());
        }
        assert!(!is_too_deep(format!(r#""\"{}""#, "[".repeat(200)).as_bytes()));
        assert!(!is_too_deep("{".repeat(200).as_bytes()));
    }

    #[test]
    fn only_broken_characters_are_repaired() {
        assert_eq!(repaired(br#""\ud83d\uded2 \\ud83d""#), None);
        assert_eq!(repaired(br#""\ud83d\ud83d\uded2\uded2""#).unwrap(), br#""\ufffd\ud83d\uded2\ufffd""#);
        assert_eq!(repaired(b"\"\xf0\x9f\"\\").unwrap(), "\"\u{fffd}\"\\".as_bytes());
    }
}
