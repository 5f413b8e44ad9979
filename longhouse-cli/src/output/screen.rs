//! A full-screen view. It draws on stderr, so stdout stays free for a result.

use std::io::{self, Write};

use anstream::{AutoStream, ColorChoice};
use crossterm::terminal::{self, Clear, ClearType};
use crossterm::{cursor, event, execute, queue};

/// The terminal's alternate screen, in raw mode. Dropping it gives the terminal back as it was.
pub(crate) struct Screen {
    shown: Vec<String>,
    has_colour: bool,
}

impl Screen {
    pub(crate) fn enter() -> io::Result<Self> {
        terminal::enable_raw_mode()?;
        let screen = Self { shown: Vec::new(), has_colour: AutoStream::choice(&io::stderr()) != ColorChoice::Never };
        execute!(io::stderr(), terminal::EnterAlternateScreen, terminal::DisableLineWrap, event::EnableBracketedPaste)?;
        Ok(screen)
    }

    /// Makes the next frame be drawn whole, as it must be after a resize.
    pub(crate) fn forget(&mut self) {
        self.shown.clear();
    }

    /// Writes the lines that changed, in one piece. Given the width and height, `frame` returns a
    /// line for every row, and the caret's column in the first.
    pub(crate) fn draw(&mut self, frame: impl FnOnce(usize, usize) -> (Vec<String>, usize)) -> io::Result<()> {
        let size = terminal_size::terminal_size_of(io::stderr());
        let (width, height) = size.map_or((80, 24), |(width, height)| (width.0, height.0));
        let (lines, caret) = frame(width.into(), height.into());
        if lines == self.shown {
            return Ok(());
        }
        let mut bytes = Vec::new();
        for (row, line) in (0..height).zip(&lines).filter(|(row, line)| self.shown.get(usize::from(*row)) != Some(line))
        {
            queue!(bytes, cursor::MoveTo(0, row), Clear(ClearType::CurrentLine))?;
            match self.has_colour {
                true => write!(bytes, "{line}")?,
                false => write!(bytes, "{}", anstream::adapter::strip_str(line))?,
            }
        }
        queue!(bytes, cursor::MoveTo(u16::try_from(caret).unwrap_or_default(), 0))?;
        self.shown = lines;
        io::stderr().write_all(&bytes)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // The terminal may be gone.
        let _ = execute!(
            io::stderr(),
            event::DisableBracketedPaste,
            terminal::EnableLineWrap,
            terminal::LeaveAlternateScreen
        );
        let _ = terminal::disable_raw_mode();
    }
}
