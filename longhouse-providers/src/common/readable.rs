//! Tool calls as text that a person can read, and in which search finds words and not JSON escapes.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::wire::{Fields, Str};

/// What lies deeper than this stays JSON. Each level parses its values again.
const MAX_DEPTH: usize = 6;

/// A `name: value` line for each field, with lists and objects indented below their names. Text
/// that is not JSON is returned as it is.
pub fn outline(json: &str) -> String {
    let mut text = String::with_capacity(json.len());
    write_value(&mut text, json.trim(), 0);
    text
}

/// A call's arguments as an [`outline`], without those named in `omitted`. Questions are listed with
/// their options, and the steps of a plan as a checklist.
pub fn arguments(json: &str, omitted: &[&str]) -> String {
    let Ok(Fields(fields)) = serde_json::from_str(json) else { return outline(json) };
    let mut text = String::with_capacity(json.len());
    for (name, value) in fields.iter().filter(|(name, _)| !omitted.contains(&&**name)) {
        let lines = match &**name {
            "questions" => questions(value),
            "plan" | "todos" => checklist(value),
            _ => None,
        };
        match lines {
            Some(lines) => lines.iter().for_each(|line| start_line(&mut text, 0).push_str(line)),
            None => write_field(&mut text, name, value.get(), 0),
        }
    }
    text
}

/// The lines that show a question: its text, and then `- label: description` for each option.
/// An empty description is left out.
pub fn question_lines<'a>(question: &str, options: impl IntoIterator<Item = (&'a str, &'a str)>) -> Vec<String> {
    let mut lines = vec![question.to_owned()];
    for (label, description) in options {
        let separator = if description.is_empty() { "" } else { ": " };
        lines.push(format!("- {label}{separator}{description}"));
    }
    lines
}

/// How far an item of a plan or a to-do list has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TodoStatus {
    /// Shown as `[ ]`.
    Pending,
    /// Shown as `[>]`.
    InProgress,
    /// Shown as `[x]`.
    Completed,
    /// Shown as `[-]`.
    Cancelled,
}

impl TodoStatus {
    /// Reads `in_progress`, `completed` or `cancelled`. Any other name is pending.
    pub fn from_name(name: &str) -> Self {
        match name {
            "in_progress" => Self::InProgress,
            "completed" => Self::Completed,
            "cancelled" => Self::Cancelled,
            _ => Self::Pending,
        }
    }
}

/// The line that shows an item of a plan or a to-do list, such as `[x] Add a test`.
pub fn todo_line(status: TodoStatus, text: &str) -> String {
    let mark = match status {
        TodoStatus::Pending => ' ',
        TodoStatus::InProgress => '>',
        TodoStatus::Completed => 'x',
        TodoStatus::Cancelled => '-',
    };
    format!("[{mark}] {text}")
}

fn write_value(text: &mut String, json: &str, depth: usize) {
    if let Some(fields) = object(json, depth) {
        fields.iter().for_each(|(name, value)| write_field(text, name, value.get(), depth));
    } else if let Some(items) = list(json, depth) {
        for item in items {
            start_line(text, depth).push_str("- ");
            write_value(text, item.get(), depth + 1);
        }
    } else if json.starts_with('"')
        && let Ok(string) = serde_json::from_str::<Str>(json)
    {
        text.push_str(&string);
    } else {
        text.push_str(json);
    }
}

fn write_field(text: &mut String, name: &str, json: &str, depth: usize) {
    let is_nested = json.len() > 2 && json.starts_with(['{', '[']) && depth + 1 < MAX_DEPTH;
    start_line(text, depth).extend([name, if is_nested { ":" } else { ": " }]);
    write_value(text, json, depth + 1);
}

/// Begins an indented line, unless a list item has just begun one.
fn start_line(text: &mut String, depth: usize) -> &mut String {
    let item_is_empty = text.strip_suffix("- ").is_some_and(|before| {
        let before = before.trim_end_matches(' ');
        before.is_empty() || before.ends_with('\n')
    });
    if !text.is_empty() && !item_is_empty {
        text.push('\n');
        text.extend(std::iter::repeat_n("  ", depth));
    }
    text
}

/// The fields of an object that is to be indented. An empty nested one stays `{}`.
fn object(json: &str, depth: usize) -> Option<Vec<(Str<'_>, &RawValue)>> {
    if !json.starts_with('{') || depth >= MAX_DEPTH {
        return None;
    }
    let Fields(fields) = serde_json::from_str(json).ok()?;
    (!fields.is_empty() || depth == 0).then_some(fields)
}

/// The items of a list that is to be indented. An empty one stays `[]`.
fn list(json: &str, depth: usize) -> Option<Vec<&RawValue>> {
    if !json.starts_with('[') || depth >= MAX_DEPTH {
        return None;
    }
    let items: Vec<_> = serde_json::from_str(json).ok()?;
    (!items.is_empty()).then_some(items)
}

fn questions(json: &RawValue) -> Option<Vec<String>> {
    #[derive(Deserialize)]
    struct Question {
        question: Option<String>,
        prompt: Option<String>,
        title: Option<String>,
        options: Option<Vec<Choice>>,
    }
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Choice {
        Plain(String),
        Described { label: String, description: Option<String> },
    }
    let mut lines = Vec::new();
    for asked in serde_json::from_str::<Vec<Question>>(json.get()).ok()? {
        let question = asked.question.or(asked.prompt).or(asked.title)?;
        let options = asked.options.iter().flatten().map(|choice| match choice {
            Choice::Plain(label) => (label.as_str(), ""),
            Choice::Described { label, description } => (label.as_str(), description.as_deref().unwrap_or_default()),
        });
        lines.extend(question_lines(&question, options));
    }
    Some(lines)
}

fn checklist(json: &RawValue) -> Option<Vec<String>> {
    #[derive(Deserialize)]
    struct Step {
        #[serde(alias = "content")]
        step: String,
        status: Option<String>,
    }
    let mut lines = Vec::new();
    for Step { step, status } in serde_json::from_str::<Vec<Step>>(json.get()).ok()? {
        let status = status.unwrap_or_default().to_ascii_lowercase();
        lines.push(todo_line(TodoStatus::from_name(status.trim_start_matches("todo_status_")), &step));
    }
    Some(lines)
}
