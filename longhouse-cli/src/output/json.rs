use std::io::{self, BufWriter, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;
use serde_json::ser::Formatter;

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
