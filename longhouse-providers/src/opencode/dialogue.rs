//! The tools through which the model talks to the person: questions, todo lists and refusals.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::common::arguments::Arguments;
use crate::common::readable::{TodoStatus, question_lines, todo_line};
use crate::common::wire::try_parse;

/// In 1.x, what the person typed follows these words in a refused call's error.
const FEEDBACK: &str = "rejected permission to use this specific tool call with the following feedback: ";

/// In 1.x, how the error of a refused call begins.
const DENIALS: [&str; 2] = ["The user rejected permission", "The user has specified a rule which prevents"];

/// In OpenCode 2, the refusals of a rule and of `opencode run` have the same type as a person's.
const OWN_REFUSALS: [&str; 2] = ["Permission denied", "This non-interactive run cannot"];

#[derive(Deserialize)]
struct Question {
    question: String,
    #[serde(default)]
    options: Vec<Choice>,
}

#[derive(Deserialize)]
struct Choice {
    label: String,
    #[serde(default)]
    description: String,
}

#[derive(Deserialize)]
struct Todo {
    content: String,
    #[serde(default)]
    status: String,
}

fn questions(arguments: &Arguments<'_>) -> Option<Vec<Question>> {
    serde_json::from_str(arguments.get("questions")?).ok()
}

/// The text of a call that asks questions or writes a todo list.
pub(super) fn call_text(tool: &str, arguments: &Arguments<'_>) -> Option<String> {
    match tool {
        "question" => Some(questions(arguments)?.iter().map(question_text).collect::<Vec<_>>().join("\n")),
        "todowrite" => checklist(arguments.get("todos")?),
        _ => None,
    }
}

/// The text of a result that is a todo list in JSON.
pub(super) fn result_text(tool: &str, result: &str) -> Option<String> {
    if matches!(tool, "todowrite" | "todoread") { checklist(result) } else { None }
}

fn question_text(asked: &Question) -> String {
    let options = asked.options.iter().map(|choice| (choice.label.as_str(), choice.description.as_str()));
    question_lines(&asked.question, options).join("\n")
}

fn checklist(json: &str) -> Option<String> {
    let todos: Vec<Todo> = serde_json::from_str(json).ok()?;
    let lines: Vec<_> =
        todos.iter().map(|todo| todo_line(TodoStatus::from_name(&todo.status), &todo.content)).collect();
    Some(lines.join("\n"))
}

/// The answers to a call of `question` that the person typed, as opposed to picked.
pub(super) fn typed_answers(arguments: &Arguments<'_>, answers: Option<&RawValue>) -> Vec<String> {
    let answers: Vec<Vec<String>> = try_parse(answers).unwrap_or_default();
    let mut typed = Vec::new();
    for (asked, answers) in questions(arguments).unwrap_or_default().into_iter().zip(answers) {
        let is_option = |answer: &String| asked.options.iter().any(|choice| choice.label == *answer);
        typed.extend(answers.into_iter().filter(|answer| !is_option(answer)));
    }
    typed
}

/// Whether a call that has this error was refused, by the person or by a rule.
pub(super) fn is_denial(error: &RawValue) -> bool {
    let Ok(error) = serde_json::from_str::<serde_json::Value>(error.get()) else { return false };
    match error.as_str() {
        Some(text) => DENIALS.iter().any(|opening| text.trim_start_matches("Error: ").starts_with(opening)),
        None => error["type"] == "permission.rejected",
    }
}

/// What the person typed when refusing a call that has this error.
pub(super) fn typed_refusal(error: &RawValue) -> Option<String> {
    let error: serde_json::Value = serde_json::from_str(error.get()).ok()?;
    if let Some(text) = error.as_str() {
        // Further on in an error, the same words are only being quoted.
        let (opening, typed) = text.split_once(FEEDBACK)?;
        return (opening.len() < 20).then(|| typed.to_owned());
    }
    if error["type"] != "permission.rejected" {
        return None;
    }
    let message = error["message"].as_str()?;
    let is_automatic = OWN_REFUSALS.iter().any(|opening| message.starts_with(opening));
    (!is_automatic).then(|| message.to_owned())
}
