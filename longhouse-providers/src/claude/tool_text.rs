//! A call's arguments as a person would read them.

use serde::Deserialize;

use super::edits::Replacement;
use super::loose::{Scalar, Text};
use crate::common::arguments::Arguments;
use crate::common::readable::{TodoStatus, question_lines, todo_line};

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
        "MultiEdit" => replacements(arguments),
        _ => None,
    };
    text.filter(|text| !text.trim().is_empty()).unwrap_or_else(|| arguments.text())
}

fn questions(arguments: &Arguments<'_>) -> Option<String> {
    let mut lines = Vec::new();
    for question in serde_json::from_str::<Vec<Question>>(arguments.get("questions")?).ok()? {
        let mut options = Vec::new();
        for Choice { label, description } in &question.options {
            options.push((label.text()?, description.text().unwrap_or_default()));
        }
        lines.extend(question_lines(question.question.text()?, options));
    }
    Some(lines.join("\n"))
}

fn todos(arguments: &Arguments<'_>) -> Option<String> {
    let mut lines = Vec::new();
    for todo in serde_json::from_str::<Vec<Todo>>(arguments.get("todos")?).ok()? {
        let status = match todo.status.text() {
            Some("completed") => TodoStatus::Completed,
            Some("in_progress") => TodoStatus::InProgress,
            _ => TodoStatus::Pending,
        };
        lines.push(todo_line(status, todo.content.text()?));
    }
    Some(lines.join("\n"))
}

fn replacements(arguments: &Arguments<'_>) -> Option<String> {
    let mut text = format!("file_path: {}", arguments.get("file_path")?);
    for replacement in serde_json::from_str::<Vec<Replacement>>(arguments.get("edits")?).ok()? {
        text.extend(["\nold_string: ", &replacement.old_string, "\nnew_string: ", &replacement.new_string]);
    }
    Some(text)
}
