//! Sends each record to its decoder.

use longhouse_core::{Event, EventKind, Evidence, KeptError, Record, Renderer, Unreadable};

use super::layout::Kind;
use super::step::{Out, State, Step, call_id};
use super::{log, payload, sidecars, thread};

pub(super) struct Conversations;

impl Renderer for Conversations {
    const VERSION: u32 = 2;
    type State = State;
    type Link = Step;

    fn decode(&self, record: &Record<'_>, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
        let Some(kind) = Kind::of(record.part) else { return Ok(()) };
        match kind {
            Kind::FullLog | Kind::ShortLog => log::decode(record, kind, state, out)?,
            Kind::Database => payload::decode(record, &mut state.pairing, out)?,
            Kind::Metadata => sidecars::metadata(record, state, out)?,
            Kind::Summaries => sidecars::summary(record.json()?, out),
            Kind::History => sidecars::history(record.json()?, out),
            Kind::SubagentNote => sidecars::subagent_note(record, out)?,
            Kind::Output(index) => {
                out.tool_result(Some(&call_id(index)), text_or_placeholder(record.bytes), false);
            }
            Kind::Document => {
                let name = record.part.path.file_name().unwrap_or_default();
                out.event(EventKind::Context, format!("{name}\n{}", text_or_placeholder(record.bytes)));
            }
            // Both are only kept. A message is also in the log of the conversation that received it.
            Kind::Message | Kind::Encrypted => {}
        }
        Ok(())
    }

    fn arrange(&self, evidence: &Evidence<'_, Self>) -> Result<Vec<Event>, KeptError> {
        thread::arrange(evidence)
    }
}

/// A step's folder can hold a screenshot.
fn text_or_placeholder(bytes: &[u8]) -> String {
    if bytes.contains(&0) { "[binary file]".into() } else { String::from_utf8_lossy(bytes).into_owned() }
}
