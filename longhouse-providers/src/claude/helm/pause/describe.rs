//! What a person is shown of a tool call that Claude Code asks about.

use std::{fs, io};

use camino::Utf8Path;
use longhouse_core::Edit;
use longhouse_core::control::{Question, Wait};
use serde_json::Value;

use super::{PLAN_TOOL, QUESTION_TOOL};
use crate::common::json::{list, text};

/// An edit of a larger file is shown without its surroundings.
const MAX_FILE_BYTES: u64 = 1 << 20;

pub(in crate::claude::helm) fn describe(id: String, tool: &str, input: &Value, folder: Option<&str>) -> Wait {
    let file = input["file_path"].as_str();
    match (tool, file) {
        (QUESTION_TOOL, _) => Wait::questions(id, list(&input["questions"]).iter().map(question).collect()),
        (PLAN_TOOL, _) => plan(id, input),
        ("Bash", _) => command(id, input, folder),
        ("Write", Some(path)) => Wait::editing(id, tool, vec![write(path, text(&input["content"]))]),
        ("Edit", Some(path)) => replacement(id, tool, path, std::slice::from_ref(input)),
        ("MultiEdit", Some(path)) => replacement(id, tool, path, list(&input["edits"])),
        _ => Wait::permission(id, tool, format!("{input:#}")),
    }
}

fn question(asked: &Value) -> Question {
    let described = |option: &Value| (text(&option["label"]).to_owned(), text(&option["description"]).to_owned());
    Question::described(text(&asked["question"]), list(&asked["options"]).iter().map(described))
        .with_multiple(asked["multiSelect"] == true)
}

fn plan(id: String, input: &Value) -> Wait {
    let mut wait = Wait::plan(id, input["plan"].as_str().unwrap_or("Leave plan mode?"));
    let grant = |asked: &Value| format!("{}, unasked, to {}", text(&asked["tool"]), text(&asked["prompt"]));
    wait.grants = list(&input["allowedPrompts"]).iter().map(grant).collect();
    wait
}

/// An argument that is not known here is shown as it came.
fn command(id: String, input: &Value, folder: Option<&str>) -> Wait {
    let grant = |(name, value): (&String, &Value)| match name.as_str() {
        "command" | "description" | "timeout" => None,
        _ if *value == false => None,
        "dangerouslyDisableSandbox" => Some("running outside the sandbox".to_owned()),
        "run_in_background" => Some("running in the background".to_owned()),
        _ => Some(format!("{name}: {value}")),
    };
    let mut wait = Wait::permission(id, "Bash", text(&input["command"]));
    wait.grants = input.as_object().into_iter().flatten().filter_map(grant).collect();
    wait.folder = folder.map(str::to_owned);
    wait.reason = input["description"].as_str().map(str::to_owned);
    wait
}

fn write(path: &str, content: &str) -> Edit {
    match current_content(path) {
        Ok(before) => Edit::between(path, &before, content),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Edit::created(path, content),
        Err(_) => Edit::overwritten(path, content),
    }
}

/// Each place that would change is shown in its file, or else each passage once.
fn replacement(id: String, tool: &str, path: &str, steps: &[Value]) -> Wait {
    let apply = |content: String, step: &Value| {
        let (old, new) = passages(step);
        let times = if step["replace_all"] == true { usize::MAX } else { 1 };
        (!old.is_empty() && content.contains(old)).then(|| content.replacen(old, new, times))
    };
    if let Ok(before) = current_content(path)
        && let Some(after) = steps.iter().try_fold(before.clone(), apply)
    {
        return Wait::editing(id, tool, vec![Edit::between(path, &before, &after)]);
    }
    let mut wait = Wait::editing(id, tool, vec![Edit::replacing(path, steps.iter().map(passages))]);
    if steps.iter().any(|step| step["replace_all"] == true) {
        wait.grants.push("the same change wherever that passage occurs in the file".into());
    }
    wait
}

fn passages(step: &Value) -> (&str, &str) {
    (text(&step["old_string"]), text(&step["new_string"]))
}

/// Only a regular file is read, since a pipe would never end.
fn current_content(path: &str) -> io::Result<String> {
    if !Utf8Path::new(path).is_absolute() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    fs::read_to_string(path)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_command_is_shown_with_all_that_it_is_granted() {
        let input = json!({
            "command": "make", "description": "Build", "timeout": 5, "dangerouslyDisableSandbox": true,
            "run_in_background": false, "user": "root",
        });
        let mut wait = describe("w".into(), "Bash", &input, Some("/srv"));
        wait.grants.sort();
        assert_eq!(wait.grants, ["running outside the sandbox", "user: \"root\""]);
        assert_eq!(
            (&*wait.prompt, wait.folder.as_deref(), wait.reason.as_deref()),
            ("make", Some("/srv"), Some("Build"))
        );
    }

    #[test]
    fn an_edit_shows_each_line_that_it_would_change_or_lose() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("list.txt");
        let shown = |tool, mut input: Value| {
            input["file_path"] = json!(path);
            describe("w".into(), tool, &input, None)
        };
        let everywhere = json!({"old_string": "fig", "new_string": "yam", "replace_all": true});
        let unplaced = shown("Edit", everywhere.clone());
        assert_eq!((&*unplaced.edits[0].diff, unplaced.grants.len()), ("@@ -1,1 +1,1 @@\n-fig\n+yam", 1));
        assert!(shown("Write", json!({"content": "oat\n"})).prompt.starts_with("create "));

        fs::write(&path, "fig\noat\nfig\n").unwrap();
        assert_eq!(shown("Edit", everywhere).edits[0].diff, "@@ -1,3 +1,3 @@\n-fig\n+yam\n oat\n-fig\n+yam");
        assert_eq!(shown("Write", json!({"content": "oat\n"})).edits[0].diff, "@@ -1,3 +1,1 @@\n-fig\n oat\n-fig");
    }
}
