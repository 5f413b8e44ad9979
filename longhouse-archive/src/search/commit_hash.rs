//! Git prints one commit's hash at many lengths, and a search for any of them finds the others.

use std::ops::RangeInclusive;

/// From git's shortest abbreviation to a whole SHA-256.
const LENGTHS: RangeInclusive<usize> = 7..=64;

pub(super) fn has_form(word: &str) -> bool {
    LENGTHS.contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The tokens under which the index holds the shorter and the longer forms of `hash`.
pub(super) fn other_lengths(hash: &str) -> impl Iterator<Item = String> {
    (*LENGTHS.start()..hash.len()).map(|length| hash[..length].to_owned()).chain([format!("{hash}*")])
}

/// Whether one word abbreviates the other. The longer must mix digits and letters, as no number or word does.
pub(super) fn are_alike(one: &str, other: &str) -> bool {
    let (shorter, longer) = if one.len() < other.len() { (one, other) } else { (other, one) };
    has_form(shorter)
        && longer.starts_with(shorter)
        && has_form(longer)
        && longer.bytes().any(|byte| byte.is_ascii_digit())
        && longer.bytes().any(|byte| byte.is_ascii_alphabetic())
}
