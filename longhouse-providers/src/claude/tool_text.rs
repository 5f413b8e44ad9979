//! A call's arguments as a person would read them.

use serde::Deserialize;

use super::edits::Passage;
use super::loose::{Scalar, Text};
use crate::common::arguments::Arguments;

/// One question of an `AskUserQuestion` call.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Question<'a> {
    pub(super) question: Text<'a>,
    pub(super) options: Vec<Choice<'a>>,
    pub(super) multi_select: Scalar<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Choice<'a> {
    pub(super) label: Text<'a>,
    description: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Todo<'a> {
    content: Text<'a>,
    status: Text<'a>,
}

/// Arguments that have another shape than their tool's are listed by name, as any other tool's are.
pub(super) fn of(tool: &str, arguments: &Arguments<'_>) -> String {
    let text = match tool {
        "AskUserQuestion" => questions(arguments),
        "TodoWrite" => todos(arguments),
        "ExitPlanMode" | "exit_plan_mode" => arguments.get("plan").map(str::to_owned),
        "MultiEdit" => passages(arguments),
        _ => None,
    };
    text.filter(|text| !text.trim().is_empty()).unwrap_or_else(|| arguments.text())
}

fn questions(arguments: &Arguments<'_>) -> Option<String> {
    let mut lines = Vec::new();
    for question in serde_json::from_str::<Vec<Question>>(arguments.get("questions")?).ok()? {
        lines.push(question.question.text()?.to_owned());
        for Choice { label, description } in &question.options {
            lines.push(match description.text() {
                Some(description) => format!("- {}: {description}", label.text()?),
                None => format!("- {}", label.text()?),
            });
        }
    }
    Some(lines.join("\n"))
}

fn todos(arguments: &Arguments<'_>) -> Option<String> {
    let todos: Vec<Todo> = serde_json::from_str(arguments.get("todos")?).ok()?;
    let line = |todo: &Todo| {
        let mark = match todo.status.text() {
            Some("completed") => 'x',
            Some("in_progress") => '>',
            _ => ' ',
        };
        Some(format!("[{mark}] {}", todo.content.text()?))
    };
    Some(todos.iter().map(line).collect::<Option<Vec<_>>>()?.join("\n"))
}

fn passages(arguments: &Arguments<'_>) -> Option<String> {
    let mut text = format!("file_path: {}", arguments.get("file_path")?);
    for passage in serde_json::from_str::<Vec<Passage>>(arguments.get("edits")?).ok()? {
        text.extend(["\nold_string: ", &passage.old_string, "\nnew_string: ", &passage.new_string]);
    }
    Some(text)
}
