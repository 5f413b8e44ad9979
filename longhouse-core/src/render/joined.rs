//! Records that share a line, as when a writer lost a newline or was killed in mid-record.

use std::ops::Range;

use serde::de::IgnoredAny;

/// The pieces of a line that holds whole JSON objects and more besides. `None` if it cannot be divided.
///
/// Whole objects are taken from the start and from the end. What lies between them is one piece.
pub(super) fn pieces(line: &[u8]) -> Option<Vec<Range<usize>>> {
    let mut pieces = Vec::new();
    let mut start = 0;
    let mut is_cut_short = false;
    while line[start..].trim_ascii_start().starts_with(b"{") {
        let mut values = serde_json::Deserializer::from_slice(&line[start..]).into_iter::<IgnoredAny>();
        if let Some(Err(error)) = values.next() {
            is_cut_short = error.is_eof();
            break;
        }
        pieces.push(start..start + values.byte_offset());
        start += values.byte_offset();
    }

    // An object at the end of a record that is merely cut short is a part of that record.
    let mut last_pieces = Vec::new();
    let mut end = line.len();
    while !is_cut_short && let Some(opening) = last_object(&line[start..end]) {
        last_pieces.push(start + opening..end);
        end = start + opening;
    }
    // A crash can leave zeros where a file system had not written yet.
    if line[start..end].iter().any(|byte| *byte != 0 && !byte.is_ascii_whitespace()) {
        pieces.push(start..end);
    }
    pieces.extend(last_pieces.into_iter().rev());
    (pieces.first().is_some_and(|first| first.len() < line.len())).then_some(pieces)
}

/// Where the JSON object begins that `bytes` ends with.
fn last_object(bytes: &[u8]) -> Option<usize> {
    if !bytes.ends_with(b"}") {
        return None;
    }
    let is_escaped = |at: usize| bytes[..at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1;
    let mut depth = 0usize;
    let mut in_string = false;
    for (at, byte) in bytes.iter().enumerate().rev() {
        match byte {
            b'"' if !is_escaped(at) => in_string = !in_string,
            b'}' if !in_string => depth += 1,
            b'{' if !in_string => depth -= 1,
            _ => {}
        }
        if depth == 0 {
            return serde_json::from_slice::<IgnoredAny>(&bytes[at..]).is_ok().then_some(at);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    fn pieces(line: &str) -> Option<Vec<&str>> {
        super::pieces(line.as_bytes()).map(|pieces| pieces.into_iter().map(|piece| &line[piece]).collect())
    }

    #[test]
    fn whole_records_are_found_on_both_sides_of_damage() {
        assert_eq!(pieces(r#"{"a":1}{"b":2}"#).unwrap(), [r#"{"a":1}"#, r#"{"b":2}"#]);
        assert_eq!(pieces(r#"{"a":1}{"b":"#).unwrap(), [r#"{"a":1}"#, r#"{"b":"#]);
        assert_eq!(pieces(r#"{"a":"to{"b":"}\"{"}"#).unwrap(), [r#"{"a":"to"#, r#"{"b":"}\"{"}"#]);
        assert_eq!(pieces("\0\0{\"b\":2}").unwrap(), [r#"{"b":2}"#]);
    }

    #[test]
    fn one_record_is_not_divided() {
        for line in [r#"{"a":1}"#, r#"{"a":{"b":2}"#, "plain text"] {
            assert_eq!(pieces(line), None, "{line}");
        }
    }
}
