//! Folds the words in JSON text without parsing it.

use memchr::memmem;

use super::folding::fold;
use super::words::is_separator;

const ESCAPE_BYTES: usize = "\\u0000".len();

/// The bytes with their letters [folded](fold), even those that are written as escapes. Underscores go, since a word
/// also matches an identifier that has its letters in several parts.
pub(crate) fn folded_json(json: Vec<u8>) -> Vec<u8> {
    let mut json = fold_beyond_ascii(unescape_letters(json));
    json.make_ascii_lowercase();
    without_underscores(&json)
}

fn without_underscores(json: &[u8]) -> Vec<u8> {
    let mut joined = Vec::with_capacity(json.len());
    let mut start = 0;
    for end in memchr::memchr_iter(b'_', json).chain([json.len()]) {
        joined.extend_from_slice(&json[start..end]);
        start = end + 1;
    }
    joined
}

fn unescape_letters(json: Vec<u8>) -> Vec<u8> {
    let mut plain = Vec::new();
    let mut copied = 0;
    for start in memmem::find_iter(&json, "\\u") {
        if let Some((letter, length)) = escaped(&json[start..]).filter(|(letter, _)| !is_separator(*letter)) {
            // In JSON within JSON, the backslash is escaped too.
            let before = json.get(copied..start).unwrap_or_default();
            plain.extend_from_slice(&before[..before.len() - backslashes(before.iter().rev())]);
            plain.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes());
            copied = start + length;
        }
    }
    if copied == 0 {
        return json;
    }
    plain.extend_from_slice(&json[copied..]);
    plain
}

/// The character whose escape, or pair of escapes, begins the bytes, and how many of them that takes.
fn escaped(json: &[u8]) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let digits = json.get(at..at + ESCAPE_BYTES)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let second = ESCAPE_BYTES + backslashes(json.iter().skip(ESCAPE_BYTES)).saturating_sub(1);
    let character = char::decode_utf16([unit(0)?].into_iter().chain(unit(second))).next()?.ok()?;
    Some((character, if character.len_utf16() == 1 { ESCAPE_BYTES } else { second + ESCAPE_BYTES }))
}

fn backslashes<'a>(bytes: impl Iterator<Item = &'a u8>) -> usize {
    bytes.take_while(|byte| **byte == b'\\').count()
}

fn fold_beyond_ascii(json: Vec<u8>) -> Vec<u8> {
    if json.is_ascii() {
        return json;
    }
    let mut folded = Vec::with_capacity(json.len());
    let mut letters = String::new();
    let mut rest = &json[..];
    while !rest.is_empty() {
        let blocks = rest.as_chunks::<32>().0.iter().take_while(|block| block.is_ascii()).count() * 32;
        let ascii = blocks + rest[blocks..].iter().take_while(|byte| byte.is_ascii()).count();
        let end = ascii + rest[ascii..].iter().take_while(|byte| !byte.is_ascii()).count();
        letters.clear();
        for character in String::from_utf8_lossy(&rest[ascii..end]).chars() {
            if is_separator(character) {
                letters.push(character);
            } else {
                fold(character.encode_utf8(&mut [0; 4]), &mut letters);
            }
        }
        folded.extend_from_slice(&rest[..ascii]);
        folded.extend_from_slice(letters.as_bytes());
        rest = &rest[end..];
    }
    folded
}
