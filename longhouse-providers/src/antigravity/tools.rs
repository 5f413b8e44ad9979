//! What Antigravity's tools do, from their arguments and the text of their results.

use longhouse_core::{Edit, EditAction};
use serde::Deserialize;

use crate::common::arguments::Arguments;
use crate::common::wire::{Fields, Str};

/// What the short log leaves in place of the middle of a long text.
const TRUNCATION: &str = "<truncated ";
const EXIT_LINES: [&str; 3] =
    ["Command exited with code ", "The command exited with code ", "The command failed with exit code: "];

/// The short log encodes each argument's value as JSON once more. Returns the arguments as the model wrote them.
pub(super) fn decode_nested_json(json: &str) -> String {
    let Ok(Fields(fields)) = serde_json::from_str(json) else { return json.to_owned() };
    let fields = fields.iter().map(|(name, value)| {
        let inner = serde_json::from_str::<Str>(value.get()).ok();
        let inner = inner.filter(|inner| serde_json::from_str::<serde::de::IgnoredAny>(inner).is_ok());
        format!("{}:{}", serde_json::Value::from(&**name), inner.as_deref().unwrap_or(value.get()))
    });
    format!("{{{}}}", fields.collect::<Vec<_>>().join(","))
}

pub(super) fn path<'a>(arguments: &'a Arguments<'_>) -> Option<&'a str> {
    ["AbsolutePath", "TargetFile", "Path"].into_iter().find_map(|name| arguments.get(name))
}

/// The edit that a call sets out to make.
pub(super) fn intended_edit(tool: &str, arguments: &Arguments<'_>) -> Option<Edit> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Chunk {
        target_content: String,
        replacement_content: String,
    }
    let path = path(arguments)?;
    let whole = |name| arguments.get(name).filter(|text| !text.contains(TRUNCATION));
    let edit = match tool {
        "write_to_file" | "write_file" => {
            whole("CodeContent").or_else(|| whole("Content")).map(|content| Edit::overwritten(path, content))
        }
        "replace_file_content" | "multi_replace_file_content" | "edit_file" => {
            let single = whole("TargetContent").zip(whole("ReplacementContent"));
            let chunks: Vec<Chunk> =
                whole("ReplacementChunks").and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
            let passages = chunks.iter().map(|chunk| (&*chunk.target_content, &*chunk.replacement_content));
            (single.is_some() || !chunks.is_empty()).then(|| Edit::replacing(path, passages.chain(single)))
        }
        _ => return None,
    };
    Some(edit.unwrap_or_else(|| Edit::unrecorded(path)))
}

/// The edit that took place. Its result can say that the file is new, or hold the true diff.
pub(super) fn confirmed_edit(mut intended: Edit, result: &str) -> Edit {
    let diff = result.split_once("[diff_block_start]\n").and_then(|(_, rest)| rest.rsplit_once("[diff_block_end]"));
    match diff {
        Some((diff, _)) if !diff.contains(TRUNCATION) => Edit::from_diff(intended.path, diff),
        _ if result.starts_with("Created file ") => {
            intended.removed = Some(0);
            intended.with_action(EditAction::Created)
        }
        _ => intended,
    }
}

/// The exit code and the output, if `result` is that of a command which has ended.
pub(super) fn command_end(result: &str) -> Option<(i64, &str)> {
    let result = result.trim_start();
    let (first, rest) = result.split_once('\n').unwrap_or((result, ""));
    let code = match EXIT_LINES.iter().find_map(|start| first.strip_prefix(start)) {
        Some(code) => code.trim_end().trim_end_matches('.').parse().ok()?,
        None if first.starts_with("The command completed successfully") => 0,
        None => return None,
    };
    let rest = rest.trim_start();
    let output = rest.strip_prefix("Command output:").or_else(|| rest.strip_prefix("Output:")).unwrap_or(rest);
    // Older results indent their first line of output with tabs.
    Some((code, output.trim_start_matches(['\n', '\t'])))
}

/// The step and exit code of the background command whose end a system message reports.
pub(super) fn task_end(message: &str) -> Option<(u64, i64)> {
    let (task, result) = message.split_once("content=Task id \"")?.1.split_once("\" finished with result:")?;
    Some((task.rsplit_once("task-")?.1.parse().ok()?, command_end(result)?.0))
}
