//! A session as a document for somebody else.

mod conversation;
mod handoff;
mod home;
mod html;
mod markdown;
mod selection;

use camino::Utf8Path;
use jiff::Timestamp;
use longhouse_archive::Session;
use longhouse_core::{Event, EventKind, Step};
use serde::Serialize;

pub(crate) use self::markdown::escape_active_markup;
pub use self::selection::{RangeError, Selected, Selection};
use crate::Mask;

/// A session that is ready to be written out. It serialises as `{session, events, masked}`, and `subagents` in the
/// same form if it has any.
#[derive(Clone, Debug, Serialize)]
pub struct Export {
    session: Session,
    events: Vec<Event>,
    masked: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    subagents: Vec<Export>,
    /// Without a final slash.
    #[serde(skip)]
    home: Option<String>,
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
        let home = home.as_str().trim_end_matches('/');
        Self { home: (!home.is_empty()).then(|| home.to_owned()), ..self }
    }

    /// The session, masked like its events.
    pub fn session(&self) -> &Session {
        &self.session
    }

    fn title(&self) -> &str {
        self.session.summary.title.as_deref().unwrap_or("Untitled session")
    }

    /// What is known of the session, as labels and values.
    fn facts(&self) -> Vec<(&'static str, String)> {
        let summary = &self.session.summary;
        let at_least = if self.session.cost.partial { "at least " } else { "" };
        let facts = [
            ("Provider", Some(summary.provider.to_string())),
            ("Model", summary.model.clone()),
            ("Project", self.session.project.clone()),
            ("Branch", summary.branch.clone()),
            ("Started", summary.started_at.map(format_time)),
            ("Tokens written", summary.usage.map(|usage| usage.output.to_string())),
            ("List price", self.session.cost.tracked_usd.map(|usd| format!("{at_least}${usd:.2}"))),
        ];
        facts.into_iter().filter_map(|(label, value)| Some((label, value?))).collect()
    }

    fn footer(&self) -> String {
        let secrets = if self.masked { "Recognised secrets are masked." } else { "Secrets are not masked." };
        format!("Session {}, exported by Longhouse. {secrets}", self.session.id)
    }

    /// Each call with its results, and then each of its file changes as a step of its own.
    fn steps(&self) -> Vec<Step<'_>> {
        let mut steps = Vec::new();
        for step in Step::group(&self.events) {
            let changes = step.outcomes.iter().copied().filter(|event| event.kind == EventKind::FileChange);
            let changes = Step::group(changes);
            steps.push(step);
            steps.extend(changes);
        }
        steps
    }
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
