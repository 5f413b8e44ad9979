//! Words that a person typed into a dialog. They are stored only within the tool's result.

use std::collections::HashMap;

use serde::Deserialize;

use super::loose::{Object, Text};
use super::tool_text::Question;
use super::wire::ToolUseResult;
use crate::common::wire::try_parse;

const REFUSALS: &[&str] = &["The user doesn't want to ", "Permission for this tool use was denied"];
/// How a rule, or a run that has nobody to ask, refuses a call.
const AUTOMATIC_REFUSALS: &[&str] =
    &["Permission to use ", "Permission for this action was denied", "Claude requested permissions to "];
/// In 2.1.358 a call that is interrupted is recorded as a refusal, with these words added.
const NO_REFUSAL: &str = "this call was stopped while running";
const LEAD_INS: &[&str] = &["the user said:", "the following reason for the rejection:"];

/// How the text begins that Claude Code puts in the person's place when they leave a question unanswered.
const STOCK_FEEDBACK: &[&str] = &["The user wants to clarify these questions", "The user has indicated they have"];
const FOOTERS: &[&str] = &["\n\nNote: The user's next message", "\n<system-reminder>"];

/// Whether a failed call was refused. Newer versions mark the record so, whatever the reason that was given.
pub(super) fn is_denial(result: &str, is_marked: bool) -> bool {
    let is_worded_so = REFUSALS.iter().chain(AUTOMATIC_REFUSALS).any(|refusal| result.starts_with(refusal));
    (is_marked || is_worded_so) && !result.contains(NO_REFUSAL)
}

/// What the person told the model to do instead, given the result of a call that they refused.
pub(super) fn typed_with_refusal(result: &str) -> Option<&str> {
    if !REFUSALS.iter().any(|refusal| result.starts_with(refusal)) {
        return None;
    }
    let (_, words) = LEAD_INS.iter().find_map(|lead_in| result.split_once(lead_in))?;
    let end = FOOTERS.iter().filter_map(|footer| words.find(footer)).min().unwrap_or(words.len());
    let words = words[..end].trim();
    (!words.is_empty() && !STOCK_FEEDBACK.iter().any(|stock| words.starts_with(stock))).then_some(words)
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Annotation<'a> {
    notes: Text<'a>,
}

/// The answers to `AskUserQuestion` that were typed rather than picked, and the notes beside any.
pub(super) fn typed_in_answers(outcome: &ToolUseResult<'_>) -> Option<String> {
    let answers: HashMap<String, Text> = try_parse(outcome.answers)?;
    let questions: Vec<Question> = try_parse(outcome.questions)?;
    let annotations: HashMap<String, Object<Annotation>> = try_parse(outcome.annotations).unwrap_or_default();
    let mut typed = Vec::new();
    for question in &questions {
        let asked = question.question.text().unwrap_or_default();
        let answer = answers.get(asked).and_then(Text::text).map(|answer| strip_picked_options(answer, question));
        let note = annotations.get(asked).and_then(|annotation| annotation.value.as_ref()?.notes.text());
        typed.extend([answer, note].into_iter().flatten().map(str::trim));
    }
    typed.retain(|words| !matches!(*words, "" | "(notes only)"));
    typed.dedup();
    (!typed.is_empty()).then(|| typed.join("\n"))
}

/// An answer lists the options that were picked, and then any text of the person's own.
fn strip_picked_options<'a>(mut answer: &'a str, question: &Question<'_>) -> &'a str {
    let labels = || question.options.iter().filter_map(|option| option.label.text());
    let strip_label = |answer: &'a str, label: &str| match answer.strip_prefix(label)? {
        "" => Some(""),
        rest => rest.strip_prefix(", ").filter(|_| question.multi_select.is_set()),
    };
    while let Some(rest) = labels().filter_map(|label| strip_label(answer, label)).min_by_key(|rest| rest.len()) {
        answer = rest;
    }
    answer
}
