use std::io::{self, BufWriter, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;
use serde_json::ser::Formatter;

use super::Pieces;

static HAS_PRINTED: AtomicBool = AtomicBool::new(false);

/// Whether standard output already has a value.
pub(crate) fn has_printed_json() -> bool {
    HAS_PRINTED.load(Ordering::Relaxed)
}

/// Prints one value on one line.
pub(crate) fn json(value: &impl Serialize) -> io::Result<()> {
    HAS_PRINTED.store(true, Ordering::Relaxed);
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut out, TerminalSafe))?;
    out.write_all(b"\n")?;
    out.flush()
}

/// Prints the pieces of one value, which has no line break, on one line. If there are none, it prints nothing.
pub(crate) fn json_pieces(pieces: &mut Pieces<'_>) -> io::Result<()> {
    let mut pieces = pieces.peekable();
    if pieces.peek().is_none() {
        return Ok(());
    }
    HAS_PRINTED.store(true, Ordering::Relaxed);
    let mut out = io::stdout().lock();
    for piece in pieces {
        TerminalSafe.write_string_fragment(&mut out, &piece?)?;
    }
    out.write_all(b"\n")?;
    out.flush()
}

/// Has `write` give a text, and passes it on to `out` as the pieces of `{"text": …}`. After an error that is left open.
pub(crate) fn json_text_pieces(
    out: &mut dyn FnMut(&str) -> io::Result<()>,
    write: impl FnOnce(&mut dyn FnMut(&str) -> io::Result<()>) -> longhouse::Result<()>,
) -> longhouse::Result<()> {
    let mut opening = r#"{"text":""#;
    write(&mut |piece| {
        let quoted = serde_json::to_string(piece)?;
        out(std::mem::take(&mut opening))?;
        out(&quoted[1..quoted.len() - 1])
    })?;
    Ok(out(&format!(r#"{opening}"}}"#))?)
}

/// JSON lets the controls from U+007F to U+009F stand unescaped, and terminals obey them.
struct TerminalSafe;

impl Formatter for TerminalSafe {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, mut text: &str) -> io::Result<()> {
        while let Some((at, control)) = text.char_indices().find(|(_, character)| character.is_control()) {
            write!(out, "{}\\u{:04x}", &text[..at], u32::from(control))?;
            text = &text[at + control.len_utf8()..];
        }
        out.write_all(text.as_bytes())
    }
}
