//! Listing sessions, and the owner's choices about them.

use std::collections::BTreeMap;

use longhouse_archive::{self as archive, Archive, Presence, Project, SHORT_ID_CHARS, Session};

use super::{Local, refuse_last};
use crate::{
    ChangeSession, Error, GetSession, GetShortIds, ListChildren, ListFamily, ListProjects, ListSessions, Perform,
    Result, ShortIds,
};

const DEFAULT_LIMIT: usize = 20;
const MAX_TITLE_CHARS: usize = 500;

impl Perform<ListSessions> for Local {
    fn perform(&self, request: ListSessions) -> Result<Vec<Session>> {
        let mut filter = self.filter(&request.filters, DEFAULT_LIMIT)?;
        filter.subagents = request.all;
        filter.hidden = request.hidden;
        filter.per_project = request.per_project;
        filter.per_provider = request.per_provider;
        self.page(filter, request.offset, Archive::sessions)
    }
}

impl Perform<GetSession> for Local {
    fn perform(&self, request: GetSession) -> Result<Session> {
        self.catch_up()?;
        self.find(&request.id)
    }
}

impl Perform<ListChildren> for Local {
    fn perform(&self, request: ListChildren) -> Result<Vec<Session>> {
        let session = self.perform(GetSession::new(request.id))?;
        self.with_archive(|archive| Ok(archive.children(&session)?))
    }
}

impl Perform<ListFamily> for Local {
    fn perform(&self, request: ListFamily) -> Result<Vec<Session>> {
        refuse_last(&request.id, "`forget`")?;
        self.read(|archive| Ok(archive.would_forget(&[archive.session(&request.id)?])?))
    }
}

/// It does not catch up, because it is asked about sessions that have just been read.
impl Perform<GetShortIds> for Local {
    fn perform(&self, request: GetShortIds) -> Result<ShortIds> {
        self.with_archive(|archive| {
            if request.ids.is_empty() {
                return Ok(ShortIds(archive.longer_ids()?));
            }
            let mut longer = BTreeMap::new();
            for id in request.ids {
                let length = match archive.session(id.as_str()) {
                    Err(archive::Error::NotFound(_)) => continue,
                    session => archive.short_id(&session?)?.len(),
                };
                if length > SHORT_ID_CHARS {
                    longer.insert(id, length);
                }
            }
            Ok(ShortIds(longer))
        })
    }
}

impl Perform<ListProjects> for Local {
    fn perform(&self, _: ListProjects) -> Result<Vec<Project>> {
        self.read(|archive| Ok(archive.projects()?))
    }
}

pub(super) fn check_title(title: Option<&str>) -> Result<()> {
    match title {
        Some(title) if title.chars().count() > MAX_TITLE_CHARS => {
            Err(Error::invalid(format!("a title may have {MAX_TITLE_CHARS} characters")))
        }
        _ => Ok(()),
    }
}

impl Perform<ChangeSession> for Local {
    fn perform(&self, request: ChangeSession) -> Result<Session> {
        check_title(request.title.as_deref())?;
        let session = self.read(|archive| {
            let mut session = archive.session(&request.id)?;
            if let Some(title) = &request.title {
                session = archive.rename(&session, title)?;
            }
            Ok(match request.hidden {
                Some(true) => archive.hide(&session)?,
                Some(false) => archive.unhide(&session)?,
                None => session,
            })
        })?;
        if session.source != Presence::Gone {
            return Ok(session);
        }
        // Only a session's run can tell a transcript that is yet to be written from one that was deleted.
        Ok(self.with_service(async |service| service.status_of(session).await)?.session)
    }
}
