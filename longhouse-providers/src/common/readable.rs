//! Nested JSON as text that a person can read, and in which search sees words and not escapes.

use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::wire::Str;

/// What lies deeper than this stays JSON. Each level parses its values again.
const MAX_DEPTH: usize = 6;

/// The fields of a JSON object in their order, each still as JSON.
pub(crate) struct Fields<'a>(pub(crate) Vec<(Str<'a>, &'a RawValue)>);

/// A `name: value` line for each field, with lists and objects indented below their names. Text
/// that is not JSON is returned as it is.
pub(crate) fn outline(json: &str) -> String {
    let mut text = String::with_capacity(json.len());
    write_value(&mut text, json.trim(), 0);
    text
}

/// A call's arguments as an [`outline`], without those named in `omitted`. Questions are listed with
/// their options, and the steps of a plan as a checklist.
pub(crate) fn arguments(json: &str, omitted: &[&str]) -> String {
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

fn write_value(text: &mut String, json: &str, depth: usize) {
    if let Some(fields) = object(json, depth) {
        fields.iter().for_each(|(name, value)| write_field(text, name, value.get(), depth));
    } else if let Some(items) = list(json, depth) {
        for item in items {
            start_line(text, depth).push_str("- ");
            write_value(text, item.get(), depth + 1);
        }
    } else {
        let string = json.starts_with('"').then(|| serde_json::from_str::<Str>(json).ok()).flatten();
        text.push_str(string.as_deref().unwrap_or(json));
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

fn object(json: &str, depth: usize) -> Option<Vec<(Str<'_>, &RawValue)>> {
    let Fields(fields) = (json.starts_with('{') && depth < MAX_DEPTH).then(|| serde_json::from_str(json).ok())??;
    (!fields.is_empty() || depth == 0).then_some(fields)
}

fn list(json: &str, depth: usize) -> Option<Vec<&RawValue>> {
    let items: Vec<_> = (json.starts_with('[') && depth < MAX_DEPTH).then(|| serde_json::from_str(json).ok())??;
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
        lines.push(asked.question.or(asked.prompt).or(asked.title)?);
        lines.extend(asked.options.into_iter().flatten().map(|choice| match choice {
            Choice::Described { label, description: Some(more) } if !more.is_empty() => format!("- {label}: {more}"),
            Choice::Described { label, .. } | Choice::Plain(label) => format!("- {label}"),
        }));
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
    let line = |Step { step, status }| {
        let mark = match status.unwrap_or_default().to_ascii_lowercase().trim_start_matches("todo_status_") {
            "completed" => 'x',
            "in_progress" => '>',
            "cancelled" => '-',
            _ => ' ',
        };
        format!("[{mark}] {step}")
    };
    Some(serde_json::from_str::<Vec<Step>>(json.get()).ok()?.into_iter().map(line).collect())
}

impl<'de: 'a, 'a> Deserialize<'de> for Fields<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(FieldsVisitor)
    }
}

struct FieldsVisitor;

impl<'de> Visitor<'de> for FieldsVisitor {
    type Value = Fields<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Fields)
    }
}
