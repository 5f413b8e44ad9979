//! A session as one web page that needs no other file and runs no script.

use askama::Template;
use camino::Utf8Path;
use longhouse_archive::{Error, Session};
use longhouse_core::{EventKind, Step};

use super::home::Homes;
use super::{ExportParts, facts, footer, format_time, label, marks, results, steps, title};
use crate::markup::{self, Markup};
use crate::text::{harmless, one_line};

const PREVIEW_BYTES: usize = 160;
/// A longer diff starts folded.
const OPEN_DIFF_LINES: usize = 40;

#[derive(Default, Template)]
#[template(path = "session_start.html")]
struct PageStart {
    title: String,
    facts: Vec<(&'static str, String)>,
    /// The number and preview of the session's own prompts, and then of its subagents.
    outline: Vec<(usize, String)>,
}

#[derive(Template)]
#[template(path = "session_block.html")]
struct NumberedBlock {
    number: usize,
    entry: Block,
}

#[derive(Default, Template)]
#[template(path = "session_end.html")]
struct PageEnd {
    footer: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Prompt,
    Reply,
    /// The heading under which a subagent's blocks follow.
    Subagent,
    /// One line, which opens if there is more.
    Collapsed,
}

struct Block {
    layout: Layout,
    class: &'static str,
    label: String,
    preview: String,
    time: Option<String>,
    marks: Vec<&'static str>,
    open: bool,
    /// Made by [`Markup`], and so the only text that the template does not escape.
    html: String,
}

pub(super) fn write<E: From<Error>>(
    parts: &dyn ExportParts<E>,
    home: Option<&Utf8Path>,
    out: &mut dyn FnMut(&str) -> Result<(), E>,
) -> Result<(), E> {
    out(&PageStart::of(parts, home)?.to_string())?;
    let mut number = 0;
    let mut add = |entry: Block| {
        let block = NumberedBlock { number, entry };
        number += 1;
        out(&block.to_string())
    };
    let mut markup = Markup::default();
    let mut homes = None;
    let mut end = PageEnd::default();
    parts.visit(&mut |part| {
        let homes = homes.get_or_insert_with(|| Homes::new(home, &part.session));
        let session = homes.session(part);
        if part.depth == 0 {
            end.footer = footer(part);
        } else {
            add(Block::subagent(title(&session)))?;
        }
        let folder = folder(&session);
        for positions in part.steps() {
            for step in steps(&homes.events(part, &positions)?) {
                add(Block::new(&step, folder.as_deref(), &mut markup))?;
            }
        }
        Ok(())
    })?;
    out(&end.to_string())
}

impl PageStart {
    /// It reads no event but the prompts that it lists.
    fn of<E: From<Error>>(parts: &dyn ExportParts<E>, home: Option<&Utf8Path>) -> Result<Self, E> {
        let mut start = Self::default();
        let mut number = 0;
        let mut homes = None;
        parts.visit(&mut |part| {
            let homes = homes.get_or_insert_with(|| Homes::new(home, &part.session));
            let session = homes.session(part);
            if part.depth == 0 {
                start.title = harmless(title(&session));
                start.facts = facts(&session).into_iter().map(|(label, value)| (label, harmless(&value))).collect();
            } else {
                start.outline.push((number, Block::subagent(title(&session)).preview));
                number += 1;
            }
            let kind = |position: usize| part.timeline.outline()[position].kind;
            for positions in part.steps() {
                if part.depth == 0 && kind(positions[0]) == EventKind::Prompt {
                    let prompt = homes.events(part, &positions)?;
                    let block = Block::new(&steps(&prompt)[0], folder(&session).as_deref(), &mut Markup::default());
                    start.outline.push((number, block.preview));
                }
                // Each of a call's file changes is a block of its own.
                number += 1 + positions[1..].iter().filter(|outcome| kind(**outcome) == EventKind::FileChange).count();
            }
            Ok(())
        })?;
        Ok(start)
    }
}

/// The session's folder, with a final slash.
fn folder(session: &Session) -> Option<String> {
    session.summary.cwd.as_ref().map(|cwd| format!("{cwd}/"))
}

impl Block {
    fn subagent(title: &str) -> Self {
        Self {
            layout: Layout::Subagent,
            class: "subagent",
            label: String::new(),
            preview: harmless(&format!("Subagent: {}", one_line(title, PREVIEW_BYTES))),
            time: None,
            marks: Vec::new(),
            open: false,
            html: String::new(),
        }
    }

    fn new(step: &Step<'_>, folder: Option<&str>, markup: &mut Markup) -> Self {
        let kind = step.event.kind;
        let text = harmless(&step.event.text);
        let (first_line, rest) = text.split_once('\n').unwrap_or((&text, ""));
        let mut verbatim = |text: &str| match text.trim() {
            "" => String::new(),
            _ => markup.code(text, if markup::is_diff(text) { "diff" } else { "" }),
        };
        let (layout, class, preview, html) = match kind {
            EventKind::Prompt => (Layout::Prompt, "prompt", &*text, markup::verbatim(&text)),
            EventKind::Reply => (Layout::Reply, "reply", "", markup.markdown(&text)),
            EventKind::Reasoning | EventKind::Compaction => {
                (Layout::Collapsed, "aside", &*text, format!("<div class=\"prose\">{}</div>", markup.markdown(&text)))
            }
            EventKind::FileChange if rest.is_empty() => (Layout::Collapsed, "change", first_line, String::new()),
            EventKind::FileChange => (Layout::Collapsed, "change", first_line, markup::diff(rest)),
            EventKind::ToolCall | EventKind::ToolResult | EventKind::Command => {
                let result: String = results(step).map(|result| verbatim(&harmless(&result.text))).collect();
                let file = step.event.files.first().map(|file| file.path.as_str());
                let preview = step.event.command.as_deref().or(file).unwrap_or_else(|| without_name(first_line));
                (Layout::Collapsed, "tool", preview, verbatim(&text) + &result)
            }
            _ => (Layout::Collapsed, "aside", &*text, verbatim(&text)),
        };
        let preview = folder.and_then(|folder| preview.strip_prefix(folder)).unwrap_or(preview);
        Self {
            layout,
            class,
            label: one_line(&harmless(label(step.event)), 60),
            preview: harmless(&one_line(preview, PREVIEW_BYTES)),
            time: step.event.at.map(format_time),
            marks: marks(step),
            open: kind == EventKind::FileChange && rest.lines().count() <= OPEN_DIFF_LINES,
            html,
        }
    }
}

/// The value in a line of a tool's input, which has the form `name: value`.
fn without_name(line: &str) -> &str {
    line.split_once(": ").filter(|(name, _)| !name.contains(' ')).map_or(line, |(_, value)| value)
}
