//! What `show` answers, read one step at a time.

use std::io;

use longhouse_agent::write_json_array;
use longhouse_archive::{PullRequest, SessionCommit, Timeline};

use crate::{Error, Event, Longhouse, Result, Session, Show, Shown};

/// A [`Shown`] whose events are read only as they are asked for. Their text is untrusted and unmasked.
#[derive(Debug)]
pub struct SessionReader<'a> {
    session: Session,
    timeline: &'a Timeline<'a>,
    positions: Vec<usize>,
    /// From a back end that sent them. Its events may be only a part of the session.
    commits_and_pull_requests: Option<(Vec<SessionCommit>, Vec<PullRequest>)>,
}

impl Longhouse {
    /// Like [`show`](crate::Backend::show), in memory that does not grow with the session's text. A host still sends
    /// the session in one answer.
    ///
    /// The archive is held until `read` returns, so `read` must not call this Longhouse, and should not wait for long.
    pub fn read_session<T>(&self, request: Show, read: impl FnOnce(&SessionReader<'_>) -> Result<T>) -> Result<T> {
        if let Some(local) = self.as_local() {
            return local.with_timeline(&request.id, |session, timeline| {
                read(&SessionReader::new(session, timeline, &request)?)
            });
        }
        let Shown { session, events, commits, pull_requests } = self.show(request)?;
        let positions = (0..events.len()).collect();
        let commits_and_pull_requests = Some((commits, pull_requests));
        read(&SessionReader { session, timeline: &events.into(), positions, commits_and_pull_requests })
    }
}

impl<'a> SessionReader<'a> {
    pub(crate) fn new(session: Session, timeline: &'a Timeline<'a>, request: &Show) -> Result<Self> {
        let outline = timeline.outline();
        let (mut start, mut branches) = (0, request.branches);
        if let Some(locator) = &request.at {
            start = locator.parse().ok().and_then(|locator| outline.position_of(locator)).ok_or_else(|| {
                Error::not_found(format!("the session has no event with the locator {locator:.60?}"))
                    .with_hint("`search` and `recall` give each hit's session and locator")
            })?;
            branches |= !outline[start].live;
        }
        let positions = (start..outline.len()).filter(|position| outline[*position].live || branches).collect();
        Ok(Self { session, timeline, positions, commits_and_pull_requests: None })
    }

    /// The session.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// Its events, in order.
    pub fn events(&self) -> impl Iterator<Item = Result<Event>> {
        self.positions.iter().map(|position| Ok(self.timeline.event(*position)?))
    }

    /// The events of each [`Step`](longhouse_core::Step) in turn: one event, or a call and then its outcomes.
    pub fn steps(&self) -> impl Iterator<Item = Result<Vec<Event>>> {
        self.timeline.outline().steps(&self.positions).map(|step| Ok(self.timeline.events(step)?))
    }

    /// See [`Shown::commits`] and [`Shown::pull_requests`]. It reads every call and result of the session.
    pub fn commits_and_pull_requests(&self) -> Result<(Vec<SessionCommit>, Vec<PullRequest>)> {
        match &self.commits_and_pull_requests {
            Some(sent) => Ok(sent.clone()),
            None => Ok(self.timeline.commits_and_pull_requests()?),
        }
    }

    /// Gives `out` the JSON of a [`Shown`] piece by piece. An error of `out` ends it, and is its error's
    /// [cause](Error::cause).
    pub fn write_json(&self, mut out: impl FnMut(&str) -> io::Result<()>) -> Result<()> {
        out(&format!(r#"{{"session":{},"events":"#, serde_json::to_string(&self.session)?))?;
        write_json_array(self.events(), &mut |piece| Ok(out(piece)?))?;
        let (commits, pull_requests) = self.commits_and_pull_requests()?;
        let (commits, pull_requests) = (serde_json::to_string(&commits)?, serde_json::to_string(&pull_requests)?);
        Ok(out(&format!(r#","commits":{commits},"pull_requests":{pull_requests}}}"#))?)
    }

    pub(crate) fn into_shown(self) -> Result<Shown> {
        let events = self.events().collect::<Result<_>>()?;
        let (commits, pull_requests) = self.commits_and_pull_requests()?;
        Ok(Shown { session: self.session, events, commits, pull_requests })
    }
}
