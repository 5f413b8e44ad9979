//! What the person's keys have left in the input box, as far as keys can tell.
//!
//! Ctrl-S before a paste stashes any draft, which comes back after the prompt is sent. That works
//! whatever the draft is, so only the cases in which it does not need following.

use longhouse_control::Key;

const MAX_KNOWN_BYTES: usize = 4096;

#[derive(Debug)]
pub(super) struct Draft {
    /// The exact text, while the keys have been simple enough to follow.
    text: Option<String>,
    /// The box may be in shell mode.
    shell: bool,
    /// The box surely holds text.
    filled: bool,
    /// The box may be in shell mode and empty. Ctrl-S then does nothing, and a paste would be run.
    bare_shell: bool,
    stash: Stash,
    cover: Option<Cover>,
    last_key: Option<Key>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stash {
    Empty,
    Held,
    Unknown,
}

/// Something that takes the keys instead of the box, and that the registry does not report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cover {
    Transcript,
    Search,
    Editor,
}

impl Default for Draft {
    fn default() -> Self {
        Self {
            text: Some(String::new()),
            shell: false,
            filled: false,
            bare_shell: false,
            stash: Stash::Empty,
            cover: None,
            last_key: None,
        }
    }
}

impl Draft {
    /// Whether to press Ctrl-S before pasting, or why pasting is not safe.
    pub(super) fn needs_stashing(&self) -> Result<bool, &'static str> {
        match (self.cover, self.stash) {
            (Some(Cover::Editor), _) => Err("an editor may be open on the draft; send a prompt at the terminal first"),
            (Some(_), _) => Err("the transcript or history search is open at the terminal; close it with Esc"),
            _ if self.bare_shell => Err("the input box may be in shell mode; send a prompt at the terminal first"),
            (_, Stash::Empty) => Ok(true),
            // With an empty box, Ctrl-S would bring the stash back into our prompt.
            (_, Stash::Held) if self.is_empty() => Ok(false),
            _ => Err("a stashed draft could be lost or sent along; send a prompt at the terminal first"),
        }
    }

    pub(super) fn press(&mut self, key: Key) {
        let previous = self.last_key.replace(key);
        match (self.cover, key) {
            (Some(Cover::Editor), _) => {}
            (Some(_), Key::Escape | Key::Ctrl('c'))
            | (Some(Cover::Transcript), Key::Ctrl('o') | Key::Char('q'))
            | (Some(Cover::Search), Key::Enter | Key::Ctrl('i')) => self.cover = None,
            (Some(_), _) => {}
            (None, Key::Ctrl('o')) => self.cover = Some(Cover::Transcript),
            (None, Key::Ctrl('r')) => {
                self.recall();
                self.cover = Some(Cover::Search);
            }
            (None, Key::Ctrl('g')) => self.cover = Some(Cover::Editor),
            (None, Key::Ctrl('e')) if previous == Some(Key::Ctrl('x')) => self.cover = Some(Cover::Editor),
            (None, Key::Ctrl('s')) => self.toggle_stash(),
            (None, Key::UpOrDown | Key::Ctrl('p' | 'n')) => self.recall(),
            (None, Key::Char(c)) => self.insert(c, true),
            (None, Key::Pasted(c)) => self.insert(c, false),
            (None, Key::Backspace) => self.erase(),
            (None, Key::Enter) => self.enter(),
            (None, _) => self.blur(),
        }
    }

    /// Claude Code took a prompt or a command that was not ours.
    pub(super) fn submitted(&mut self) {
        if self.last_key == Some(Key::Enter) {
            let stashed = self.stash != Stash::Empty;
            *self = Self::default();
            if stashed {
                self.recall();
            }
        }
    }

    /// Our prompt is being pasted. Until it is [`sent`](Self::sent), it may lie in the box.
    pub(super) fn sending(&mut self) -> Self {
        std::mem::replace(self, Self { text: None, stash: Stash::Unknown, ..Self::default() })
    }

    /// Our prompt was taken, so whatever was stashed is back in the box.
    pub(super) fn sent(&mut self, before: Self) {
        *self = Self { last_key: None, stash: Stash::Empty, ..before };
        if before.stash == Stash::Held {
            self.recall();
        }
    }

    /// We are about to press Esc, which may put the prompt of the turn back in the box.
    pub(super) fn interrupted(&mut self) -> Result<(), &'static str> {
        if self.cover.is_some() {
            return Err("Esc would go to the view or editor that is open at the terminal; close it first");
        }
        self.blur();
        Ok(())
    }

    /// Something happened that may have changed the text in any way.
    pub(super) fn blur(&mut self) {
        (self.text, self.filled) = (None, false);
        self.bare_shell |= self.shell;
    }

    fn is_empty(&self) -> bool {
        self.text.as_deref() == Some("")
    }

    fn know(&mut self, text: String) {
        self.shell = text.starts_with('!');
        self.filled = text.contains(char::is_alphanumeric);
        self.bare_shell = self.shell && !self.filled;
        self.text = Some(text);
    }

    fn insert(&mut self, c: char, typed: bool) {
        // In an empty box some marks are shortcuts, and one Backspace can remove a whole paste or emoji.
        let plain = typed && c.is_ascii() && (!self.is_empty() || c.is_alphanumeric() || matches!(c, '!' | '/'));
        if let Some(text) = self.text.take().filter(|text| plain && text.len() < MAX_KNOWN_BYTES) {
            return self.know(format!("{text}{c}"));
        }
        self.shell |= c == '!';
        self.filled |= c.is_alphanumeric();
        self.bare_shell = !self.filled && (self.bare_shell || c == '!');
    }

    fn erase(&mut self) {
        let Some(mut text) = self.text.take() else { return self.blur() };
        text.pop();
        self.know(text);
    }

    fn enter(&mut self) {
        // Enter may instead make a new line, or accept a completion.
        let sends = |text: &String| !text.ends_with('\\') && !text.contains('@') && !text.starts_with('/');
        if self.stash == Stash::Held {
            self.stash = Stash::Unknown;
        }
        if self.text.as_ref().is_some_and(sends) && self.stash == Stash::Empty && !self.bare_shell {
            self.know(String::new());
        } else {
            self.blur();
        }
    }

    /// Earlier text came into the box. It may be a shell command, but not an empty one.
    fn recall(&mut self) {
        (self.text, self.shell, self.filled) = (None, true, false);
    }

    fn toggle_stash(&mut self) {
        match self.stash {
            _ if self.filled => {
                self.stash = Stash::Held;
                self.know(String::new());
            }
            Stash::Empty if self.is_empty() => {}
            Stash::Held if self.is_empty() => {
                self.stash = Stash::Empty;
                self.recall();
            }
            _ => {
                self.stash = Stash::Unknown;
                self.blur();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `^x` is Ctrl-X, `<` Backspace, `↑` Up, `⏎` Enter, `⎋` Escape, and `✓` the evidence of a submit.
    fn after(keys: &str) -> Draft {
        let (mut draft, mut keys) = (Draft::default(), keys.chars());
        while let Some(c) = keys.next() {
            match c {
                '✓' => draft.submitted(),
                '^' => draft.press(Key::Ctrl(keys.next().unwrap())),
                '<' => draft.press(Key::Backspace),
                '↑' => draft.press(Key::UpOrDown),
                '⏎' => draft.press(Key::Enter),
                '⎋' => draft.press(Key::Escape),
                _ => draft.press(Key::Char(c)),
            }
        }
        draft
    }

    #[test]
    fn an_ordinary_draft_is_stashed() {
        let safe =
            ["", "half", "wow!^w", "/he", "!ls", "!<", "!ls⏎", "↑", "↑⏎✓", "^o^o", "^rx⎋", "a^s^s", "a^sb⏎✓", "^g⏎✓"];
        for keys in safe {
            assert_eq!(after(keys).needs_stashing(), Ok(true), "{keys}");
        }
    }

    #[test]
    fn doubt_refuses() {
        for keys in
            ["!", "! ", "!ls<<", "!ls^u", "?!", "a^u!", "↑^u", "!⏎", "^o", "^r", "^g⎋", "^x^e", "a^sb", "a^w^s", "!✓"]
        {
            assert!(after(keys).needs_stashing().is_err(), "{keys}");
        }
    }

    #[test]
    fn a_held_stash_is_left_alone_and_returns_after_our_prompt() {
        let mut draft = after("later^s");
        assert_eq!(draft.needs_stashing(), Ok(false));
        let before = draft.sending();
        assert!(draft.needs_stashing().is_err(), "our text may still be in the box");
        draft.sent(before);
        assert_eq!(draft.needs_stashing(), Ok(true));
    }
}
