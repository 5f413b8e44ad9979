//! Choosing a session on the terminal. It draws on stderr, so stdout stays free for the result.

mod fuzzy;
mod list;
mod preview;
mod view;

use std::io::{self, IsTerminal};
use std::time::Duration;

use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use longhouse::{Longhouse, Session};

use self::list::List;
use self::preview::Previews;
use crate::failure::{Failure, Outcome};
use crate::output::Screen;

/// How often to look for a preview that is being read.
const PREVIEW_POLL: Duration = Duration::from_millis(8);
const PAGE: isize = 10;

pub(crate) fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// The session that the person chose, or `None` if they left.
pub(crate) fn pick(longhouse: Longhouse, sessions: Vec<Session>) -> Outcome<Option<Session>> {
    interact(List::new(sessions), Previews::new(longhouse))
        .map_err(|error| Failure::failed(format!("cannot use the terminal: {error}")))
}

fn interact(mut list: List, mut previews: Previews) -> io::Result<Option<Session>> {
    let mut screen = Screen::enter()?;
    loop {
        // Keys that are waiting are taken first, so fast typing draws once.
        if !event::poll(Duration::ZERO)? {
            let preview = list.chosen().map(|session| previews.of(session));
            screen.draw(|width, height| view::frame(&list, preview.flatten(), width, height))?;
            if matches!(preview, Some(None)) && !event::poll(PREVIEW_POLL)? {
                continue;
            }
        }
        match event::read()? {
            Event::Key(key) => match press(&mut list, key) {
                Pressed::Enter if list.chosen().is_some() => return Ok(list.chosen().cloned()),
                Pressed::Leave => return Ok(None),
                Pressed::Enter | Pressed::Other => {}
            },
            Event::Paste(text) => list.edit(|query| query.push_str(&text.replace(['\r', '\n'], " "))),
            Event::Resize(..) => screen.forget(),
            _ => {}
        }
    }
}

enum Pressed {
    Enter,
    Leave,
    Other,
}

fn press(list: &mut List, key: KeyEvent) -> Pressed {
    match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
        (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => return Pressed::Enter,
        (KeyCode::Esc, _) | (KeyCode::Char('c' | 'd' | 'g'), true) => return Pressed::Leave,
        (KeyCode::Up, _) | (KeyCode::Char('p'), true) => list.step(-1),
        (KeyCode::Down, _) | (KeyCode::Char('n'), true) => list.step(1),
        (KeyCode::PageUp, _) => list.step(-PAGE),
        (KeyCode::PageDown, _) => list.step(PAGE),
        (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => list.edit(|query| _ = query.pop()),
        (KeyCode::Char('u'), true) => list.edit(String::clear),
        (KeyCode::Char('w'), true) => {
            list.edit(|query| query.truncate(query.trim_end().rfind(' ').map_or(0, |space| space + 1)));
        }
        (KeyCode::Char(letter), false) => list.edit(|query| query.push(letter)),
        _ => {}
    }
    Pressed::Other
}
