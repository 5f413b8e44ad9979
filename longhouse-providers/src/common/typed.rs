//! Makes text safe to enter in a terminal UI: it must arrive as one prompt, and as nothing else.

const PREFIX: &str = "[remote] ";

/// Alone in the input box, each of these quits.
const QUIT_WORDS: &[&str] = &["exit", "quit", ":q", ":q!", ":wq", ":wq!"];
const IMAGE_ENDINGS: &[&str] = &[".png", ".jpg", ".jpeg", ".gif", ".webp"];

/// One change that makes text safe: the name under which a receipt reports it, and the function that makes it.
pub type Guard = (&'static str, fn(&str) -> String);

/// Turns every kind of line ending into `\n`. A carriage return would submit the prompt.
pub const LINE_ENDINGS: Guard =
    ("line_endings", |text| text.replace("\r\n", "\n").replace(['\r', '\u{2028}', '\u{2029}'], "\n"));
/// Turns each tab into four spaces.
pub const TABS: Guard = ("tabs_expanded", |text| text.replace('\t', "    "));
/// Removes control characters other than `\n`, so that the text holds no escape sequence.
pub const CONTROLS: Guard = ("controls_removed", |text| text.replace(|c: char| c.is_control() && c != '\n', ""));
/// Puts `[remote] ` before text that would run a shell command or a slash command, or quit.
pub const COMMANDS: Guard = ("prefixed", |text| {
    if QUIT_WORDS.contains(&visible(text)) { format!("{PREFIX}{text}") } else { prefix_commands(text, &['!', '/']) }
});

const GUARDS: &[Guard] = &[
    LINE_ENDINGS,
    TABS,
    CONTROLS,
    ("image_path_quoted", |text| text.split('\n').map(quote_image_path).collect::<Vec<_>>().join("\n")),
    COMMANDS,
    // Enter after a backslash only makes a new line.
    ("space_appended", |text| if text.ends_with('\\') { format!("{text} ") } else { text.to_owned() }),
];

/// Applies every guard, for a UI of which nothing more is known. Returns the text to paste, and the
/// names of the guards that changed it.
pub fn guard(text: &str) -> (String, Vec<&'static str>) {
    apply(GUARDS, text)
}

/// Applies these guards in order. Returns the text, and the names of the guards that changed it.
pub fn apply(guards: &[Guard], text: &str) -> (String, Vec<&'static str>) {
    let mut text = text.to_owned();
    let mut applied = Vec::new();
    for (name, guard) in guards {
        let guarded = guard(&text);
        if guarded != text {
            applied.push(*name);
        }
        text = guarded;
    }
    (text, applied)
}

/// Whether this ends as the name of an image file does, in quotes or not.
pub fn ends_like_an_image(text: &str) -> bool {
    let text = text.trim().trim_end_matches(['"', '\'']).replace('\\', "").to_ascii_lowercase();
    IMAGE_ENDINGS.iter().any(|ending| text.ends_with(ending))
}

/// Puts `[remote] ` before text that starts with one of these signs of a command, as `!` is of a shell command that
/// runs with no permission prompt.
pub fn prefix_commands(text: &str, signs: &[char]) -> String {
    if visible(text).starts_with(signs) { format!("{PREFIX}{text}") } else { text.to_owned() }
}

/// The text without whatever a CLI might trim or drop around it.
fn visible(text: &str) -> &str {
    text.trim_matches(|c: char| !c.is_ascii_graphic() && !c.is_alphanumeric())
}

/// A pasted line that is an image's path becomes an attachment, and swallows the Enter after it.
fn quote_image_path(line: &str) -> String {
    let path = line.trim().trim_matches(['"', '\'']).to_ascii_lowercase();
    let is_path = path.starts_with(['/', '~', '.']) || !path.replace("\\ ", "").contains(' ');
    if is_path && ends_like_an_image(&path) {
        return line.replacen(line.trim(), &format!("`{}`", line.trim()), 1);
    }
    line.to_owned()
}

/// A text without its white space, to recognise a prompt however the UI has trimmed or wrapped it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fingerprint(String);

impl Fingerprint {
    /// The fingerprint of `text`.
    pub fn of(text: &str) -> Self {
        Self(text.split_whitespace().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_text_is_left_alone() {
        for text in ["a \"quoted\" line\n!second\n/third", "see @notes.md and logo.png", "é🛒 -x $(y)", "exit early"]
        {
            assert_eq!(guard(text), (text.to_owned(), vec![]));
        }
    }

    #[test]
    fn each_hazard_has_its_guard() {
        for (text, pasted, guards) in [
            ("!rm -r .", "[remote] !rm -r .", &["prefixed"][..]),
            (" \n\u{200b}/clear", "[remote]  \n\u{200b}/clear", &["prefixed"]),
            ("exit\n", "[remote] exit\n", &["prefixed"]),
            ("\x1b!ls", "[remote] !ls", &["controls_removed", "prefixed"]),
            ("a\x1b[201~\r\n\tb\u{9b}", "a[201~\n    b", &["line_endings", "tabs_expanded", "controls_removed"]),
            ("C:\\", "C:\\ ", &["space_appended"]),
            ("look\n /tmp/my shot.PNG", "look\n `/tmp/my shot.PNG`", &["image_path_quoted"]),
        ] {
            assert_eq!(guard(text), (pasted.to_owned(), guards.to_vec()), "{text:?}");
        }
    }
}
