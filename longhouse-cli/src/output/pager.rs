use std::io::{self, Write};
use std::iter;
use std::process::{Child, Command, Stdio};

use anstream::AutoStream;

use super::{Pieces, print_pieces, write_pieces};

/// Prints `text`, through `$PAGER` or else `less` if it is taller than the terminal.
pub(crate) fn page(text: &str) -> io::Result<()> {
    page_pieces(&mut iter::once(Ok(text.to_owned())))
}

/// Like [`page`]. It waits for no more of the text than fills the terminal.
pub(crate) fn page_pieces(pieces: &mut Pieces<'_>) -> io::Result<()> {
    let Some((_, height)) = terminal_size::terminal_size_of(io::stdout()) else { return print_pieces(pieces) };
    let mut start = String::new();
    while start.lines().nth(height.0.into()).is_none() {
        let Some(piece) = pieces.next() else { return super::print(&start) };
        start += &piece?;
    }
    let mut pieces = iter::once(Ok(start)).chain(pieces);
    let Some(mut pager) = start_pager() else { return print_pieces(&mut pieces) };
    let written = pager.stdin.take().map_or(Ok(()), |input| {
        write_pieces(&mut pieces, AutoStream::new(Box::new(input) as Box<dyn Write>, AutoStream::choice(&io::stdout())))
    });
    pager.wait()?;
    written
}

fn start_pager() -> Option<Child> {
    let pager = std::env::var("PAGER").unwrap_or_else(|_| "less".into());
    let mut words = pager.split_whitespace();
    let options = std::env::var("LESS").unwrap_or_else(|_| "FX".into()) + " -R";
    Command::new(words.next()?).args(words).env("LESS", options).stdin(Stdio::piped()).spawn().ok()
}
