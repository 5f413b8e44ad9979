//! Taking the terminal over, and giving it back as it was.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{panic, process};

use anstream::{AutoStream, ColorChoice};
use crossterm::terminal::{self, DisableLineWrap, EnableLineWrap, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, event, execute};
use ratatui::backend::CrosstermBackend;
use ratatui::style::Color;
use ratatui::{Frame, Terminal};

/// These are of the whole process, because a panic or a signal on any thread has to give the terminal back.
static IS_TAKEN: AtomicBool = AtomicBool::new(false);
static IS_LENT: AtomicBool = AtomicBool::new(false);

/// The terminal's alternate screen, in raw mode, until it is dropped.
pub(super) struct FullScreen {
    terminal: Terminal<CrosstermBackend<Output>>,
    has_colour: bool,
}

impl FullScreen {
    pub(super) fn enter() -> io::Result<Self> {
        let terminal = Terminal::new(CrosstermBackend::new(Output::default()))?;
        let mut screen = Self { terminal, has_colour: AutoStream::choice(&io::stderr()) != ColorChoice::Never };
        restore_on_panic();
        terminal::enable_raw_mode()?;
        IS_TAKEN.store(true, Ordering::SeqCst);
        screen.set_modes()?;
        Ok(screen)
    }

    fn set_modes(&mut self) -> io::Result<()> {
        execute!(io::stderr(), EnterAlternateScreen, DisableLineWrap, event::EnableBracketedPaste)?;
        self.repaint()
    }

    /// Has the next frame drawn whole. `Terminal::clear` would ask the terminal where its cursor is, and wait.
    pub(super) fn repaint(&mut self) -> io::Result<()> {
        let size = self.terminal.size()?;
        self.terminal.resize(size.into())
    }

    pub(super) fn draw(&mut self, render: impl FnOnce(&mut Frame<'_>)) -> io::Result<()> {
        let has_colour = self.has_colour;
        let drawn = self.terminal.draw(|frame| {
            render(frame);
            if !has_colour {
                frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
            }
        });
        drawn.map(drop)
    }

    /// Lets another UI use the terminal. It starts on the alternate screen too, so the shell's is not drawn over.
    pub(super) fn lend<T>(&mut self, other: impl FnOnce() -> T) -> io::Result<T> {
        self.repaint()?;
        execute!(io::stderr(), cursor::MoveTo(0, 0), cursor::Show, EnableLineWrap, event::DisableBracketedPaste)?;
        IS_LENT.store(true, Ordering::SeqCst);
        let outcome = other();
        IS_LENT.store(false, Ordering::SeqCst);
        // It may or may not have left the alternate screen.
        execute!(io::stderr(), LeaveAlternateScreen)?;
        self.set_modes()?;
        Ok(outcome)
    }
}

impl Drop for FullScreen {
    fn drop(&mut self) {
        restore();
    }
}

pub(super) fn is_lent() -> bool {
    IS_LENT.load(Ordering::SeqCst)
}

/// Gives the terminal back, if it is taken. It may be gone, so errors are of no interest.
pub(super) fn restore() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        let _ =
            execute!(io::stderr(), event::DisableBracketedPaste, EnableLineWrap, LeaveAlternateScreen, cursor::Show);
        let _ = terminal::disable_raw_mode();
    }
}

/// A panic's message would vanish with the alternate screen, and a worker's would leave the UI waiting for ever.
fn restore_on_panic() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        let was_taken = IS_TAKEN.load(Ordering::SeqCst);
        restore();
        report(panic);
        if was_taken {
            process::exit(101);
        }
    }));
}

/// Writes a frame to stderr in one piece. A terminal that has gone is noticed by its input.
#[derive(Default)]
struct Output(Vec<u8>);

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        if IS_TAKEN.load(Ordering::SeqCst) {
            let _ = io::stderr().write_all(&self.0);
        }
        self.0.clear();
        Ok(())
    }
}
