//! A session and its subagents as a document: in memory, or written in pieces.

use std::collections::HashSet;
use std::io;

use camino::Utf8Path;
use longhouse_agent::{ExportPart, ExportParts};
use longhouse_archive::{Archive, Timeline};

use crate::{
    Backend, Error, Export, ExportFormat, GetSession, ListChildren, Longhouse, Mask, Result, Selection, Session,
    SessionId, Show, Shown,
};

type Visitor<'a> = dyn FnMut(&ExportPart<'_>) -> Result<()> + 'a;

impl Longhouse {
    /// A session with all its branches, as a document to write out. `mask` hides its secrets.
    pub fn export(&self, id: impl ToString, mask: Option<&Mask>) -> Result<Export> {
        self.export_selection(id, &Selection { branches: true, ..Selection::default() }, mask)
    }

    /// The selected part of a session, and of its subagents if they are selected. `mask` hides their secrets.
    pub fn export_selection(&self, id: impl ToString, selection: &Selection, mask: Option<&Mask>) -> Result<Export> {
        let export = self.with_family(id.to_string(), selection, mask, |family| Export::from_parts(family))?;
        Ok(export.expect("a family has its own session"))
    }

    /// Gives `out` the document of [`export_selection`](Self::export_selection) piece by piece, in memory that does not
    /// grow with the sessions' text. A host still sends each session in one answer. See [`Export::with_home`] for `home`.
    ///
    /// A bad id or range fails before the first piece. An error of `out` ends it, and is its error's
    /// [cause](Error::cause). The archive is held meanwhile, so `out` must not call this Longhouse, and should not wait
    /// for long.
    pub fn write_export(
        &self,
        id: impl ToString,
        selection: &Selection,
        mask: Option<&Mask>,
        format: ExportFormat,
        home: Option<&Utf8Path>,
        mut out: impl FnMut(&str) -> io::Result<()>,
    ) -> Result<()> {
        let mut write = |parts: &dyn ExportParts<Error>| format.write(parts, home, &mut |piece| Ok(out(piece)?));
        match self.as_local() {
            Some(_) => self.with_family(id.to_string(), selection, mask, |family| write(family)),
            // Asked twice, a host need not answer the same.
            None => write(&self.export_selection(id, selection, mask)?),
        }
    }

    fn with_family<T>(
        &self,
        id: String,
        selection: &Selection,
        mask: Option<&Mask>,
        read: impl FnOnce(&Family<'_>) -> Result<T>,
    ) -> Result<T> {
        let Some(local) = self.as_local() else {
            let (session, timeline) = fetch(&**self, id)?;
            return read(&Family {
                source: Source::Backend(&**self),
                session: &session,
                timeline: &timeline,
                selection,
                mask,
            });
        };
        let session = &local.session(GetSession::new(id))?;
        local.with_archive(|archive| {
            // The subagents are read within the snapshot of their session.
            let source = Source::Archive(archive);
            source.with_timeline(session, |timeline| read(&Family { source, session, timeline, selection, mask }))
        })
    }
}

/// A session, and the way to its subagents.
struct Family<'a> {
    source: Source<'a>,
    session: &'a Session,
    timeline: &'a Timeline<'a>,
    selection: &'a Selection,
    mask: Option<&'a Mask>,
}

impl ExportParts<Error> for Family<'_> {
    fn visit(&self, each: &mut Visitor<'_>) -> Result<()> {
        let whole = Selection { from: None, to: None, ..self.selection.clone() };
        // Lineage can form a loop.
        let mut visited: HashSet<SessionId> = [self.session.id.clone()].into();
        let subagents = self.visit_session(self.session, self.timeline, self.selection, 0, each)?;
        let mut waiting: Vec<_> = subagents.into_iter().rev().map(|subagent| (subagent, 1)).collect();
        while let Some((session, depth)) = waiting.pop() {
            if visited.insert(session.id.clone()) {
                let visit = |timeline: &Timeline<'_>| self.visit_session(&session, timeline, &whole, depth, each);
                let subagents = self.source.with_timeline(&session, visit)?;
                waiting.extend(subagents.into_iter().rev().map(|subagent| (subagent, depth + 1)));
            }
        }
        Ok(())
    }
}

impl Family<'_> {
    /// Returns the session's own subagents that are selected.
    fn visit_session(
        &self,
        session: &Session,
        timeline: &Timeline<'_>,
        selection: &Selection,
        depth: usize,
        each: &mut Visitor<'_>,
    ) -> Result<Vec<Session>> {
        let range = selection.range(timeline.outline()).map_err(Error::invalid)?;
        let positions = selection.positions(timeline.outline(), range.clone());
        each(&ExportPart::new(session.clone(), timeline, positions, self.mask, depth))?;
        let children = if selection.subagents { self.source.children(session)? } else { Vec::new() };
        Ok(selection.subagents_among(children, session, timeline, range)?)
    }
}

#[derive(Clone, Copy)]
enum Source<'a> {
    Archive(&'a Archive),
    Backend(&'a dyn Backend),
}

impl Source<'_> {
    fn with_timeline<T>(self, session: &Session, read: impl FnOnce(&Timeline<'_>) -> Result<T>) -> Result<T> {
        match self {
            Self::Archive(archive) => archive.with_timeline(session, read),
            Self::Backend(backend) => read(&fetch(backend, &session.id)?.1),
        }
    }

    fn children(self, session: &Session) -> Result<Vec<Session>> {
        match self {
            Self::Archive(archive) => Ok(archive.children(session)?),
            Self::Backend(backend) => backend.children(ListChildren::new(&session.id)),
        }
    }
}

/// A session with all its events, in one answer.
fn fetch(backend: &dyn Backend, id: impl ToString) -> Result<(Session, Timeline<'static>)> {
    let Shown { session, events, .. } = backend.show(Show { branches: true, ..Show::new(id) })?;
    Ok((session, events.into()))
}
