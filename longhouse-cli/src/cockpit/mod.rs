//! The full-screen UI of `wall --live` and of `resume` with no id.
//!
//! One thread owns the state in [`App`], and draws it. Keys, signals and the back end's answers reach it as
//! [`Message`]s, so it waits for nothing else. It draws on stderr, and stdout stays free for a result.

mod app;
mod board;
mod commands;
mod composer;
mod detail;
mod draw;
mod editor;
mod finder;
mod input;
mod keys;
mod launcher;
mod notices;
mod request;
mod styled;
mod successor;
mod terminal;
mod workers;

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Receiver};
use std::time::Instant;

use longhouse::{Session, SessionId, Wall};

use self::app::{App, Next};
use self::input::Input;
use self::terminal::FullScreen;
use self::workers::{Message, Workers};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output;

pub(crate) fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Shows the wall until the person leaves.
pub(crate) fn run(context: &Context, wall: Wall) -> Outcome {
    show(context, |workers| App::for_wall(context, workers, wall)).map(drop)
}

/// The session that the person chose, or `None` if they left.
pub(crate) fn pick(context: &Context, sessions: Vec<Session>) -> Outcome<Option<SessionId>> {
    show(context, |workers| App::for_picking(context, workers, sessions))
}

fn show(context: &Context, start: impl FnOnce(Workers) -> App) -> Outcome<Option<SessionId>> {
    let (sender, messages) = mpsc::channel();
    let _diversion = output::divert({
        let sender = sender.clone();
        move |diverted| drop(sender.send(Message::Diverted(diverted)))
    });
    let mut app = start(Workers::new(context, sender.clone()));
    input::forward_signals(sender.clone()).map_err(unusable)?;
    let mut screen = FullScreen::enter().map_err(unusable)?;
    let input = Input::start(sender);
    loop {
        app.advance();
        screen.draw(|frame| draw::everything(frame, &mut app)).map_err(unusable)?;
        app.note_drawn();
        let (next, was_input) = receive(&mut app, &messages);
        match next {
            Next::Stay => {}
            Next::Repaint => screen.repaint().map_err(unusable)?,
            Next::Attach(id) => {
                let local = context.local("attach")?.clone().catching_up(false);
                input::discard_typeahead();
                let exit = screen.lend(|| local.attach(id.as_str())).map_err(unusable)?;
                app.return_from_attachment(exit);
            }
            Next::Pick(id) => return Ok(Some(id)),
            Next::Leave => return Ok(None),
            Next::Fail(failure) => return Err(failure),
        }
        if was_input {
            input.read_on();
        }
    }
}

/// Waits for a message or the next timer, and takes the messages that have piled up. It stops after a key, so that
/// each key acts on what was drawn for the one before. Also returns whether there was one.
fn receive(app: &mut App, messages: &Receiver<Message>) -> (Next, bool) {
    let first = messages.recv_timeout(app.next_timer().saturating_duration_since(Instant::now())).ok();
    for message in first.into_iter().chain(messages.try_iter()) {
        let is_input = matches!(message, Message::Input(_));
        let next = app.receive(message);
        if is_input || !matches!(next, Next::Stay) {
            return (next, is_input);
        }
    }
    (Next::Stay, false)
}

fn unusable(error: io::Error) -> Failure {
    // A draw can fail on a closed terminal before the message that says so arrives.
    if input::has_hung_up() {
        return Failure::by_signal(signal_hook::consts::SIGHUP);
    }
    Failure::failed(format!("cannot use the terminal: {error}"))
}
