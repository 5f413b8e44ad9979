//! The tools through which the model talks to the person: questions, todo lists and refusals.

use std::fmt::Write;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::common::arguments::Arguments;
use crate::common::wire::shaped;

/// In 1.x, what the person typed follows these words in a refused call's error.
const FEEDBACK: &str = "rejected permission to use this specific tool call with the following feedback: ";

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
    matches!(tool, "todowrite" | "todoread").then(|| checklist(result)).flatten()
}

fn question_text(asked: &Question) -> String {
    let mut text = asked.question.clone();
    for Choice { label, description } in &asked.options {
        let separator = if description.is_empty() { "" } else { ": " };
        let _ = write!(text, "\n- {label}{separator}{description}");
    }
    text
}

fn checklist(json: &str) -> Option<String> {
    let line = |Todo { content, status }| match status.as_str() {
        "completed" => format!("[x] {content}"),
        "in_progress" => format!("[>] {content}"),
        "cancelled" => format!("[-] {content}"),
        _ => format!("[ ] {content}"),
    };
    Some(serde_json::from_str::<Vec<Todo>>(json).ok()?.into_iter().map(line).collect::<Vec<_>>().join("\n"))
}

/// The answers to a call of `question` that the person typed, as opposed to picked.
pub(super) fn typed_answers(arguments: &Arguments<'_>, answers: Option<&RawValue>) -> Vec<String> {
    let answers: Vec<Vec<String>> = shaped(answers).unwrap_or_default();
    let typed = questions(arguments).unwrap_or_default().into_iter().zip(answers).flat_map(|(asked, answers)| {
        answers.into_iter().filter(move |answer| asked.options.iter().all(|choice| choice.label != *answer))
    });
    typed.collect()
}

/// What the person typed when refusing a call that has this error.
pub(super) fn typed_refusal(error: &RawValue) -> Option<String> {
    let error: serde_json::Value = serde_json::from_str(error.get()).ok()?;
    let typed = match error.as_str() {
        Some(text) => text.split_once(FEEDBACK).filter(|(opening, _)| opening.len() < 20)?.1,
        None if error["type"] == "permission.rejected" => error["message"]
            .as_str()
            .filter(|message| !OWN_REFUSALS.iter().any(|opening| message.starts_with(opening)))?,
        None => return None,
    };
    Some(typed.to_owned())
}
