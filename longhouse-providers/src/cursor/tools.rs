//! What Cursor's tools do to files, and how they start subagents. Their names vary with the model.

use std::collections::BTreeMap;

use longhouse_core::{Event, NativeId};
use serde_json::value::RawValue;

use super::Out;
use crate::common::arguments::Arguments;

const PATH_ARGUMENTS: [&str; 4] = ["path", "file_path", "target_file", "target_notebook"];
const PATCH_HEADERS: [&str; 4] = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

/// The files that each call of this turn will have changed if it succeeds.
pub(super) type PendingEdits = BTreeMap<String, Vec<String>>;

pub(super) struct Call<'a> {
    name: &'a str,
    arguments: Arguments<'a>,
}

impl<'a> Call<'a> {
    pub(super) fn new(name: Option<&'a str>, arguments: Option<&'a RawValue>) -> Self {
        let arguments = arguments.map(|json| Arguments::parse(json.get())).unwrap_or_default();
        Self { name: name.unwrap_or("unknown"), arguments }
    }

    pub(super) fn emit<'o>(&self, id: Option<&str>, out: &'o mut Out<'_>) -> &'o mut Event {
        let event = out.tool_call(self.name, id, self.arguments.text());
        if let ("Read" | "ReadFile", Some(path)) = (self.name, self.path()) {
            event.reads(path);
        }
        event
    }

    /// The files that it sets out to change.
    pub(super) fn edits(&self) -> Vec<String> {
        match self.name {
            "StrReplace" | "Write" | "Delete" | "EditNotebook" => self.path().into_iter().map(str::to_owned).collect(),
            "ApplyPatch" => {
                let patch = ["", "patch", "input"].iter().find_map(|name| self.arguments.get(name));
                let header =
                    |line: &str| Some(PATCH_HEADERS.iter().find_map(|h| line.strip_prefix(h))?.trim().to_owned());
                patch.unwrap_or_default().lines().filter_map(header).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The task that it gives to a subagent.
    pub(super) fn task(&self) -> Option<&str> {
        self.arguments.get("prompt").filter(|_| starts_subagent(self.name))
    }

    fn path(&self) -> Option<&str> {
        PATH_ARGUMENTS.iter().find_map(|name| self.arguments.get(name))
    }
}

/// The subagent that a tool's result names on its last line.
pub(super) fn subagent_in(tool: &str, result: &str) -> Option<NativeId> {
    let named = result.trim_end().lines().next_back()?.strip_prefix("Agent ID: ").filter(|_| starts_subagent(tool))?;
    named.split_whitespace().next().map(NativeId::new)
}

fn starts_subagent(tool: &str) -> bool {
    matches!(tool, "Task" | "Subagent")
}
