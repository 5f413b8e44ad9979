//! A text that is being typed.

use crossterm::event::{Event, KeyCode, KeyModifiers};
use unicode_width::UnicodeWidthChar;

use crate::output::text::harmless;

#[derive(Default)]
pub(super) struct Editor {
    text: String,
    /// A byte offset.
    caret: usize,
    is_multiline: bool,
}

/// A text broken into rows, and where its caret is.
pub(super) struct Layout {
    pub(super) rows: Vec<String>,
    pub(super) row: usize,
    pub(super) column: usize,
}

impl Editor {
    pub(super) fn line(text: &str) -> Self {
        let mut editor = Self::default();
        editor.insert(text);
        editor
    }

    pub(super) fn multiline(text: &str) -> Self {
        let mut editor = Self { is_multiline: true, ..Self::default() };
        editor.insert(text);
        editor
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    /// Takes a paste, a character, or one of a shell's editing keys. Anything else is ignored.
    pub(super) fn edit(&mut self, event: &Event) {
        let key = match event {
            Event::Paste(text) => return self.insert(text),
            Event::Key(key) => key,
            _ => return,
        };
        let (before, after) = self.text.split_at(self.caret);
        let previous = before.char_indices().next_back().map_or(0, |(at, _)| at);
        let next = self.caret + after.chars().next().map_or(0, char::len_utf8);
        let word = before.trim_end().trim_end_matches(|character: char| !character.is_whitespace()).len();
        let is_alt = key.modifiers.contains(KeyModifiers::ALT);
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Left, _) => self.caret = previous,
            (KeyCode::Right, _) => self.caret = next,
            (KeyCode::Home, _) | (KeyCode::Char('a'), true) => self.caret = 0,
            (KeyCode::End, _) | (KeyCode::Char('e'), true) => self.caret = self.text.len(),
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => self.delete(previous, self.caret),
            (KeyCode::Delete, _) => self.delete(self.caret, next),
            (KeyCode::Char('w'), true) => self.delete(word, self.caret),
            (KeyCode::Char('u'), true) => self.delete(0, self.caret),
            (KeyCode::Char('k'), true) => self.delete(self.caret, self.text.len()),
            (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => self.insert("\n"),
            (KeyCode::Char(character), false) if !is_alt => self.insert(&character.to_string()),
            _ => {}
        }
    }

    fn insert(&mut self, text: &str) {
        let text = harmless(&text.replace("\r\n", "\n").replace('\r', "\n"));
        let text = if self.is_multiline { text } else { text.replace(['\n', '\t'], " ") };
        self.text.insert_str(self.caret, &text);
        self.caret += text.len();
    }

    fn delete(&mut self, start: usize, end: usize) {
        self.text.replace_range(start..end, "");
        self.caret = start;
    }

    /// A row is at most `width` wide, with a column left for the caret.
    pub(super) fn layout(&self, width: usize) -> Layout {
        let mut layout = Layout { rows: Vec::new(), row: 0, column: 0 };
        let (mut row, mut used) = (String::new(), 0);
        for (at, character) in self.text.char_indices().chain([(self.text.len(), '\n')]) {
            let character = if character == '\t' { ' ' } else { character };
            let columns = character.width().unwrap_or(0);
            if columns > 0 && used > 0 && used + columns >= width {
                layout.rows.push(std::mem::take(&mut row));
                used = 0;
            }
            if at == self.caret {
                (layout.row, layout.column) = (layout.rows.len(), used);
            }
            if character == '\n' {
                layout.rows.push(std::mem::take(&mut row));
                used = 0;
            } else {
                row.push(character);
                used += columns;
            }
        }
        layout
    }
}
