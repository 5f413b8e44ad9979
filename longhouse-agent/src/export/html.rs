//! A session as one web page that needs no other file and runs no script.

use askama::Template;
use longhouse_core::{EventKind, Step};

use super::{Export, format_time, label, marks, results};
use crate::markup::{self, Markup};
use crate::text::{harmless, one_line};

const PREVIEW_BYTES: usize = 160;
/// A longer diff starts folded.
const OPEN_DIFF_LINES: usize = 40;

#[derive(Template)]
#[template(path = "session.html")]
struct Page {
    title: String,
    facts: Vec<(&'static str, String)>,
    blocks: Vec<Block>,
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

impl Export {
    /// The whole session as one self-contained HTML file.
    pub fn html(&self) -> String {
        let mut markup = Markup::default();
        let sessions = self.shortened_sessions();
        let mut blocks = Vec::new();
        for (index, export) in sessions.iter().enumerate() {
            if index > 0 {
                blocks.push(Block::subagent(export.title()));
            }
            let folder = export.session.summary.cwd.as_ref().map(|cwd| format!("{cwd}/"));
            blocks.extend(export.steps().iter().map(|step| Block::new(step, folder.as_deref(), &mut markup)));
        }
        let page = Page {
            title: harmless(sessions[0].title()),
            facts: sessions[0].facts().into_iter().map(|(label, value)| (label, harmless(&value))).collect(),
            blocks,
            footer: self.footer(),
        };
        page.to_string()
    }
}

impl Page {
    /// The session's own prompts, and then its subagents.
    fn outline(&self) -> Vec<(usize, &Block)> {
        let own = self.blocks.iter().take_while(|block| block.layout != Layout::Subagent).count();
        let listed = |index: usize| if index < own { Layout::Prompt } else { Layout::Subagent };
        self.blocks.iter().enumerate().filter(|(index, block)| block.layout == listed(*index)).collect()
    }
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
