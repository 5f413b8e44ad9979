//! How a text goes into Claude Code's input box, and how it is known when it comes out.
//!
//! Each hazard here was seen in 2.1.358.

use unicode_normalization::UnicodeNormalization;

use crate::common::typed::{self, COMMANDS, CONTROLS, Guard, LINE_ENDINGS, TABS, ends_like_an_image};

pub(super) const INVISIBLES_REMOVED: &str = "invisibles_removed";

const GUARDS: &[Guard] = &[
    LINE_ENDINGS,
    TABS,
    CONTROLS,
    (INVISIBLES_REMOVED, remove_stray_invisibles),
    // Claude Code would do these two by itself, and say nothing.
    ("unicode_normalized", |text| text.nfc().collect()),
    ("trimmed", |text| text.trim_end().to_owned()),
    ("image_path_quoted", |text| text.split('\n').map(quote_image_names).collect::<Vec<_>>().join("\n")),
    COMMANDS,
    ("space_appended", |text| if has_unsafe_end(text) { format!("{text} ") } else { text.to_owned() }),
];

/// The text to paste, and the guards that changed it.
pub(super) fn guard(text: &str) -> (String, Vec<&'static str>) {
    typed::apply(GUARDS, text)
}

/// Unicode's default ignorable code points, and its annotation marks.
pub(super) fn is_invisible(c: char) -> bool {
    is_modifier(c)
        || matches!(c, '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}')
        || matches!(c, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{3164}')
        || matches!(c, '\u{feff}' | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}' | '\u{1bca0}'..='\u{1bca3}')
        || matches!(c, '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}')
}

/// Joiners, variation selectors and tags, which emoji and some scripts are spelled with.
fn is_modifier(c: char) -> bool {
    matches!(c, '\u{180b}'..='\u{180f}' | '\u{200c}' | '\u{200d}' | '\u{fe00}'..='\u{fe0f}')
        || matches!(c, '\u{e0020}'..='\u{e007f}' | '\u{e0100}'..='\u{e01ef}')
}

/// Claude Code removes an invisible character that spells nothing, and may then hold the prompt for review.
fn remove_stray_invisibles(text: &str) -> String {
    const KEYCAP: char = '\u{20e3}';
    let mut kept = String::new();
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let may_spell = kept.ends_with(|before: char| !before.is_ascii()) || chars.peek() == Some(&KEYCAP);
        if !is_invisible(c) || is_modifier(c) && may_spell {
            kept.push(c);
        }
    }
    kept
}

/// Claude Code cuts a paste at each line's end and before each absolute path. If a piece ends like
/// an image's name, it looks for that file, and loses the Enter meanwhile.
fn quote_image_names(line: &str) -> String {
    let starts_a_piece = |rest: &str| {
        let rest = rest.trim_start().trim_start_matches(['"', '\'']);
        rest.is_empty() || rest.starts_with('/') || rest.get(1..3) == Some(":\\")
    };
    let mut quoted = String::new();
    let mut rest = line;
    for piece in line.split_inclusive(char::is_whitespace) {
        rest = &rest[piece.len()..];
        let word = piece.trim_end();
        if ends_like_an_image(word) && starts_a_piece(rest) {
            quoted.extend(["`", word, "`", &piece[word.len()..]]);
        } else {
            quoted.push_str(piece);
        }
    }
    quoted
}

/// Enter after `\` makes a new line, and after `:word` picks an emoji. A final `[I` or `[O` is
/// dropped, as the rest of a focus report.
fn has_unsafe_end(text: &str) -> bool {
    let in_emoji_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '+' | '-') || is_invisible(c);
    let before_name = text.trim_end_matches(in_emoji_name);
    let opens_menu = before_name.len() < text.len()
        && before_name.strip_suffix(':').is_some_and(|before| !before.ends_with(|c: char| c.is_ascii_alphanumeric()));
    opens_menu || ["\\", "[I", "[O"].iter().any(|end| text.ends_with(end))
}

/// What is left of a text however Claude Code trims, spaces and wraps it.
#[derive(Clone, Debug)]
pub(super) struct Fingerprint {
    visible: typed::Fingerprint,
    invisibles: usize,
}

impl Fingerprint {
    pub(super) fn of(text: &str) -> Self {
        // It wraps a long paste in these tags, each on a line of its own, and defuses any that the text has.
        let lines = text.lines().filter(|line| !line.contains("pasted_content"));
        let visible: String = lines.flat_map(str::chars).filter(|c| !is_invisible(*c)).nfc().collect();
        Self { visible: typed::Fingerprint::of(&visible), invisibles: text.matches(is_invisible).count() }
    }

    pub(super) fn looks_like(&self, other: &Self) -> bool {
        self.visible == other.visible
    }

    /// Whether Claude Code has removed invisible characters of this text, which the guards let through.
    pub(super) fn lost_invisibles_in(&self, arrived: &Self) -> bool {
        arrived.invisibles < self.invisibles
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paste_is_known_inside_its_wrapper() {
        let wrapped = Fingerprint::of("\n\n<pasted_content id=\"51cb\">\none\ntwo \n</pasted_content id=\"51cb\">\n");
        assert!(wrapped.looks_like(&Fingerprint::of("one\ntwo")));
        assert!(!wrapped.looks_like(&Fingerprint::of("one")));
    }
}
