//! What a session asks of a person.

use longhouse_core::control::{Question, Wait, WaitKind};

use super::style::{self, paint};
use super::text::{fit, name_of};

/// One line of at most `width` columns.
pub(crate) fn brief(wait: &Wait, width: usize) -> String {
    fit(&format!("{}: {}", label(wait), wait.prompt), width)
}

/// Whether [`brief`] shows all that an answer would grant.
pub(crate) fn fits(wait: &Wait, width: usize) -> bool {
    brief(wait, width) == format!("{}: {}", label(wait), spelled_out(&wait.prompt)) && wait.grants.is_empty()
}

/// All that an answer would grant. Nothing is cut.
pub(crate) fn in_full(wait: &Wait) -> String {
    let mut text = format!("\n{} {}\n", paint(style::WARNING, label(wait)), paint(style::FAINT, fit(&wait.id, 220)));
    let body = match &wait.questions[..] {
        [] => wait.prompt.clone(),
        questions => questions.iter().map(question).collect(),
    };
    text.extend(spelled_out(&body).lines().map(|line| format!("  {line}\n")));
    // At the margin, so that no line of the prompt can pass for one.
    let mut fact = |name: &str, value: &str| {
        let value = spelled_out(value).replace('\n', "\n  ");
        text += &format!("{} {value}\n", paint(style::FAINT, format_args!("{name:<12}")));
    };
    wait.folder.iter().for_each(|folder| fact("in", folder));
    wait.grants.iter().for_each(|grant| fact("also grants", grant));
    wait.always.iter().filter(|_| wait.answerable).for_each(|grant| fact("--always", grant));
    wait.reason.iter().for_each(|reason| fact("agent says", reason));
    if !wait.answerable {
        fact("answer", "only at its terminal");
    }
    text
}

fn label(wait: &Wait) -> String {
    match (&wait.tool, wait.kind) {
        (_, WaitKind::PlanApproval) => "plan".into(),
        (Some(tool), WaitKind::Permission) => format!("permission for {}", spelled_out(tool).replace('\n', " ")),
        (_, kind) => name_of(&kind),
    }
}

fn question(question: &Question) -> String {
    let mut text = format!("{}{}\n", question.text, if question.multiple { " (pick one or more)" } else { "" });
    for (index, option) in question.options.iter().enumerate() {
        match question.descriptions.get(index).filter(|description| !description.is_empty()) {
            Some(description) => text += &format!("- {option}: {description}\n"),
            None => text += &format!("- {option}\n"),
        }
    }
    text
}

/// Names each character that a terminal would obey or not show. Dropping an escape sequence would hide
/// the part of a command that lies inside it.
pub(crate) fn spelled_out(text: &str) -> String {
    let is_unseen = |character: char| match character {
        '\n' | '\t' => false,
        '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' => true,
        '\u{feff}' | '\u{e0000}'..='\u{e007f}' => true,
        _ => character.is_control(),
    };
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unseen(character) {
            shown += &format!("<U+{:04X}>", u32::from(character));
        } else {
            shown.push(character);
        }
    }
    shown
}
