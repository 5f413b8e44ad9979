//! The tokens that are spelled almost like a word.

use std::collections::BTreeMap;

use super::segment::SegmentCursor;
use crate::error::Result;
use crate::store::Catalog;

/// The tokens of letters that start as `word` does and lie within `most_edits` of it, each with its distance.
/// An edit adds, drops or replaces a letter, or swaps two.
///
/// They come from every session of the owner, even hidden or deleted ones. Look one up before it is shown.
pub(crate) fn tokens_near(catalog: &Catalog, word: &str, most_edits: usize) -> Result<BTreeMap<String, usize>> {
    let initial = &word.as_bytes()[..word.ceil_char_boundary(1)];
    let length = word.chars().count();
    let letters = ascii_letters(word);
    let mut near = BTreeMap::new();
    for segment in catalog.segments()? {
        let mut cursor = SegmentCursor::seek(catalog, &segment, initial)?;
        while let Some(token) = cursor.token().filter(|token| token.starts_with(initial)) {
            // The distance is costly, so cheaper tests come first. An edit changes at most two of the letters in use.
            if let Ok(token) = str::from_utf8(token)
                && token.chars().count().abs_diff(length) <= most_edits
                && (ascii_letters(token) ^ letters).count_ones() as usize <= 2 * most_edits
                && token.chars().all(char::is_alphabetic)
            {
                let edits = strsim::osa_distance(word, token);
                if edits <= most_edits {
                    near.insert(token.to_owned(), edits);
                }
            }
            cursor.advance()?;
        }
    }
    Ok(near)
}

/// A bit for each of the letters from a to z that `text` has.
fn ascii_letters(text: &str) -> u32 {
    text.bytes().filter(u8::is_ascii_lowercase).fold(0, |letters, letter| letters | 1 << (letter - b'a'))
}
