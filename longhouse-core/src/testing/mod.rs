//! Helpers for testing a provider, in this workspace or in your own.

mod conformance;
mod decoding;
mod following;
mod scratch;

use std::fmt::Write;

pub use conformance::conformance;

use crate::{Event, MemoryStore, Provider, Transcript};

const SHOWN_CHARS: usize = 160;

/// Whether a rule is kept, and if not, how it is broken.
type Checked = Result<(), String>;

fn ensure(kept: bool, fault: impl FnOnce() -> String) -> Checked {
    if kept { Ok(()) } else { Err(fault()) }
}

/// Renders everything that a provider's source finds, with no archive.
///
/// # Panics
/// If the provider has no source, or anything cannot be read.
pub fn read_all(provider: &Provider) -> Vec<Transcript> {
    let source = provider.source().expect("the provider has a source");
    let mut found = source.discover();
    assert!(found.problems.is_empty(), "discovery had problems: {:?}", found.problems);
    found.sources.sort_by(|a, b| a.path.cmp(&b.path));
    let mut store = MemoryStore::default();
    for found in found.sources {
        if let Err(error) = source.read(&found.path, None, &mut store) {
            panic!("{} {error}", found.path);
        }
    }
    store.render(provider)
}

/// Sessions as short text for a snapshot test: their summaries, and a line for each event.
pub fn outline(sessions: &[Transcript]) -> String {
    let mut text = String::new();
    for Transcript { summary, events, .. } in sessions {
        let _ = writeln!(text, "session {}", summary.native_id);
        let fields = serde_json::to_value(summary).expect("a summary serialises to JSON");
        for (name, value) in fields.as_object().into_iter().flatten() {
            if !value.is_null() && !matches!(name.as_str(), "provider" | "native_id") {
                let _ = writeln!(text, "  {name}: {value}");
            }
        }
        events.iter().for_each(|event| text += &line(event));
    }
    text
}

fn line(event: &Event) -> String {
    let flags = [
        (!event.live, " abandoned"),
        (event.from_parent, " inherited"),
        (event.nested, " nested"),
        (event.is_error, " error"),
    ];
    let flags: String = flags.iter().filter(|(set, _)| *set).map(|(_, name)| *name).collect();
    let tool = event.tool.as_ref().map(|tool| format!(" {tool}")).unwrap_or_default();
    let files =
        event.files.iter().map(|file| format!(" [{} {}]", if file.changed { "changes" } else { "reads" }, file.path));
    let files: String = files.collect();
    let shown: String = event.text.chars().take(SHOWN_CHARS).collect();
    let more = if shown.len() < event.text.len() { format!("… ({} bytes)", event.text.len()) } else { String::new() };
    format!("  - {:?}{tool}{flags}{files}: {shown:?}{more}\n", event.kind)
}

#[cfg(test)]
mod tests;
