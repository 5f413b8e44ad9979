//! Escapes whatever in Markdown a viewer would run or fetch, and leaves code as it is.
//!
//! A document is escaped piece by piece, and no piece leaves a block open. Pieces then affect each other only through
//! link reference definitions, which hold for the whole document. What is written cannot be taken back, so a definition
//! that could make an earlier piece active is escaped itself.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use pulldown_cmark::{BrokenLink, Event, Parser, Tag};

use crate::markup::EXTENSIONS;

/// Escaping one construct can uncover another. After this many passes, every `<` and `[` is escaped.
const MAX_PASSES: usize = 8;
/// Bounds the memory that a document's labels take.
const MAX_LABELS: usize = 100_000;

/// Escapes a document that is one piece.
pub(crate) fn escape_active_markup(text: String) -> String {
    Escaper::default().escape(text)
}

/// What the pieces of one document have said so far.
#[derive(Default)]
pub(super) struct Escaper {
    /// None of these leads to a script.
    defined: Labels,
    /// The undefined labels of pieces that a definition could make active: by completing an image, or by breaking a
    /// link whose address or title holds markup.
    reserved: Labels,
}

impl Escaper {
    /// Escapes the next piece of the document.
    pub(super) fn add(&mut self, piece: String) -> String {
        let piece = self.escape(piece);
        if piece.contains('[') {
            let Findings { defined, undefined, .. } = self.examine(&piece);
            defined.iter().for_each(|label| self.defined.insert(label));
            if !self.reserved.is_full() && ["<", "![", "]("].iter().any(|markup| piece.contains(markup)) {
                undefined.iter().for_each(|label| self.reserved.insert(label));
            }
        }
        piece
    }

    /// What [`add`](Self::add) would make of a piece.
    pub(super) fn escape(&self, mut text: String) -> String {
        if !text.contains('<') && !text.contains('[') {
            return text;
        }
        for _ in 0..MAX_PASSES {
            let mut active = self.examine(&text).active;
            if active.is_empty() {
                return text;
            }
            active.sort_unstable();
            text = escaped(&text, |at| active.binary_search(&at).is_ok());
        }
        escaped(&text, |at| text[at..].starts_with(['<', '[']))
    }

    fn examine<'a>(&self, text: &'a str) -> Findings {
        let (mut active, mut defined, mut undefined) = (Vec::new(), Vec::new(), Vec::new());
        let resolve = |link: BrokenLink<'a>| {
            if self.defined.contains(&link.reference) {
                return Some(("".into(), "".into()));
            }
            undefined.push(link.reference.into_string());
            None
        };
        let parser = Parser::new_with_broken_link_callback(text, EXTENSIONS, Some(resolve));
        for (label, definition) in parser.reference_definitions().iter() {
            let is_too_late = self.reserved.is_full() || self.reserved.contains(label);
            let cannot_be_noted = self.defined.is_full() && !self.defined.contains(label);
            if is_script(&definition.dest) || is_too_late || cannot_be_noted {
                let start = definition.span.start;
                active.push(start + text[start..].find('[').unwrap_or(0));
            }
            defined.push(label.to_owned());
        }
        for (event, range) in parser.into_offset_iter() {
            match event {
                Event::Html(_) | Event::InlineHtml(_) => {
                    active.extend(text[range.clone()].match_indices('<').map(|(at, _)| range.start + at));
                }
                Event::Start(Tag::Image { .. }) => active.push(range.start),
                Event::Start(Tag::Link { dest_url, .. }) if is_script(&dest_url) => active.push(range.start),
                _ => {}
            }
        }
        Findings { active, defined, undefined }
    }
}

struct Findings {
    /// Where the characters to escape are.
    active: Vec<usize>,
    /// The labels that the piece defines.
    defined: Vec<String>,
    /// The labels that it uses, and that nothing has defined so far.
    undefined: Vec<String>,
}

/// A set of link labels, which match in any case.
#[derive(Default)]
struct Labels(HashSet<u64>);

impl Labels {
    fn insert(&mut self, label: &str) {
        self.0.insert(Self::key(label));
    }

    fn contains(&self, label: &str) -> bool {
        !self.0.is_empty() && self.0.contains(&Self::key(label))
    }

    fn is_full(&self) -> bool {
        self.0.len() >= MAX_LABELS
    }

    fn key(label: &str) -> u64 {
        let mut hasher = DefaultHasher::new();
        label.to_lowercase().to_uppercase().hash(&mut hasher);
        hasher.finish()
    }
}

fn is_script(address: &str) -> bool {
    let address = address.split_whitespace().collect::<String>().to_ascii_lowercase();
    ["javascript:", "vbscript:", "data:"].iter().any(|scheme| address.starts_with(scheme))
}

fn escaped(text: &str, wanted: impl Fn(usize) -> bool) -> String {
    let mut out = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        match character {
            _ if !wanted(at) => out.push(character),
            '<' => out.push_str("&lt;"),
            _ => out.push_str(&format!("&#{};", u32::from(character))),
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_is_escaped_outside_code_only() {
        let text = "<div>\n![a](https://example.test/a.png)\n\n`<b>` [c](javascript:x)\n\n```\n<i>\n```\n";
        let expected =
            "&lt;div>\n&#33;[a](https://example.test/a.png)\n\n`<b>` &#91;c](javascript:x)\n\n```\n<i>\n```\n";
        assert_eq!(escape_active_markup(text.into()), expected);
    }
}
