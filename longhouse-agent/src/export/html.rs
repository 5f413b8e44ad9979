//! A session as one web page that needs no other file and runs no script.

use askama::Template;
use longhouse_core::{EventKind, Step};

use super::{Export, label, marks, minute, results};
use crate::markup::{self, Markup};
use crate::text::{harmless, one_line};

const GIST_BYTES: usize = 160;
/// A longer diff starts folded.
const OPEN_DIFF_LINES: usize = 40;

#[derive(Template)]
#[template(path = "session.html")]
struct Page {
    title: String,
    facts: Vec<(&'static str, String)>,
    blocks: Vec<Block>,
    colophon: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Prompt,
    Reply,
    /// One line, which opens if there is more.
    Fold,
}

struct Block {
    shape: Shape,
    class: &'static str,
    label: String,
    gist: String,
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
        let folder = self.session.summary.cwd.as_ref().map(|cwd| format!("{cwd}/"));
        let page = Page {
            title: harmless(self.title()),
            facts: self.facts().into_iter().map(|(label, value)| (label, harmless(&value))).collect(),
            blocks: self.steps().iter().map(|step| Block::new(step, folder.as_deref(), &mut markup)).collect(),
            colophon: self.colophon(),
        };
        page.to_string()
    }
}

impl Page {
    fn prompts(&self) -> Vec<(usize, &Block)> {
        self.blocks.iter().enumerate().filter(|(_, block)| block.shape == Shape::Prompt).collect()
    }
}

impl Block {
    fn new(step: &Step<'_>, folder: Option<&str>, markup: &mut Markup) -> Self {
        let (kind, text) = (step.event.kind, harmless(&step.event.text));
        let (first_line, rest) = text.split_once('\n').unwrap_or((&text, ""));
        let mut verbatim = |text: &str| match text.trim() {
            "" => String::new(),
            _ => markup.code(text, if markup::is_diff(text) { "diff" } else { "" }),
        };
        let (shape, class, gist, html) = match kind {
            EventKind::Prompt => (Shape::Prompt, "prompt", &*text, markup.markdown(&text)),
            EventKind::Reply => (Shape::Reply, "reply", "", markup.markdown(&text)),
            EventKind::Reasoning | EventKind::Compaction => {
                (Shape::Fold, "aside", &*text, format!("<div class=\"prose\">{}</div>", markup.markdown(&text)))
            }
            EventKind::FileChange if rest.is_empty() => (Shape::Fold, "change", first_line, String::new()),
            EventKind::FileChange => (Shape::Fold, "change", first_line, markup::diff(rest)),
            EventKind::ToolCall | EventKind::ToolResult | EventKind::Command => {
                let result: String = results(step).map(|result| verbatim(&harmless(&result.text))).collect();
                let file = step.event.files.first().map(|file| file.path.as_str());
                let gist = step.event.command.as_deref().or(file).unwrap_or_else(|| without_name(first_line));
                (Shape::Fold, "tool", gist, verbatim(&text) + &result)
            }
            _ => (Shape::Fold, "aside", &*text, verbatim(&text)),
        };
        let gist = folder.and_then(|folder| gist.strip_prefix(folder)).unwrap_or(gist);
        Self {
            shape,
            class,
            label: one_line(&harmless(label(step.event)), 60),
            gist: harmless(&one_line(gist, GIST_BYTES)),
            time: step.event.at.map(minute),
            marks: marks(step),
            open: kind == EventKind::FileChange && rest.lines().count() <= OPEN_DIFF_LINES,
            html,
        }
    }
}

/// A tool's input is lines of `name: value`.
fn without_name(line: &str) -> &str {
    line.split_once(": ").filter(|(name, _)| !name.contains(' ')).map_or(line, |(_, value)| value)
}
