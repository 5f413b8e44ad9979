//! A model of what a terminal UI has drawn, so that a later terminal can be brought to the same state.

use std::collections::BTreeSet;
use std::num::NonZeroU16;

use super::Size;

/// Private modes that the parser does not keep: focus, pixel mouse, graphemes, colour scheme and size reports.
const EXTRA_MODES: [u16; 5] = [1004, 1016, 2027, 2031, 2048];

/// Switches off every mode that a terminal UI may have set, but the alternate screen.
pub(crate) const RESET: &str = "\x1b[?2026l\x1b[<99u\x1b[>4m\x1b[?1;9;1000;1002;1003;1004;1005;1006;1016;2004;2031;2048l\
                                \x1b>\x1b[m\x1b[0 q\x1b[?25h";

pub(super) struct Screen(vt100::Parser<Extras>);

#[derive(Default)]
struct Extras {
    modes: BTreeSet<u16>,
    kitty_keys: Option<u16>,
    xterm_keys: Option<u16>,
    replies: Vec<u8>,
}

impl vt100::Callbacks for Extras {
    fn unhandled_csi(
        &mut self,
        screen: &mut vt100::Screen,
        mark: Option<u8>,
        _: Option<u8>,
        all: &[&[u16]],
        last: char,
    ) {
        let numbers: Vec<u16> = all.iter().filter_map(|parameter| parameter.first().copied()).collect();
        match (mark, last, &numbers[..]) {
            (Some(b'?'), 'h', _) => self.modes.extend(numbers.iter().filter(|mode| EXTRA_MODES.contains(mode))),
            (Some(b'?'), 'l', _) => self.modes.retain(|mode| !numbers.contains(mode)),
            (Some(b'>' | b'='), 'u', [flags, ..]) => self.kitty_keys = Some(*flags),
            (Some(b'<'), 'u', _) => self.kitty_keys = None,
            (Some(b'>'), 'm', [4, level @ ..]) => self.xterm_keys = level.first().copied(),
            (None, 'n', [6]) => {
                let (row, column) = screen.cursor_position();
                self.replies.extend(format!("\x1b[{};{}R", row + 1, column + 1).bytes());
            }
            _ => {}
        }
    }
}

impl Screen {
    pub(super) fn new(size: Size) -> Self {
        let (rows, columns) = cells(size);
        Self(vt100::Parser::new_with_callbacks(rows, columns, 0, Extras::default()))
    }

    /// Returns what a terminal would reply. Some UIs stop until they hear where the cursor is.
    pub(super) fn process(&mut self, output: &[u8]) -> Vec<u8> {
        self.0.process(output);
        std::mem::take(&mut self.0.callbacks_mut().replies)
    }

    pub(super) fn resize(&mut self, size: Size) {
        let (rows, columns) = cells(size);
        self.0.set_size(rows, columns);
    }

    pub(super) fn text(&self) -> String {
        self.0.screen().contents()
    }

    pub(super) fn takes_pastes(&self) -> bool {
        self.0.screen().bracketed_paste()
    }

    pub(super) fn redraw(&self) -> Vec<u8> {
        let screen = self.0.screen();
        let extras = self.0.callbacks();
        let mut bytes = String::from(if screen.alternate_screen() { "\x1b[?1049h" } else { "" });
        bytes += &screen.state_formatted();
        bytes.extend(extras.modes.iter().map(|mode| format!("\x1b[?{mode}h")));
        bytes.extend(extras.kitty_keys.map(|flags| format!("\x1b[>{flags}u")));
        bytes.extend(extras.xterm_keys.map(|level| format!("\x1b[>4;{level}m")));
        bytes.into_bytes()
    }

    /// Hands a terminal back to its shell, below what was drawn.
    pub(super) fn leave(&self) -> Vec<u8> {
        let leave_screen = if self.0.screen().alternate_screen() { "\x1b[?1049l" } else { "\x1b[999B\r\n" };
        [RESET, leave_screen].concat().into_bytes()
    }
}

/// Bounded, since the model holds every cell.
fn cells(size: Size) -> (NonZeroU16, NonZeroU16) {
    let bounded = |length: u16, most| NonZeroU16::new(length.clamp(2, most)).unwrap_or(NonZeroU16::MIN);
    (bounded(size.rows, 300), bounded(size.columns, 1000))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redraw_carries_the_text_and_the_modes() {
        let mut first = Screen::new(Size::DEFAULT);
        let mut second = Screen::new(Size::DEFAULT);
        let reply = first.process(b"\x1b[?1049h\x1b[?2004;1004h\x1b[>1u\x1b[3;5Hdraft\x1b[6n");
        assert_eq!(reply, b"\x1b[3;10R");
        second.process(&first.redraw());
        let extras = second.0.callbacks();
        assert_eq!((second.text().trim(), second.takes_pastes()), ("draft", true));
        assert_eq!((extras.kitty_keys, extras.modes.contains(&1004)), (Some(1), true));
        second.process(&first.leave());
        assert_eq!((second.takes_pastes(), second.0.screen().alternate_screen()), (false, false));
    }
}
