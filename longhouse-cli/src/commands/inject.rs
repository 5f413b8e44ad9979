use std::fs::File;
use std::io::{self, Read};

use camino::Utf8PathBuf;
use longhouse::Inject;
use longhouse_agent::service::MAX_CONTEXT_BYTES;
use longhouse_core::control::Receipt;

use super::act::unconfirmed;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::text;

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// The session: an id or its start, a title that you gave, or `last`
    id: String,
    /// The text, of at most 1 MiB; `-` reads it from standard input
    file: Utf8PathBuf,
}

pub(crate) fn run(context: &Context, Args { id, file }: &Args) -> Outcome {
    let bytes = if file == "-" { read(io::stdin()) } else { File::open(file).and_then(read) };
    let bytes = bytes.map_err(|error| Failure::bad_usage(format!("cannot read {file}: {error}")))?;
    // What is over the limit may have been cut inside a character, and is refused for its length.
    if bytes.len() <= MAX_CONTEXT_BYTES && str::from_utf8(&bytes).is_err() {
        return Err(Failure::bad_usage(format!("{file} is not UTF-8 text")));
    }
    let injected = context.longhouse.inject(Inject { id: id.clone(), text: String::from_utf8_lossy(&bytes).into() })?;
    context.print(&injected, || text::name_of(&injected.state) + "\n")?;
    if injected.state == Receipt::Unconfirmed { Err(unconfirmed()) } else { Ok(()) }
}

fn read(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_CONTEXT_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
}
