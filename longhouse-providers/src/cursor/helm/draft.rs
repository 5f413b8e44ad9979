//! What is in the input box, as far as keys can tell.
//!
//! Cursor has no stash. A draft that is known exactly is erased before our prompt and typed again
//! after it. Any other refuses the send.

use longhouse_control::Key;

const MAX_KNOWN_BYTES: usize = 4096;

/// From here on, Backspace may take more than one character at a time.
const FIRST_COMBINING: char = '\u{300}';

#[derive(Debug, Default)]
pub(super) struct Draft {
    content: Content,
    /// Enter was pressed, and no hook has yet said that it submitted a prompt.
    entered: bool,
}

#[derive(Debug)]
enum Content {
    Typed(String),
    /// This many characters of a prompt whose turn was cut short.
    Returned(usize),
    Unknown,
}

impl Default for Content {
    fn default() -> Self {
        Self::Typed(String::new())
    }
}

/// How to get a draft out of the way, and back.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct SavedDraft {
    pub(super) backspaces: usize,
    pub(super) retype: String,
}

impl Draft {
    pub(super) fn press(&mut self, key: Key) {
        match (&mut self.content, key) {
            (Content::Typed(text), Key::Enter) if text.is_empty() => {}
            (_, Key::Enter) => *self = Self { content: Content::default(), entered: true },
            (Content::Typed(text), Key::Backspace) => {
                text.pop();
            }
            (Content::Typed(text), Key::Char(typed)) if typed < FIRST_COMBINING && text.len() < MAX_KNOWN_BYTES => {
                text.push(typed);
            }
            _ => self.mark_unknown(),
        }
    }

    pub(super) fn submitted(&mut self) {
        self.entered = false;
    }

    pub(super) fn awaits_hook(&self) -> bool {
        self.entered
    }

    /// Cursor puts an interrupted prompt back in the box, where new text would join it.
    pub(super) fn prompt_returned(&mut self, length: usize) {
        let was_empty = matches!(&self.content, Content::Typed(text) if text.is_empty());
        self.content = if was_empty { Content::Returned(length) } else { Content::Unknown };
    }

    /// `None` if that cannot be done safely. The box then counts as unknown until [`holds`](Self::holds).
    pub(super) fn set_aside(&mut self) -> Option<SavedDraft> {
        let saved = match &self.content {
            // These open a menu or another mode.
            Content::Typed(text) if text.starts_with(['/', '!', '&']) || text.contains('@') => return None,
            Content::Typed(text) => SavedDraft { backspaces: text.chars().count(), retype: text.clone() },
            Content::Returned(length) => SavedDraft { backspaces: *length, retype: String::new() },
            Content::Unknown => return None,
        };
        self.mark_unknown();
        Some(saved)
    }

    pub(super) fn holds(&mut self, text: String) {
        self.content = Content::Typed(text);
    }

    fn mark_unknown(&mut self) {
        self.content = Content::Unknown;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn typed(keys: &str) -> Draft {
        let mut draft = Draft::default();
        for key in keys.chars() {
            draft.press(match key {
                '\r' => Key::Enter,
                '\x7f' => Key::Backspace,
                '↑' => Key::UpOrDown,
                _ => Key::Char(key),
            });
        }
        draft
    }

    #[test]
    fn only_a_draft_that_is_known_exactly_is_set_aside() {
        assert_eq!(typed("↑\rcafés\x7f").set_aside(), Some(SavedDraft { backspaces: 4, retype: "café".into() }));
        for keys in ["fix↑", "/mo", "see @sr", "e\u{301}"] {
            assert_eq!(typed(keys).set_aside(), None, "{keys}");
        }
    }

    #[test]
    fn a_returned_prompt_is_erased_unless_the_person_has_touched_the_box() {
        let mut untouched = typed("go\r");
        let mut touched = typed("go\rmore");
        [&mut untouched, &mut touched].into_iter().for_each(|draft| draft.prompt_returned(2));
        assert_eq!(untouched.set_aside(), Some(SavedDraft { backspaces: 2, retype: String::new() }));
        assert_eq!(touched.set_aside(), None);
    }
}
