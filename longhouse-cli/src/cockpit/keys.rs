//! What each key does.

use crossterm::event::{Event, KeyCode, KeyModifiers};

use super::app::{App, Dialog, Next};
use super::commands::Choice;
use super::composer::{Purpose, Verb};
use super::detail::{Detail, View};
use super::finder::{Finder, Source};
use super::request::Request;
use super::workers::Message;

/// Headings, each with its keys and what they do.
pub(super) const HELP: [(&str, &[(&str, &str)]); 4] = [
    (
        "Look",
        &[
            ("↑ ↓ k j", "choose a session"),
            ("tab", "choose the next that waits"),
            ("enter", "give it the whole window, or go back"),
            ("v", "show its transcript or its screen"),
            ("space b", "page down and up; also PgDn and PgUp"),
            ("G", "go to the end and follow; also End"),
            ("/", "search the whole archive"),
            ("o", "find any session by its title"),
        ],
    ),
    (
        "Answer, once the request has been shown whole",
        &[
            ("y", "allow, or confirm the ticked options"),
            ("Y", "allow the like for this session"),
            ("n", "deny, or dismiss a question"),
            ("1-9", "pick or tick an option"),
            ("w", "write an answer, or why you deny"),
        ],
    ),
    (
        "Talk",
        &[
            ("s", "send a message"),
            ("f", "queue a follow-up for when it is idle"),
            ("F", "cancel the last queued follow-up"),
            ("t", "steer the running turn"),
            ("i", "interrupt the running turn"),
        ],
    ),
    (
        "Run",
        &[
            ("a", "attach; Ctrl-\\ comes back"),
            ("c", "start a session"),
            ("r", "resume the session"),
            ("R", "go on with it in another provider"),
            ("X", "terminate it, after asking"),
            ("d", "close one that has ended"),
            ("q", "leave; every session goes on"),
        ],
    ),
];

/// How many rows the page keys move in a finder.
const PAGE: isize = 10;

/// A key with its modifier. A paste is none, and so never acts as the keys that it spells.
#[derive(Clone, Copy, PartialEq)]
enum Key {
    Plain(KeyCode),
    Control(char),
    Other,
}

impl Key {
    fn of(event: &Event) -> Self {
        let Some(key) = event.as_key_event() else { return Self::Other };
        match (key.code, key.modifiers - KeyModifiers::SHIFT) {
            (code, KeyModifiers::NONE) => Self::Plain(code),
            (KeyCode::Char(letter), KeyModifiers::CONTROL) => Self::Control(letter),
            _ => Self::Other,
        }
    }
}

impl App {
    pub(super) fn press(&mut self, event: &Event) -> Next {
        let key = Key::of(event);
        if matches!(event, Event::Resize(..)) || key == Key::Control('l') {
            return Next::Repaint;
        }
        // The wall may have changed since the last frame.
        self.align_request();
        self.request.iter_mut().for_each(Request::note_key);
        self.notices.dismiss();
        (self.awaits_start, self.board.awaited) = (false, None);
        if let Some(dialog) = self.dialog.take() {
            self.press_in_dialog(dialog, key, event);
            Next::Stay
        } else if self.is_finding() {
            self.press_in_finder(key, event)
        } else {
            self.press_on_session(key)
        }
    }

    fn press_on_session(&mut self, key: Key) -> Next {
        let was_leaving = std::mem::take(&mut self.is_leaving);
        let code = match key {
            Key::Plain(code) => code,
            Key::Control('c') => KeyCode::Char('q'),
            Key::Control('p') => KeyCode::Up,
            Key::Control('n') => KeyCode::Down,
            Key::Control(_) | Key::Other => return Next::Stay,
        };
        match code {
            KeyCode::Up | KeyCode::Char('k') => self.step(-1),
            KeyCode::Down | KeyCode::Char('j') => self.step(1),
            KeyCode::Tab if self.board.choose_next_waiting() => self.finder = None,
            KeyCode::Tab => self.notices.refuse("nothing waits"),
            KeyCode::Enter if self.finder.is_none() => self.is_zoomed = !self.is_zoomed,
            KeyCode::Enter | KeyCode::Esc => match &mut self.finder {
                Some(finder) => (finder.is_open, self.view) = (false, View::Transcript),
                None => self.is_zoomed = false,
            },
            KeyCode::Char('v') => self.view = self.view.next(),
            KeyCode::PageDown | KeyCode::Char(' ') => self.scroll(1),
            KeyCode::PageUp | KeyCode::Char('b') => self.scroll(-1),
            KeyCode::End | KeyCode::Char('G') => self.detail.iter_mut().for_each(Detail::follow),
            KeyCode::Char('/') => self.start_finding(Source::Archive),
            KeyCode::Char('o') => self.start_finding(Source::Sessions),
            KeyCode::Char('?') => self.dialog = Some(Dialog::Help(0)),

            KeyCode::Char('y') => self.answer(Choice::Allow),
            KeyCode::Char('Y') => self.answer(Choice::AllowAlways),
            KeyCode::Char('n') => self.answer(Choice::Deny),
            KeyCode::Char(digit @ '1'..='9') => self.answer(Choice::Option(digit as usize - '1' as usize)),
            KeyCode::Char('w') => self.compose_answer(),

            KeyCode::Char('s') => self.compose(Verb::Send),
            KeyCode::Char('f') => self.compose(Verb::Queue),
            KeyCode::Char('t') => self.compose(Verb::Steer),
            KeyCode::Char('F') => self.cancel_queued(),
            KeyCode::Char('i') => self.interrupt(),

            KeyCode::Char('a') => return self.attach(),
            KeyCode::Char('c') => self.open_launcher(),
            KeyCode::Char('r') => self.resume(),
            KeyCode::Char('R') => self.choose_successor(),
            KeyCode::Char('X') => self.ask_to_terminate(),
            KeyCode::Char('d') => self.close(),
            KeyCode::Char('q') if was_leaving || self.under_way.is_empty() => return Next::Leave,
            KeyCode::Char('q') => self.is_leaving = true,
            _ => {}
        }
        Next::Stay
    }

    fn step(&mut self, by: isize) {
        match &mut self.finder {
            Some(finder) => finder.step(by),
            None => self.board.step(by),
        }
    }

    /// A request lies below the transcript, and the two scroll as one.
    fn scroll(&mut self, pages: isize) {
        let is_in_transcript = self.detail.as_ref().is_some_and(Detail::is_scrolled);
        let scrolls_request =
            |request: &mut Request| (!is_in_transcript || !request.is_seen()) && request.scroll(pages);
        if self.request.as_mut().is_some_and(scrolls_request) {
            return;
        }
        if let Some(more) = self.detail.as_mut().and_then(|detail| detail.scroll(pages)) {
            self.read_detail(more);
        }
    }

    fn start_finding(&mut self, source: Source) {
        (self.finder, self.view) = (Some(Finder::new(source)), View::Transcript);
        if source == Source::Sessions {
            self.find(source, String::new());
        }
    }

    fn find(&self, source: Source, query: String) {
        self.workers.finder.ask(move |longhouse| {
            let found = source.read(longhouse, &query);
            Message::Found(source, query, found)
        });
    }

    fn press_in_finder(&mut self, key: Key, event: &Event) -> Next {
        let only_picks = self.only_picks();
        let Some(finder) = &mut self.finder else { return Next::Stay };
        match key {
            Key::Plain(KeyCode::Enter) | Key::Control('j') if only_picks => {
                return finder.chosen().map_or(Next::Stay, |item| Next::Pick(item.session.id.clone()));
            }
            Key::Plain(KeyCode::Enter) | Key::Control('j') => finder.open(),
            Key::Plain(KeyCode::Esc) | Key::Control('c' | 'd' | 'g') if only_picks => return Next::Leave,
            Key::Plain(KeyCode::Esc) | Key::Control('c' | 'd' | 'g') => self.finder = None,
            Key::Plain(KeyCode::Up) | Key::Control('p') => finder.step(-1),
            Key::Plain(KeyCode::Down) | Key::Control('n') => finder.step(1),
            Key::Plain(KeyCode::PageUp) => finder.step(-PAGE),
            Key::Plain(KeyCode::PageDown) => finder.step(PAGE),
            _ => {
                if finder.edit(event) {
                    let (source, query) = (finder.source, finder.query.text().to_owned());
                    self.find(source, query);
                }
            }
        }
        Next::Stay
    }

    /// The dialog closes unless it is put back.
    fn press_in_dialog(&mut self, dialog: Dialog, key: Key, event: &Event) {
        const ENTER: Key = Key::Plain(KeyCode::Enter);
        let cancels = matches!(key, Key::Plain(KeyCode::Esc) | Key::Control('c'));
        self.dialog = match dialog {
            Dialog::Help(top) => match key {
                Key::Plain(KeyCode::Down | KeyCode::Char('j')) => Some(Dialog::Help(top + 1)),
                Key::Plain(KeyCode::Up | KeyCode::Char('k')) => Some(Dialog::Help(top.saturating_sub(1))),
                Key::Plain(KeyCode::PageDown | KeyCode::Char(' ')) => Some(Dialog::Help(top + PAGE.unsigned_abs())),
                Key::Plain(KeyCode::PageUp | KeyCode::Char('b')) => Some(Dialog::Help(0)),
                _ => None,
            },
            Dialog::Terminate(id, title) if key == ENTER => return self.terminate(id, &title),
            Dialog::Terminate(..) => None,
            Dialog::NoMessages(_) if cancels || key == ENTER => None,
            refusal @ Dialog::NoMessages(_) => Some(refusal),
            Dialog::Successor(_) | Dialog::Launcher(_) if cancels => None,
            Dialog::Successor(choice) if key == ENTER => return self.resume_as(&choice),
            Dialog::Successor(mut choice) => {
                choice.edit(event);
                Some(Dialog::Successor(choice))
            }
            Dialog::Launcher(form) if key == ENTER => return self.launch(form),
            Dialog::Launcher(mut form) => {
                form.edit(event);
                Some(Dialog::Launcher(form))
            }
            Dialog::Composer(composer) if cancels => return self.keep_as_draft(&composer),
            Dialog::Composer(composer) if key == ENTER => return self.submit(composer),
            Dialog::Composer(mut composer) => {
                match &mut composer.purpose {
                    Purpose::Message(verb, _) if key == Key::Plain(KeyCode::Tab) => *verb = verb.next(),
                    _ => composer.editor.edit(event),
                }
                Some(Dialog::Composer(composer))
            }
        };
    }
}
