//! What the person's keys have left in the input box, as far as keys can tell.
//!
//! Ctrl-S before a paste stashes the draft; in an empty box it brings the stash back instead. As of
//! 2.1.358 a stashed prompt returns by itself after the next send, and a `!` or `/` command does not.
//! A command that came back under our text would run it, so those are what must be followed.

use longhouse_control::Key;

const MAX_KNOWN_BYTES: usize = 4096;
const COMMAND_MARKS: [char; 2] = ['!', '/'];

#[derive(Debug)]
pub(super) struct Draft {
    /// The exact text, while the keys have been simple enough to follow.
    text: Option<String>,
    /// The box may be in shell mode.
    shell: bool,
    /// The box surely holds text.
    filled: bool,
    /// The box may be in shell mode and empty. Ctrl-S then does nothing, and a paste would be run.
    empty_shell: bool,
    /// A command's mark may be somewhere in the text.
    marked: bool,
    /// Whatever marks it holds, the text does not begin with one.
    begins_plainly: bool,
    /// What was last sent may be a command, which an early Esc puts back in the box.
    sent_command: bool,
    /// Such an Esc was pressed.
    command_returned: bool,
    stash: Stash,
    overlay: Option<Overlay>,
    last_key: Option<Key>,
    vim: Vim,
}

/// Whether vim mode takes keys as commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Vim {
    /// It is off, or in insert mode.
    Typing,
    /// The screen shows insert mode, which the Esc that is being pressed leaves.
    Leaving,
    Normal,
    /// A key that may enter insert mode has been pressed.
    MaybeTyping,
}

/// What the stash may hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Stash {
    prompt: bool,
    command: bool,
}

/// How to get a prompt past the draft.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PasteStrategy {
    /// Paste into the empty box.
    Direct,
    /// Ctrl-S before the paste.
    Stash,
    /// Ctrl-S before the paste, and again once the prompt is taken.
    StashAndRestore,
}

/// Something that takes the keys instead of the box, and that the registry does not report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Overlay {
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
            empty_shell: false,
            marked: false,
            begins_plainly: true,
            sent_command: false,
            command_returned: false,
            stash: Stash::default(),
            overlay: None,
            last_key: None,
            vim: Vim::Typing,
        }
    }
}

impl Draft {
    /// How to paste without disturbing the draft, or why that is not safe.
    pub(super) fn strategy(&self) -> Result<PasteStrategy, &'static str> {
        let stashed = self.stash != Stash::default();
        match (self.overlay, self.as_stash()) {
            (Some(Overlay::Editor), _) => {
                Err("an editor may be open on the draft; send a prompt at the terminal first")
            }
            (Some(_), _) => Err("the transcript or history search is open at the terminal; close it with Esc"),
            _ if self.empty_shell => Err("the input box may be in shell mode; send a prompt at the terminal first"),
            _ if stashed && self.is_empty() => Ok(PasteStrategy::Direct),
            _ if stashed => Err("a stashed draft could be lost or sent along; send a prompt at the terminal first"),
            (_, Stash { command: false, .. }) => Ok(PasteStrategy::Stash),
            (_, Stash { prompt: false, .. }) => Ok(PasteStrategy::StashAndRestore),
            _ => Err("the input box may hold a command; send a prompt at the terminal first"),
        }
    }

    pub(super) fn press(&mut self, key: Key) {
        let previous = self.last_key.replace(key);
        let is_command = matches!(self.vim, Vim::Normal | Vim::MaybeTyping);
        self.vim = match (self.vim, key) {
            (Vim::Leaving, Key::Escape) | (Vim::MaybeTyping, Key::Escape) => Vim::Normal,
            (Vim::Leaving, _) => Vim::Typing,
            (Vim::Normal, Key::Char(c)) if "iIaAoOsScC".contains(c) => Vim::MaybeTyping,
            (vim, _) => vim,
        };
        match (self.overlay, key) {
            (Some(Overlay::Editor), _) => {}
            (Some(_), Key::Escape | Key::Ctrl('c'))
            | (Some(Overlay::Transcript), Key::Ctrl('o') | Key::Char('q'))
            | (Some(Overlay::Search), Key::Enter | Key::Ctrl('i')) => self.overlay = None,
            (Some(_), _) => {}
            (None, Key::Ctrl('o')) => self.overlay = Some(Overlay::Transcript),
            (None, Key::Ctrl('r')) => {
                self.recall();
                self.overlay = Some(Overlay::Search);
            }
            (None, Key::Ctrl('g')) => self.overlay = Some(Overlay::Editor),
            (None, Key::Ctrl('e')) if previous == Some(Key::Ctrl('x')) => self.overlay = Some(Overlay::Editor),
            (None, Key::Ctrl('s')) => self.toggle_stash(),
            (None, Key::UpOrDown | Key::Ctrl('p' | 'n' | 'y' | '_')) => self.recall(),
            // These bring earlier text into the box: from the history, a register or an undo.
            (None, Key::Char('j' | 'k' | 'p' | 'P' | 'u' | '.' | '/')) if is_command => self.recall(),
            (None, Key::Char(c)) if is_command => {
                self.mark_unknown();
                self.insert(c, false);
                self.mark_unknown();
            }
            (None, Key::Char(c)) => self.insert(c, true),
            (None, Key::Pasted(c)) => self.insert(c, false),
            (None, Key::Backspace) => self.erase(),
            (None, Key::Enter) => self.enter(),
            (None, _) => self.mark_unknown(),
        }
    }

    pub(super) fn may_be_inserting_again(&self) -> bool {
        self.vim == Vim::MaybeTyping
    }

    /// Takes in whether the screen shows vim's insert mode, just before a key is pressed.
    pub(super) fn see_insert_mode(&mut self, is_shown: bool) {
        if is_shown {
            self.vim = Vim::Leaving;
        }
    }

    /// Claude Code took a prompt or a command that was not ours.
    pub(super) fn submitted(&mut self) {
        if self.last_key == Some(Key::Enter) {
            *self = Self { stash: self.stash, sent_command: self.sent_command, vim: self.vim, ..Self::default() };
            self.restore_prompt();
        }
    }

    /// Our prompt is being pasted. Until it is [`sent`](Self::sent), it may lie in the box.
    pub(super) fn sending(&mut self) -> Self {
        let stash = Stash {
            prompt: self.stash.prompt || !self.is_empty(),
            command: self.stash.command || self.as_stash().command,
        };
        std::mem::replace(self, Self { text: None, stash, vim: self.vim, ..Self::default() })
    }

    /// Our prompt was taken, and the draft is back in the box.
    pub(super) fn sent(&mut self, before: Self) {
        *self = Self { last_key: None, sent_command: false, ..before };
        self.restore_prompt();
    }

    /// Our prompt was taken late, with nobody to bring a stashed command back.
    pub(super) fn sent_unattended(&mut self, mut before: Self, strategy: PasteStrategy) {
        if strategy == PasteStrategy::StashAndRestore {
            before.toggle_stash();
        }
        self.sent(before);
    }

    /// The turn is interrupted by a key, which may put the prompt of the turn back in the box.
    pub(super) fn interrupted(&mut self) -> Result<(), &'static str> {
        if self.overlay.is_some() {
            return Err("the key would go to the view or editor that is open at the terminal; close it first");
        }
        self.mark_unknown();
        self.command_returned |= self.sent_command;
        Ok(())
    }

    /// The transcript records the interrupt, so it came too late to put anything back.
    pub(super) fn nothing_returned(&mut self) {
        self.command_returned = false;
    }

    /// Something happened that may have changed the text in any way.
    pub(super) fn mark_unknown(&mut self) {
        self.text = None;
        self.filled = false;
        self.begins_plainly = false;
        self.empty_shell |= self.shell;
    }

    fn is_empty(&self) -> bool {
        self.text.as_deref() == Some("")
    }

    /// What the stash might hold if the box went there.
    fn as_stash(&self) -> Stash {
        let command = self.marked && !self.begins_plainly || self.command_returned;
        Stash { prompt: !command || self.text.is_none(), command }
    }

    fn restore_prompt(&mut self) {
        if std::mem::take(&mut self.stash.prompt) {
            self.text = None;
            self.filled = false;
            self.marked = true;
            self.begins_plainly = true;
        }
    }

    fn set_text(&mut self, text: String) {
        self.marked = text.contains(COMMAND_MARKS);
        self.begins_plainly = !text.starts_with(COMMAND_MARKS);
        self.command_returned = false;
        self.shell = text.starts_with('!');
        self.filled = text.contains(char::is_alphanumeric);
        self.empty_shell = self.shell && !self.filled;
        self.text = Some(text);
    }

    fn insert(&mut self, c: char, typed: bool) {
        // In an empty box some marks are shortcuts, and one Backspace can remove a whole paste or emoji.
        let plain = typed && c.is_ascii() && (!self.is_empty() || c.is_alphanumeric() || matches!(c, '!' | '/'));
        if let Some(text) = self.text.take().filter(|text| plain && text.len() < MAX_KNOWN_BYTES) {
            return self.set_text(format!("{text}{c}"));
        }
        self.marked |= COMMAND_MARKS.contains(&c);
        self.begins_plainly &= self.filled || !COMMAND_MARKS.contains(&c);
        self.shell |= c == '!';
        self.filled |= c.is_alphanumeric();
        self.empty_shell = !self.filled && (self.empty_shell || c == '!');
    }

    fn erase(&mut self) {
        let Some(mut text) = self.text.take() else { return self.mark_unknown() };
        text.pop();
        self.set_text(text);
    }

    fn enter(&mut self) {
        // Enter may instead make a new line, or accept a completion.
        let sends = |text: &String| !text.ends_with('\\') && !text.contains('@') && !text.starts_with('/');
        if !self.is_empty() {
            self.sent_command = self.as_stash().command;
        }
        if self.text.as_ref().is_some_and(sends) && !self.stash.prompt && !self.empty_shell {
            self.set_text(String::new());
        } else {
            self.mark_unknown();
        }
    }

    /// Earlier text came into the box. It may be a command, but not an empty one.
    fn recall(&mut self) {
        self.text = None;
        self.shell = true;
        self.filled = false;
        self.marked = true;
        self.begins_plainly = false;
    }

    fn toggle_stash(&mut self) {
        let held = self.stash;
        let boxed = self.as_stash();
        if self.filled {
            self.stash = boxed;
            return self.set_text(String::new());
        }
        if self.is_empty() {
            self.stash.command = false;
            self.restore_prompt();
        } else {
            self.stash = Stash { prompt: held.prompt || boxed.prompt, command: held.command || boxed.command };
            self.mark_unknown();
            self.marked |= held.prompt;
        }
        if held.command {
            self.recall();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `^x` is Ctrl-X, `<` Backspace, `↑` Up, `⏎` Enter, `⎋` Escape, `‼` an interrupt, and `✓` the
    /// evidence of a submit.
    fn after(keys: &str) -> Draft {
        let mut draft = Draft::default();
        let mut keys = keys.chars();
        while let Some(c) = keys.next() {
            match c {
                '✓' => draft.submitted(),
                '‼' => draft.interrupted().unwrap(),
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
            ["", "half", "a/b!", "é a/b", "wow^w", "!<", "!ls⏎", "↑⏎✓", "^o^o", "a^s^s", "a^sb⏎✓", "^g⏎✓", "a⏎✓‼"];
        for keys in safe {
            assert_eq!(after(keys).strategy(), Ok(PasteStrategy::Stash), "{keys}");
        }
    }

    #[test]
    fn a_command_is_brought_back_by_us() {
        assert_eq!(["!ls", "/he"].map(|keys| after(keys).strategy()), [Ok(PasteStrategy::StashAndRestore); 2]);
    }

    #[test]
    fn a_stashed_command_outlasts_every_send() {
        let mut draft = after("!ls^shello⏎✓");
        assert_eq!(draft.strategy(), Ok(PasteStrategy::Direct));
        let before = draft.sending();
        draft.sent(before);
        assert_eq!(draft.strategy(), Ok(PasteStrategy::Direct));
        assert_eq!(after("!ls^s^s⏎✓").strategy(), Ok(PasteStrategy::Stash));
    }

    #[test]
    fn what_may_be_a_command_refuses() {
        for keys in ["↑", "^rx⎋", "a/b^w", "/he^i", "^y", "a^sb⏎✓/", "!ls^sa", "/review⏎✓‼"] {
            assert!(after(keys).strategy().is_err(), "{keys}");
        }
        let mut late = after("/review⏎✓‼");
        late.nothing_returned();
        assert_eq!(late.strategy(), Ok(PasteStrategy::Stash));
    }

    #[test]
    fn a_vim_command_may_bring_a_command_into_the_box() {
        let after_escape = |shows_insert_mode| {
            let mut draft = Draft::default();
            draft.see_insert_mode(shows_insert_mode);
            [Key::Escape, Key::Char('k')].into_iter().for_each(|key| draft.press(key));
            draft.strategy()
        };
        assert_eq!((after_escape(false), after_escape(true).is_err()), (Ok(PasteStrategy::Stash), true));
    }

    #[test]
    fn doubt_refuses() {
        for keys in
            ["!", "! ", "!ls<<", "!ls^u", "?!", "a^u!", "↑^u", "!⏎", "^o", "^r", "^g⎋", "^x^e", "a^sb", "a^w^s", "!✓"]
        {
            assert!(after(keys).strategy().is_err(), "{keys}");
        }
    }

    #[test]
    fn a_held_stash_is_left_alone_and_returns_after_our_prompt() {
        let mut draft = after("later^s");
        assert_eq!(draft.strategy(), Ok(PasteStrategy::Direct));
        let before = draft.sending();
        assert!(draft.strategy().is_err(), "our text may still be in the box");
        draft.sent(before);
        assert_eq!(draft.strategy(), Ok(PasteStrategy::Stash));
    }
}
