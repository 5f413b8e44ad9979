//! What a session was opened for: the words that stand as its title where none is stored.

use serde::{Deserialize, Serialize};

use crate::{Event, EventKind};

const MAX_OPENING_CHARS: usize = 120;
const MAX_WRAPPERS: usize = 32;

/// A prompt made only of these words greets, agrees or urges on, and names no task.
#[rustfmt::skip]
const FILLER_WORDS: &[&str] = &[
    "ahead", "and", "carry", "continue", "do", "go", "going", "hello", "hey", "hi", "it", "keep", "n", "no", "ok",
    "okay", "on", "please", "proceed", "resume", "sure", "thank", "thanks", "there", "y", "yeah", "yep", "yes", "you",
];

/// What stands in a prompt for something that is not text, as in `[Image #1]`.
const PLACEHOLDERS: &[&str] = &["[image", "[document", "[pasted text"];

/// How well some words say what a session is for, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Strength {
    /// A shell command, or a slash command with a short argument that no model acted on.
    Housekeeping,
    /// A greeting, an assent or an attachment alone.
    Filler,
    /// It may be the task, if the person says nothing clearer.
    Hint,
    /// The person's task.
    Task,
}

/// The first of the strongest candidates so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Opening {
    best: Option<(Strength, String)>,
    /// The last slash command. It is a task if the model acts on it, and otherwise housekeeping.
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<String>,
}

impl Opening {
    pub(crate) fn best(&self) -> Option<(Strength, &str)> {
        self.best.as_ref().map(|(strength, text)| (*strength, text.as_str()))
    }

    pub(crate) fn offer(&mut self, strength: Strength, text: &str) {
        if self.best.as_ref().is_none_or(|(held, _)| strength > *held)
            && let Some(line) = one_line(text, MAX_OPENING_CHARS)
        {
            self.best = Some((strength, line));
        }
    }

    pub(crate) fn note(&mut self, event: &Event) {
        if event.nested || matches!(self.best, Some((Strength::Task, _))) {
            return;
        }
        match event.kind {
            EventKind::Prompt => self.note_prompt(&event.text),
            EventKind::Command => self.note_command(event.text.trim()),
            EventKind::Reply | EventKind::Reasoning | EventKind::ToolCall => self.note_answer(event),
            EventKind::Compaction => self.command = None,
            _ => {}
        }
    }

    fn note_prompt(&mut self, prompt: &str) {
        self.command = None;
        let mut rest = prompt.trim();
        let mut wrapped = None;
        for _ in 0..MAX_WRAPPERS {
            if let Some(after) = after_placeholder(rest) {
                rest = after.trim_start();
            } else if let Some(element) = Element::leading(rest) {
                // Programs name their wrappers `like-this` or `like_this`. A person writes `<task>`, or quotes markup.
                let after = element.after.trim_start();
                if element.name.contains(['-', '_']) {
                    wrapped = Some(element.inner);
                    rest = after;
                } else if after.is_empty() || element.after.starts_with(['<', '\n']) {
                    rest = element.inner.trim();
                } else {
                    break;
                }
            } else {
                break;
            }
        }
        match (without_heading_mark(rest), wrapped) {
            ("", Some(inner)) => self.offer(Strength::Filler, inner),
            ("", None) => self.offer(Strength::Filler, prompt),
            (words, _) if is_bare_command(words) => self.note_command(words),
            (words, _) if is_filler(words) => self.offer(Strength::Filler, words),
            (words, _) => self.offer(Strength::Task, words),
        }
    }

    fn note_command(&mut self, command: &str) {
        let is_shell = command.starts_with(['!', '$']);
        self.command = if is_shell { None } else { one_line(command, MAX_OPENING_CHARS) };
        match command.split_whitespace().skip(1).take(3).count() {
            _ if is_shell => self.offer(Strength::Housekeeping, command),
            0 => {}
            1 | 2 => self.offer(Strength::Housekeeping, command),
            _ => self.offer(Strength::Hint, command),
        }
    }

    /// A command with arguments becomes the task. One without is too short for a title, so its reply is appended.
    fn note_answer(&mut self, answer: &Event) {
        if let Some(command) = self.command.take_if(|command| command.contains(' ')) {
            self.offer(Strength::Task, &command);
        } else if let Some(command) = self.command.take_if(|_| answer.kind == EventKind::Reply) {
            self.offer(Strength::Hint, &format!("{command}: {}", without_heading_mark(answer.text.trim())));
        }
    }
}

/// `<name …>inner</name>` and what follows it.
struct Element<'a> {
    name: &'a str,
    inner: &'a str,
    after: &'a str,
}

impl<'a> Element<'a> {
    fn leading(text: &'a str) -> Option<Self> {
        let (tag, rest) = text.strip_prefix('<')?.split_once('>')?;
        let name = tag.split(char::is_whitespace).next()?;
        let (inner, after) = rest.split_once(&format!("</{name}>"))?;
        Some(Self { name, inner, after })
    }
}

fn after_placeholder(text: &str) -> Option<&str> {
    let opens = |opening: &&str| text.get(..opening.len()).is_some_and(|start| start.eq_ignore_ascii_case(opening));
    PLACEHOLDERS.iter().copied().find(opens)?;
    text.split_once(']').map(|(_, after)| after)
}

fn without_heading_mark(text: &str) -> &str {
    text.trim_start_matches('#').strip_prefix(' ').unwrap_or(text)
}

/// A command that its CLI did not recognise is sent as a prompt. A path such as `/etc/hosts` is no command.
fn is_bare_command(text: &str) -> bool {
    text.strip_prefix('/').is_some_and(|name| name.chars().all(|c| c.is_alphanumeric() || matches!(c, ':' | '-' | '_')))
}

fn is_filler(text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.all(|word| {
        word.bytes().all(|byte| byte.is_ascii_digit())
            || FILLER_WORDS.iter().any(|filler| word.eq_ignore_ascii_case(filler))
    })
}

/// Collapses white space and cuts at a character boundary. `None` for blank text.
pub(crate) fn one_line(text: &str, limit: usize) -> Option<String> {
    let mut chars = text.split_whitespace().flat_map(|word| [" ", word]).skip(1).flat_map(str::chars);
    let mut line: String = chars.by_ref().take(limit).collect();
    if chars.next().is_some() {
        line.push('…');
    }
    (!line.is_empty()).then_some(line)
}

#[cfg(test)]
mod tests {
    use super::EventKind::{Command, Compaction, Prompt, Reply, ToolCall};
    use super::*;
    use crate::{Locator, NativeId, Part};

    fn title(events: &[(EventKind, &str)]) -> Option<String> {
        let locator = Locator::start_of(&Part::transcript(NativeId::new("s"), "t"), 0);
        let mut opening = Opening::default();
        for (kind, text) in events {
            opening.note(&Event::new(*kind, (*text).into(), None, locator));
        }
        opening.best().map(|(_, text)| text.to_owned())
    }

    #[test]
    fn a_command_is_the_task_only_if_the_model_acts_on_it() {
        let later = [(Prompt, "Oil the hinge"), (Reply, "Done.")];
        let before = |first: &[(EventKind, &str)]| title(&[first, &later].concat()).unwrap();
        assert_eq!(before(&[(Command, "/clear"), (Command, "/fix the latch"), (ToolCall, "")]), "/fix the latch");
        assert_eq!(before(&[(Command, "/model large")]), "Oil the hinge");
        assert_eq!(before(&[(Command, "/compact keep the notes"), (Compaction, ""), (Reply, "x")]), "Oil the hinge");
        assert_eq!(before(&[(Command, "!ls -l"), (Reply, "Two files.")]), "Oil the hinge");
        assert_eq!(before(&[(Command, "/review"), (Reply, "It is fine.")]), "Oil the hinge");
    }

    #[test]
    fn a_bare_command_is_never_the_title() {
        assert_eq!(title(&[(Command, "/clear"), (Command, "/exit")]), None);
        assert_eq!(title(&[(Prompt, " /team:review"), (Reply, "Fine.")]).unwrap(), "/team:review: Fine.");
        let review = [(Command, "/review"), (ToolCall, "diff"), (Reply, "## The latch\nIt sticks."), (Prompt, "yes")];
        assert_eq!(title(&review).unwrap(), "/review: The latch It sticks.");
    }

    #[test]
    fn a_greeting_stands_only_until_there_is_a_task() {
        for filler in ["Hi there!", "yes, go ahead", "2", "[Image #1]", "<editor_state>open</editor_state>"] {
            assert!(title(&[(Prompt, filler)]).is_some());
            assert_eq!(title(&[(Prompt, filler), (Prompt, "修理 门"), (Prompt, "More")]).unwrap(), "修理 门");
        }
    }

    #[test]
    fn wrappers_and_markup_are_left_out() {
        for prompt in [
            "<system_instruction a=\"b\">Be brief.</system_instruction>\n\nOil the hinge",
            "<task>Oil the hinge</task><notes>It squeaks.</notes>",
            "[Image #1] [image]\nOil the hinge",
            "## Oil the hinge",
        ] {
            assert_eq!(title(&[(Prompt, prompt)]).unwrap(), "Oil the hinge");
        }
        for prompt in ["<div> is not closed", "#12 fails", "<b>Bold</b> is too dark"] {
            assert_eq!(title(&[(Prompt, prompt)]).unwrap(), prompt);
        }
    }

    #[test]
    fn titles_are_cut_between_characters() {
        assert_eq!(one_line(" a\n\t🛒🛒🛒 ", 3).as_deref(), Some("a 🛒…"));
        assert_eq!(one_line(" \n", 3), None);
    }
}
