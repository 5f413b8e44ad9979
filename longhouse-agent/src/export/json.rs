//! A session as JSON, with each subagent inside its parent.

use longhouse_archive::Error;
use serde::Serialize;

use super::ExportParts;

pub(super) fn write<E: From<Error> + From<serde_json::Error>>(
    parts: &dyn ExportParts<E>,
    out: &mut dyn FnMut(&str) -> Result<(), E>,
) -> Result<(), E> {
    // A session's object stays open until the next part shows whether it has subagents.
    let mut open_depth = None;
    let closing = |levels: usize| format!("}}{}", "]}".repeat(levels));
    parts.visit(&mut |part| {
        match open_depth.replace(part.depth) {
            None => {}
            Some(depth) if part.depth > depth => out(r#","subagents":["#)?,
            Some(depth) => out(&(closing(depth - part.depth) + ","))?,
        }
        out(&format!(r#"{{"session":{},"events":"#, serde_json::to_string(&part.session)?))?;
        write_json_array(part.events().map(|event| Ok(event?)), out)?;
        out(&format!(r#","masked":{}"#, part.masked))
    })?;
    open_depth.map_or(Ok(()), |depth| out(&closing(depth)))
}

/// Gives `out` a JSON array piece by piece. After an error the array is left open, so that it cannot pass for whole.
pub fn write_json_array<E: From<serde_json::Error>>(
    items: impl Iterator<Item = Result<impl Serialize, E>>,
    out: &mut dyn FnMut(&str) -> Result<(), E>,
) -> Result<(), E> {
    out("[")?;
    for (index, item) in items.enumerate() {
        if index > 0 {
            out(",")?;
        }
        out(&serde_json::to_string(&item?)?)?;
    }
    out("]")
}
