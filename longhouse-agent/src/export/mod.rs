//! A session as a document for somebody else.

mod active_markup;
mod conversation;
mod document;
mod handoff;
mod home;
mod html;
mod json;
mod markdown;
mod selection;

use std::error::Error;

use camino::{Utf8Path, Utf8PathBuf};
use jiff::Timestamp;
use longhouse_archive::{Session, Timeline};
use longhouse_core::{Event, EventKind, Step};
use serde::Serialize;

pub(crate) use self::active_markup::escape_active_markup;
pub use self::document::{ExportFormat, ExportPart, ExportParts};
pub use self::json::write_json_array;
pub use self::selection::{RangeError, Selected, Selection};
use crate::Mask;

/// A session in memory, ready to be written out. It serialises as `{session, events, masked}`, and `subagents` in the
/// same form if it has any.
#[derive(Clone, Debug, Serialize)]
pub struct Export {
    session: Session,
    events: Vec<Event>,
    masked: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    subagents: Vec<Export>,
    #[serde(skip)]
    home: Option<Utf8PathBuf>,
}

impl Export {
    /// A session and its events, with their secrets masked if there is a `mask`.
    pub fn new(mut session: Session, mut events: Vec<Event>, mask: Option<&Mask>) -> Self {
        if let Some(mask) = mask {
            mask.session(&mut session);
            events.iter_mut().for_each(|event| mask.event(event));
        }
        Self { session, events, masked: mask.is_some(), subagents: Vec::new(), home: None }
    }

    /// Reads all of `parts` into memory. `None` if there are none.
    pub fn from_parts<E: From<longhouse_archive::Error>>(parts: &dyn ExportParts<E>) -> Result<Option<Self>, E> {
        let mut top = Vec::new();
        parts.visit(&mut |part| {
            let events = part.events().collect::<Result<_, _>>()?;
            let export = Self { masked: part.masked, ..Self::new(part.session.clone(), events, None) };
            export.add_below(&mut top, part.depth);
            Ok(())
        })?;
        Ok(top.pop())
    }

    fn add_below(self, sessions: &mut Vec<Self>, depth: usize) {
        match sessions.last_mut() {
            Some(parent) if depth > 0 => self.add_below(&mut parent.subagents, depth - 1),
            _ => sessions.push(self),
        }
    }

    /// Leaves out the branches that were rewound or undone.
    #[must_use]
    pub fn live_only(mut self) -> Self {
        self.events.retain(|event| event.live);
        self.subagents = self.subagents.into_iter().map(Self::live_only).collect();
        self
    }

    /// Adds subagents, which a document shows after the session. Each keeps its own masking.
    #[must_use]
    pub fn with_subagents(self, subagents: Vec<Self>) -> Self {
        Self { subagents, ..self }
    }

    /// Names a home folder for Markdown and HTML to write as `~`. The one around the session's folder always is.
    #[must_use]
    pub fn with_home(self, home: &Utf8Path) -> Self {
        Self { home: Some(home.to_owned()), ..self }
    }

    /// The session, masked like its events.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// The whole session as Markdown. HTML and images in it are shown as text and links.
    pub fn markdown(&self) -> String {
        self.document(ExportFormat::Markdown)
    }

    /// The whole session as one self-contained HTML file.
    pub fn html(&self) -> String {
        self.document(ExportFormat::Html)
    }

    fn document(&self, format: ExportFormat) -> String {
        let mut document = String::new();
        let written = format.write::<Box<dyn Error>>(self, self.home.as_deref(), &mut |piece| {
            document += piece;
            Ok(())
        });
        written.expect("memory can always be read and written");
        document
    }

    fn visit_at<E>(&self, depth: usize, each: &mut dyn FnMut(&ExportPart<'_>) -> Result<(), E>) -> Result<(), E> {
        let timeline = Timeline::from(self.events.clone());
        let mut part = ExportPart::new(self.session.clone(), &timeline, (0..self.events.len()).collect(), None, depth);
        part.masked = self.masked;
        each(&part)?;
        self.subagents.iter().try_for_each(|subagent| subagent.visit_at(depth + 1, each))
    }
}

impl<E> ExportParts<E> for Export {
    fn visit(&self, each: &mut dyn FnMut(&ExportPart<'_>) -> Result<(), E>) -> Result<(), E> {
        self.visit_at(0, each)
    }
}

fn title(session: &Session) -> &str {
    session.summary.title.as_deref().unwrap_or("Untitled session")
}

/// What is known of a session, as labels and values.
fn facts(session: &Session) -> Vec<(&'static str, String)> {
    let summary = &session.summary;
    let at_least = if session.cost.partial { "at least " } else { "" };
    let facts = [
        ("Provider", Some(summary.provider.to_string())),
        ("Model", summary.model.clone()),
        ("Project", session.project.clone()),
        ("Branch", summary.branch.clone()),
        ("Started", summary.started_at.map(format_time)),
        ("Tokens written", summary.usage.map(|usage| usage.output.to_string())),
        ("List price", session.cost.tracked_usd.map(|usd| format!("{at_least}${usd:.2}"))),
    ];
    facts.into_iter().filter_map(|(label, value)| Some((label, value?))).collect()
}

fn footer(part: &ExportPart<'_>) -> String {
    let secrets = if part.masked { "Recognised secrets are masked." } else { "Secrets are not masked." };
    format!("Session {}, exported by Longhouse. {secrets}", part.session.id)
}

/// Each call with its results, and then each of its file changes as a step of its own.
fn steps(events: &[Event]) -> Vec<Step<'_>> {
    let mut steps = Vec::new();
    for step in Step::group(events) {
        let changes = step.outcomes.iter().copied().filter(|event| event.kind == EventKind::FileChange);
        let changes = Step::group(changes);
        steps.push(step);
        steps.extend(changes);
    }
    steps
}

fn label(event: &Event) -> &str {
    match event.kind {
        EventKind::Prompt => "Prompt",
        EventKind::Reply => "Reply",
        EventKind::Reasoning => "Reasoning",
        EventKind::ToolCall => event.tool.as_deref().unwrap_or("Tool"),
        EventKind::ToolResult => "Result",
        EventKind::Command => "Command",
        EventKind::Compaction => "Compaction",
        EventKind::FileChange => "Changed",
        EventKind::Notice => "Notice",
        EventKind::Gap => "Gap",
        _ => "Context",
    }
}

fn marks(step: &Step<'_>) -> Vec<&'static str> {
    let failure = if step.was_denied() { "denied" } else { "failed" };
    let marks =
        [(step.failed(), failure), (!step.event.live, "abandoned"), (step.event.from_parent, "from the parent")];
    marks.into_iter().filter_map(|(set, mark)| set.then_some(mark)).collect()
}

/// The results of a call. A result whose call is missing is a step of its own, and has none.
fn results<'a>(step: &'a Step<'_>) -> impl Iterator<Item = &'a Event> {
    step.outcomes.iter().copied().filter(|event| event.kind == EventKind::ToolResult)
}

fn format_time(at: Timestamp) -> String {
    at.strftime("%Y-%m-%d %H:%M UTC").to_string()
}
