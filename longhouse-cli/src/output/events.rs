//! A transcript, for people.

use std::io::{self, IsTerminal};

use anstyle::Style;
use longhouse_core::{Edit, EditAction, Event, EventKind, GapReason, Step};

use super::style::{self, paint};
use super::text::{cut_line, fit, harmless};
use super::units;

const MARGIN: &str = "  ";
const RESULT_MARGIN: &str = "  │ ";
const MIN_WIDTH: usize = 20;

/// How much of a text is shown unless all of it is asked for.
#[derive(Clone, Copy)]
enum Extent {
    Whole,
    /// This many lines from its start.
    Head(usize),
    /// This many lines, half from each end. A failed command gives its cause last.
    Ends(usize),
}

/// With `full`, tool output and injected context are not cut. Paths under `folder` are shown from there.
pub(crate) fn transcript(events: &[Event], folder: Option<&str>, full: bool) -> String {
    Writer::new(folder, full).all(events)
}

/// The same for a pane of this width.
pub(crate) fn transcript_within(events: &[Event], folder: Option<&str>, full: bool, width: usize) -> String {
    Writer { width, wraps_prose: true, ..Writer::new(folder, full) }.all(events)
}

/// Makes a [`transcript`] piece by piece.
pub(crate) struct Writer {
    text: String,
    /// The session's folder, with a final slash.
    folder: Option<String>,
    full: bool,
    width: usize,
    wraps_prose: bool,
    /// The day of the last time that was shown.
    day: Option<String>,
    /// The first event and the length of a run of injected context that may yet go on.
    folded: Option<(Event, usize)>,
}

impl Writer {
    pub(crate) fn new(folder: Option<&str>, full: bool) -> Self {
        Self {
            text: String::new(),
            folder: folder.map(|folder| format!("{}/", folder.trim_end_matches('/'))),
            full,
            width: super::width(),
            wraps_prose: io::stdout().is_terminal(),
            day: None,
            folded: None,
        }
    }

    /// Takes the events of the next whole steps, and returns the text that is ready.
    pub(crate) fn add(&mut self, events: &[Event]) -> String {
        for step in Step::group(events) {
            let is_folded = !self.full && step.event.kind == EventKind::Context;
            match &mut self.folded {
                Some((first, length)) if is_folded && first.live == step.event.live => *length += 1,
                _ => {
                    self.end_folded_context();
                    if is_folded {
                        self.folded = Some((step.event.clone(), 1));
                    } else {
                        self.step(&step);
                    }
                }
            }
        }
        std::mem::take(&mut self.text)
    }

    /// The rest of the text.
    pub(crate) fn finish(mut self) -> String {
        self.end_folded_context();
        self.text
    }

    fn all(mut self, events: &[Event]) -> String {
        self.add(events) + &self.finish()
    }

    fn step(&mut self, step: &Step<'_>) {
        let event = step.event;
        let (label, label_style, body_style, extent) = match event.kind {
            EventKind::ToolCall | EventKind::ToolResult | EventKind::FileChange => return self.tool_use(step),
            EventKind::Prompt => ("prompt", style::PERSON, style::STRONG, Extent::Whole),
            EventKind::Command => ("command", style::PERSON, style::PLAIN, Extent::Whole),
            EventKind::Reply => ("reply", style::MODEL, style::PLAIN, Extent::Whole),
            EventKind::Reasoning => ("reasoning", style::FAINT, style::FAINT, Extent::Head(4)),
            EventKind::Compaction => ("compaction", style::WARNING, style::FAINT, Extent::Head(2)),
            EventKind::Notice => ("notice", style::WARNING, style::PLAIN, Extent::Head(6)),
            EventKind::Gap if event.reason == Some(GapReason::Encrypted) => {
                return self.heading(event, "gap", style::FAINT, Some(&event.text));
            }
            EventKind::Gap => ("gap", style::ERROR, style::PLAIN, Extent::Whole),
            _ => ("context", style::FAINT, style::FAINT, Extent::Whole),
        };
        self.heading(event, label, label_style, None);
        let lines = match extent {
            Extent::Whole => self.prose(&event.text),
            _ => self.excerpt(&event.text, extent),
        };
        self.lines(MARGIN, &lines, |_| body_style);
    }

    /// One line for a run of injected context.
    fn end_folded_context(&mut self) {
        let Some((first, length)) = self.folded.take() else { return };
        let gist = if length == 1 { first.text.clone() } else { format!("{length} passages; --full shows them") };
        self.heading(&first, "context", style::FAINT, Some(&gist));
    }

    /// A call with what came of it. A result whose call was shown earlier, as when following, names that call.
    fn tool_use(&mut self, step: &Step<'_>) {
        let event = step.event;
        let tool = fit(event.tool.as_deref().unwrap_or("tool"), 60);
        let command = event.command.as_ref().map(|command| format!("$ {command}"));
        // An edit's arguments and its tool's acknowledgement only repeat its diff.
        let shows_diff = step.edits().any(|edit| !edit.diff.is_empty());
        let is_only_edit = shows_diff && command.is_none() && !step.failed() && !self.full;
        match event.kind {
            EventKind::ToolCall => {
                self.heading(event, &tool, style::ACCENT, None);
                if !is_only_edit {
                    let arguments = match command {
                        Some(command) if self.full => format!("{command}\n{}", other_arguments(event)),
                        Some(command) => self.wrapped(&command).join("\n"),
                        None => self.shortened(&event.text),
                    };
                    let lines = self.excerpt(&arguments, Extent::Head(if is_question(event) { 24 } else { 6 }));
                    self.lines(MARGIN, &lines, |_| style::PLAIN);
                }
            }
            EventKind::ToolResult => {
                self.heading(event, &format!("result of {tool}"), style::FAINT, command.as_deref())
            }
            _ => self.heading(event, "file change", style::ACCENT, None),
        }
        for event in step.events() {
            match (event.kind, &event.edit) {
                (EventKind::ToolResult, _) if !is_only_edit => self.result(event),
                (EventKind::FileChange, Some(edit)) => self.edit(edit),
                (EventKind::FileChange, None) => {
                    let lines = self.excerpt(&event.text, Extent::Head(12));
                    self.lines(MARGIN, &lines, |_| style::FAINT);
                }
                _ => {}
            }
        }
    }

    fn result(&mut self, result: &Event) {
        if result.denied {
            self.lines(MARGIN, &["denied".to_owned()], |_| style::WARNING);
        } else if result.is_error {
            let code = result.exit_code.filter(|code| *code != 0).map(|code| format!(" with exit code {code}"));
            self.lines(MARGIN, &[format!("failed{}", code.unwrap_or_default())], |_| style::ERROR);
        }
        let lines = self.excerpt(&result.text, if result.is_error { Extent::Ends(10) } else { Extent::Head(6) });
        self.lines(RESULT_MARGIN, &lines, |_| style::FAINT);
    }

    fn edit(&mut self, edit: &Edit) {
        let action = match (&edit.moved_from, edit.action) {
            (Some(before), _) => Some(format!("moved from {}", self.shortened(before))),
            (None, EditAction::Created) => Some("new".to_owned()),
            (None, EditAction::Deleted) => Some("deleted".to_owned()),
            (None, _) => None,
        };
        let counts = [("+", edit.added), ("−", edit.removed)].map(|(sign, count)| Some(format!("{sign}{}", count?)));
        let facts: Vec<_> = counts.into_iter().chain([action]).flatten().collect();
        let heading = format!("{} {}", self.shortened(&edit.path), facts.join(" "));
        self.lines(MARGIN, &[fit(&heading, self.room())], |_| style::PLAIN);

        let lines = self.excerpt(&edit.diff, Extent::Head(16));
        self.lines(RESULT_MARGIN, &lines, |line| match line.chars().next() {
            Some('+') => style::ADDED,
            Some('-') => style::REMOVED,
            _ => style::FAINT,
        });
    }

    /// A blank line, then the label with the event's time and marks, and as much of `gist` as fits beside them.
    fn heading(&mut self, event: &Event, label: &str, label_style: Style, gist: Option<&str>) {
        let is_turn = matches!(event.kind, EventKind::Prompt | EventKind::Command | EventKind::Reply);
        let time = event.at.filter(|_| is_turn).map(|at| {
            let day = units::local(at, "%Y-%m-%d");
            let is_new_day = self.day.replace(day.clone()).is_some_and(|before| before != day);
            units::local(at, if is_new_day { "%Y-%m-%d %H:%M" } else { "%H:%M" })
        });
        let marks = [(!event.live, "abandoned"), (event.from_parent, "from the parent"), (event.nested, "nested")];
        let marks = marks.into_iter().filter(|(is_set, _)| *is_set).map(|(_, mark)| mark.to_owned());
        let notes: Vec<_> = time.into_iter().chain(marks).chain(gist.map(str::to_owned)).collect();
        let notes = fit(&notes.join(", "), self.width.saturating_sub(label.len() + 2).max(MIN_WIDTH));
        let notes = if notes.is_empty() { notes } else { paint(style::FAINT, format!("  {notes}")) };
        self.text += &format!("\n{}{notes}\n", paint(label_style, label));
    }

    fn lines(&mut self, margin: &str, lines: &[String], style_of: impl Fn(&str) -> Style) {
        for line in lines {
            self.text += &paint(style_of(line), format!("{margin}{line}").trim_end());
            self.text.push('\n');
        }
    }

    /// All of a text. A terminal would break a long line in mid-word, so there it is broken between words.
    fn prose(&self, text: &str) -> Vec<String> {
        if self.wraps_prose { self.wrapped(text) } else { lines_of(text).map(harmless).collect() }
    }

    fn wrapped(&self, text: &str) -> Vec<String> {
        let wrap = |line: String| {
            let indent = line.len() - line.trim_start_matches(' ').len();
            let options = textwrap::Options::new(self.room())
                .subsequent_indent(&line[..indent.min(self.room() / 2)])
                .word_splitter(textwrap::WordSplitter::NoHyphenation);
            textwrap::wrap(&line, options).into_iter().map(String::from).collect::<Vec<_>>()
        };
        lines_of(text).map(harmless).flat_map(wrap).collect()
    }

    /// Some lines of a text, each cut to the width, and a count of the others.
    fn excerpt(&self, text: &str, extent: Extent) -> Vec<String> {
        let lines = lines_of(text);
        let (head, tail) = match extent {
            Extent::Head(count) if !self.full => (count, 0),
            Extent::Ends(count) if !self.full => (count / 2, count / 2),
            _ => return lines.map(harmless).collect(),
        };
        let cut = |line: &str| cut_line(line, self.room());
        let left_out = lines.clone().count().saturating_sub(head + tail);
        if left_out <= 1 {
            return lines.map(cut).collect();
        }
        let count = format!("… {}", units::several(left_out, "more line"));
        lines.clone().take(head).map(cut).chain([count]).chain(lines.skip(head + left_out).map(cut)).collect()
    }

    /// The text with the session's folder left off its paths.
    fn shortened(&self, text: &str) -> String {
        match &self.folder {
            Some(folder) if !self.full && folder.len() > 1 => text.replace(folder, ""),
            _ => text.to_owned(),
        }
    }

    fn room(&self) -> usize {
        self.width.saturating_sub(RESULT_MARGIN.chars().count()).max(MIN_WIDTH)
    }
}

/// The lines of a text, without the blank ones around it.
fn lines_of(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.trim_end().lines().skip_while(|line| line.trim().is_empty())
}

/// A shell call's arguments, which are `name: value` lines, without the one that is its command.
fn other_arguments(call: &Event) -> String {
    let command = call.command.as_deref().unwrap_or_default();
    match call.text.split_once(&format!(": {command}")) {
        Some((before, after)) if after.is_empty() || after.starts_with('\n') => {
            let earlier = before.rsplit_once('\n').map_or("", |(earlier, _name)| earlier);
            format!("{earlier}{after}").trim_start().to_owned()
        }
        _ => call.text.clone(),
    }
}

/// Whether a call puts questions or a plan to the person, and so is a part of the conversation.
fn is_question(call: &Event) -> bool {
    let input = call.input.as_ref().map(longhouse_core::ToolInput::value);
    input.is_some_and(|input| ["questions", "plan"].iter().any(|name| input.get(name).is_some()))
}
