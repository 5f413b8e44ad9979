//! Printing. Styles are written always, and removed on the way out when no terminal shows them.

pub(crate) mod cost;
pub(crate) mod csv;
mod diversion;
pub(crate) mod events;
mod json;
mod log;
mod pager;
mod progress;
pub(crate) mod sessions;
mod spool;
pub(crate) mod status;
pub(crate) mod style;
pub(crate) mod table;
pub(crate) mod text;
pub(crate) mod units;
pub(crate) mod waits;

use std::io::{self, Write};
use std::iter;

use anstyle::Style;

pub(crate) use self::diversion::{Diverted, divert};
pub(crate) use self::json::{has_printed_json, json, json_pieces, json_text_pieces};
pub(crate) use self::log::start_logging;
pub(crate) use self::pager::{page, page_pieces};
pub(crate) use self::progress::Bar;
pub(crate) use self::spool::{Spool, spooled};

/// The width to fill when there is no terminal to ask.
const PIPE_WIDTH: usize = 160;

/// A long text, in the order in which it is made.
type Pieces<'a> = dyn Iterator<Item = io::Result<String>> + 'a;

pub(crate) fn print(text: &str) -> io::Result<()> {
    print_pieces(&mut iter::once(Ok(text.to_owned())))
}

pub(crate) fn print_pieces(pieces: &mut Pieces<'_>) -> io::Result<()> {
    write_pieces(pieces, anstream::stdout().lock())
}

fn write_pieces(pieces: &mut Pieces<'_>, mut out: impl Write) -> io::Result<()> {
    for piece in pieces {
        out.write_all(piece?.as_bytes())?;
    }
    out.flush()
}

pub(crate) fn width() -> usize {
    terminal_size::terminal_size_of(io::stdout()).map_or(PIPE_WIDTH, |(width, _)| width.0.into())
}

pub(crate) fn note(message: &str) {
    tell(style::ACCENT, "note", message);
}

pub(crate) fn warn(message: &str) {
    tell(style::WARNING, "warning", message);
}

/// A message can quote a file name or a transcript, so it is made harmless too.
pub(crate) fn tell(style: Style, label: &str, message: &str) {
    if diversion::offer(|| Diverted::Line { label: label.to_owned(), message: message.to_owned() }) {
        return;
    }
    let _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", text::harmless(message));
}
