//! Tool calls, their results, and the files that they touch.

use std::fmt::Write;

use longhouse_core::EventKind;
use serde::{Deserialize, Serialize};

use super::Out;
use super::content::Block;
use super::wire::Outcome;
use crate::common::arguments::Arguments;
use crate::common::wire::{Str, shaped};

const MAX_OPEN_EDITS: usize = 64;

/// The call id and path of each edit that has no result yet. A result need not name its file.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Edits(Vec<(String, String)>);

impl Edits {
    fn open(&mut self, call: &str, path: &str) {
        if self.0.len() == MAX_OPEN_EDITS {
            self.0.remove(0);
        }
        self.0.push((call.into(), path.into()));
    }

    fn close(&mut self, call: &str) -> Option<String> {
        let position = self.0.iter().position(|(open, _)| open == call)?;
        Some(self.0.remove(position).1)
    }
}

pub(super) fn call(block: &Block<'_>, edits: &mut Edits, out: &mut Out<'_>) {
    let (tool, id, input) = (block.name.text().unwrap_or_default(), block.id.text(), block.input.0.as_ref());
    let event = out.tool_call(tool, id, input.map(Arguments::text).unwrap_or_default());
    let path = input.and_then(|input| input.get("file_path").or_else(|| input.get("notebook_path")));
    match (tool, path, id) {
        ("Read" | "NotebookRead", Some(path), _) => {
            event.reads(path);
        }
        ("Write" | "Edit" | "MultiEdit" | "NotebookEdit", Some(path), Some(id)) => edits.open(id, path),
        _ => {}
    }
}

pub(super) fn result(block: Block<'_>, outcome: Option<&Outcome<'_>>, edits: &mut Edits, out: &mut Out<'_>) {
    let (call, failed) = (block.tool_use_id.text(), block.is_error.is_set());
    let (text, unknown) = block.content.into_text();
    out.tool_result(call, text, failed);
    unknown.iter().for_each(|kind| out.unknown("block", kind));

    let edited = call.and_then(|call| edits.close(call));
    let patched = outcome.filter(|outcome| outcome.structured_patch.is_some());
    let path = patched.and_then(|outcome| outcome.file_path.text()).or(edited.as_deref());
    if let Some(path) = path.filter(|_| !failed) {
        let hunks: Vec<Hunk> = patched.and_then(|outcome| shaped(outcome.structured_patch)).unwrap_or_default();
        out.event(EventKind::FileChange, diff(path, &hunks)).changes(path);
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Hunk<'a> {
    old_start: u64,
    old_lines: u64,
    new_start: u64,
    new_lines: u64,
    #[serde(borrow)]
    lines: Vec<Str<'a>>,
}

fn diff(path: &str, hunks: &[Hunk<'_>]) -> String {
    let mut text = path.to_owned();
    for Hunk { old_start, old_lines, new_start, new_lines, lines } in hunks {
        let _ = write!(text, "\n@@ -{old_start},{old_lines} +{new_start},{new_lines} @@");
        text.extend(lines.iter().flat_map(|line| ["\n", line]));
    }
    text
}
