use std::io::{self, Write};
use std::process::{Command, Stdio};

use anstream::AutoStream;

/// Prints `text`, through `$PAGER` or else `less` if it is taller than the terminal.
pub(crate) fn page(text: &str) -> io::Result<()> {
    let too_tall = terminal_size::terminal_size_of(io::stdout())
        .is_some_and(|(_, height)| text.lines().nth(height.0.into()).is_some());
    let pager = std::env::var("PAGER").unwrap_or_else(|_| "less".into());
    let mut words = pager.split_whitespace();
    let started = words.next().filter(|_| too_tall).and_then(|program| {
        let options = std::env::var("LESS").unwrap_or_else(|_| "FX".into()) + " -R";
        Command::new(program).args(words).env("LESS", options).stdin(Stdio::piped()).spawn().ok()
    });
    let Some(mut pager) = started else { return super::print(text) };
    let written = pager.stdin.take().map_or(Ok(()), |input| {
        AutoStream::new(Box::new(input) as Box<dyn Write>, AutoStream::choice(&io::stdout())).write_all(text.as_bytes())
    });
    pager.wait()?;
    written
}
