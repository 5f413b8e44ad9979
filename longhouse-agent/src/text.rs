//! Untrusted text on its way to a reader.

use std::borrow::Cow;

/// `text` without escape sequences, characters that reorder what is shown, or any control
/// character but the line feed and the tab.
pub fn harmless(text: &str) -> String {
    let reorders = |character| matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_plain =
        |&character: &char| matches!(character, '\t' | '\n') || !(character.is_control() || reorders(character));
    if text.chars().all(|character| is_plain(&character)) {
        return text.to_owned();
    }
    // Line by line, so that a sequence which is never closed hides no more than its own line.
    let lines =
        text.split('\n').map(|line| anstream::adapter::strip_str(line).flat_map(str::chars).filter(is_plain).collect());
    lines.collect::<Vec<String>>().join("\n")
}

/// The start of `text`, in at most `bytes` bytes. An ellipsis marks a cut.
pub fn cut(text: &str, bytes: usize) -> Cow<'_, str> {
    match bytes.checked_sub('…'.len_utf8()) {
        _ if text.len() <= bytes => text.into(),
        Some(room) => format!("{}…", &text[..text.floor_char_boundary(room)]).into(),
        None => "".into(),
    }
}

/// Like [`cut`], on one line.
pub(crate) fn one_line(text: &str, bytes: usize) -> String {
    cut(&text.split_whitespace().take(bytes).collect::<Vec<_>>().join(" "), bytes).into_owned()
}

/// `text` as a Markdown block quote.
pub(crate) fn quoted(text: &str) -> String {
    text.trim_end().lines().map(|line| if line.is_empty() { ">\n".into() } else { format!("> {line}\n") }).collect()
}

/// The line on which a POSIX shell goes to `folder` and runs `words`.
pub fn shell_line(folder: &camino::Utf8Path, words: &[impl AsRef<str>]) -> String {
    let words: Vec<_> = words.iter().map(|word| shell_word(word.as_ref())).collect();
    format!("cd {} && {}", shell_word(folder.as_str()), words.join(" "))
}

pub(crate) fn shell_word(word: &str) -> String {
    let is_plain = !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
