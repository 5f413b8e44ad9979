//! What Grok adds to ACP's updates: marks on injected text, its tools' names, and their typed outputs.

use longhouse_core::{Edit, EventKind};
use serde::Deserialize;
use serde_json::Value;

use super::wire::PromptMeta;
use crate::acp::updates::{Call, Dialect, Outcome, Update};
use crate::common::markup;
use crate::common::wire::{or_default, try_parse};

pub(super) struct GrokDialect;

/// A `rawOutput`. A command's output is also there, as a long list of bytes that is not needed.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ToolOutput {
    /// What ended a command, or `backgrounded`.
    #[serde(deserialize_with = "or_default")]
    pub(super) signal: Option<String>,
    #[serde(deserialize_with = "or_default")]
    stdout: Vec<u8>,
    #[serde(rename = "EditsApplied", deserialize_with = "or_default")]
    replaced: Option<Replaced>,
    #[serde(rename = "Success", deserialize_with = "or_default")]
    patched: Option<Patched>,
    #[serde(rename = "Content", alias = "TodosUpdated", deserialize_with = "or_default")]
    listing: Option<Listing>,
}

#[derive(Deserialize)]
struct Listing {
    #[serde(alias = "summary_for_prompt")]
    content: String,
}

#[derive(Deserialize)]
struct Replaced {
    absolute_path: String,
    tool_output_for_prompt: String,
    old_string: String,
    new_string: String,
    edits: Occurrences,
}

#[derive(Deserialize)]
struct Occurrences {
    details: Vec<Occurrence>,
}

#[derive(Deserialize)]
struct Occurrence {
    old_string: String,
    new_string: String,
}

#[derive(Deserialize)]
struct Patched {
    files: Vec<PatchedFile>,
    tool_output_for_prompt: String,
}

#[derive(Deserialize)]
struct PatchedFile {
    path: String,
    action: String,
    old_text: Option<String>,
    new_text: String,
    move_to: Option<String>,
}

impl Dialect for GrokDialect {
    fn user_chunk(&self, update: &Update<'_>, text: String) -> (EventKind, String) {
        let meta: PromptMeta = try_parse(update.meta).unwrap_or_default();
        let block: Value = try_parse(update.content).unwrap_or_default();
        if let Some(command) = block["_meta"]["bash_command"].as_str() {
            return (EventKind::Command, format!("!{command}"));
        }
        if meta.hide_from_scrollback || text.starts_with("<system-reminder>") {
            return (EventKind::Context, text);
        }
        if meta.host_turn {
            return (EventKind::Command, text);
        }
        // What is typed during a turn has no index, and comes wrapped in a note for the model.
        let interjection = markup::inside(&text, "user_query").filter(|_| meta.prompt_index.is_none());
        let mut typed = block["_meta"]["displayText"].as_str().or(interjection.map(str::trim)).unwrap_or(&text);
        for tag in ["fork-context", "resume-context"] {
            typed = markup::leading(typed, tag).map_or(typed, |(_, rest)| rest);
        }
        (EventKind::Prompt, typed.to_owned())
    }

    fn call(&self, update: &Update<'_>, call: &mut Call) {
        let meta: Value = try_parse(update.meta).unwrap_or_default();
        let tool = &meta["x.ai/tool"];
        if let Some(name) = tool["name"].as_str() {
            name.clone_into(&mut call.tool);
        }
        // ACP's own `kind` comes only in the update after the call.
        if tool["kind"] == "execute" {
            "execute".clone_into(&mut call.kind);
        }
    }

    fn outcome(&self, update: &Update<'_>, outcome: &mut Outcome) {
        outcome.denied = outcome.failed && outcome.text.starts_with("User rejected the execution");
        let output: ToolOutput = try_parse(update.raw_output).unwrap_or_default();
        if output.signal.is_some() {
            outcome.exit_code = None;
        }
        if !output.stdout.is_empty() {
            outcome.text = String::from_utf8_lossy(&output.stdout).into_owned();
        }
        if let Some(listing) = output.listing {
            outcome.text = listing.content;
        }
        if let Some(replaced) = output.replaced {
            outcome.edits = vec![replaced.edit()];
            outcome.text = replaced.tool_output_for_prompt;
        }
        if let Some(patched) = output.patched {
            outcome.edits = patched.files.iter().map(PatchedFile::edit).collect();
            outcome.text = patched.tool_output_for_prompt;
        }
    }
}

impl Replaced {
    fn edit(&self) -> Edit {
        let (path, details) = (&self.absolute_path, &self.edits.details);
        if self.old_string.is_empty() && self.tool_output_for_prompt.contains("has been created") {
            Edit::created(path, &self.new_string)
        } else if self.old_string.is_empty() {
            Edit::overwritten(path, &self.new_string)
        } else if details.is_empty() {
            Edit::replacing(path, [(&*self.old_string, &*self.new_string)])
        } else {
            Edit::replacing(path, details.iter().map(|one| (&*one.old_string, &*one.new_string)))
        }
    }
}

impl PatchedFile {
    fn edit(&self) -> Edit {
        let edit = match self.old_text.as_deref() {
            before if self.action == "deleted" => Edit::deleted(&self.path, before),
            Some(before) => Edit::between(&self.path, before, &self.new_text),
            None => Edit::created(&self.path, &self.new_text),
        };
        match &self.move_to {
            Some(path) => edit.moved_to(path),
            None => edit,
        }
    }
}
