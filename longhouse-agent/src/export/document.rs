//! Writing a document in pieces, so that only one step of one session is in memory at a time.

use camino::Utf8Path;
use longhouse_archive::{Error, Session, Timeline};
use longhouse_core::Event;

use super::{html, json, markdown};
use crate::Mask;

/// The form of a document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExportFormat {
    /// Markdown, in which HTML and images are shown as text and links.
    Markdown,
    /// One web page that needs no other file.
    Html,
    /// What an [`Export`](super::Export) serialises as, with no final line break.
    Json,
}

impl ExportFormat {
    /// Gives `out` the document piece by piece, and stops at the first error. Markdown and HTML write `home` as `~`.
    pub fn write<E: From<Error> + From<serde_json::Error>>(
        self,
        parts: &dyn ExportParts<E>,
        home: Option<&Utf8Path>,
        out: &mut dyn FnMut(&str) -> Result<(), E>,
    ) -> Result<(), E> {
        match self {
            Self::Markdown => markdown::write(parts, home, out),
            Self::Html => html::write(parts, home, out),
            Self::Json => json::write(parts, out),
        }
    }
}

/// The sessions of one document. Reading them can fail with an `E`.
pub trait ExportParts<E> {
    /// Calls `each` with the session, and then with each subagent, followed by that one's own. Every visit must give
    /// the same parts, since a page lists them before it shows them.
    fn visit(&self, each: &mut dyn FnMut(&ExportPart<'_>) -> Result<(), E>) -> Result<(), E>;
}

/// What a document holds of one session. Its events are read and masked as they are written.
#[derive(Debug)]
pub struct ExportPart<'a> {
    pub(super) session: Session,
    pub(super) timeline: &'a Timeline<'a>,
    pub(super) positions: Vec<usize>,
    mask: Option<&'a Mask>,
    /// It is set without a `mask` if the events are masked already.
    pub(super) masked: bool,
    pub(super) depth: usize,
}

impl<'a> ExportPart<'a> {
    /// The events at these ascending positions. `depth` is 0 for the document's session, and 1 for its own subagents.
    pub fn new(
        mut session: Session,
        timeline: &'a Timeline<'a>,
        positions: Vec<usize>,
        mask: Option<&'a Mask>,
        depth: usize,
    ) -> Self {
        if let Some(mask) = mask {
            mask.session(&mut session);
        }
        Self { session, timeline, positions, mask, masked: mask.is_some(), depth }
    }

    pub(super) fn event(&self, position: usize) -> Result<Event, Error> {
        let mut event = self.timeline.event(position)?;
        if let Some(mask) = self.mask {
            mask.event(&mut event);
        }
        Ok(event)
    }

    pub(super) fn events(&self) -> impl Iterator<Item = Result<Event, Error>> {
        self.positions.iter().map(|position| self.event(*position))
    }

    /// The positions of each step's events.
    pub(super) fn steps(&self) -> impl Iterator<Item = Vec<usize>> {
        self.timeline.outline().steps(&self.positions)
    }
}
