//! An archive, here or on a host. Commands that print from it cannot tell which.

mod raw;
mod remote;

use camino::{Utf8Path, Utf8PathBuf};
use jiff::tz::TimeZone;
use longhouse_archive::{Archive, FileHit, Filter, Grouping, Hit, Passage, Query, RecallOptions, Session, UsageReport};
use longhouse_core::Event;

pub(crate) use self::remote::{Remote, filter_fields, repeatable, zone_field};
use crate::failure::Outcome;

/// Each method is [`Archive`]'s of the same name.
pub(crate) trait Library {
    fn short_id<'a>(&self, session: &'a Session) -> Outcome<&'a str>;
    fn session(&self, id: &str) -> Outcome<Session>;
    fn sessions(&self, filter: &Filter) -> Outcome<Vec<Session>>;
    fn events(&self, session: &Session) -> Outcome<Vec<Event>>;
    fn search(&self, words: &str, filter: &Filter) -> Outcome<Vec<Hit>>;
    fn recall(&self, question: &str, filter: &Filter, options: &RecallOptions) -> Outcome<Vec<Passage>>;
    fn files(&self, spellings: &[Utf8PathBuf], filter: &Filter) -> Outcome<Vec<FileHit>>;
    fn usage(&self, by: Grouping, filter: &Filter, zone: &TimeZone) -> Outcome<UsageReport>;
    fn export_raw(&self, session: &Session, folder: &Utf8Path) -> Outcome<Vec<Utf8PathBuf>>;
    fn would_forget(&self, sessions: &[Session]) -> Outcome<Vec<Session>>;
    fn rename(&mut self, session: &Session, title: &str) -> Outcome<Session>;
    fn set_hidden(&mut self, session: &Session, hidden: bool) -> Outcome<Session>;
}

impl Library for Archive {
    fn short_id<'a>(&self, session: &'a Session) -> Outcome<&'a str> {
        Ok(self.short_id(session)?)
    }

    fn session(&self, id: &str) -> Outcome<Session> {
        Ok(self.session(id)?)
    }

    fn sessions(&self, filter: &Filter) -> Outcome<Vec<Session>> {
        Ok(self.sessions(filter)?)
    }

    fn events(&self, session: &Session) -> Outcome<Vec<Event>> {
        Ok(self.events(session)?)
    }

    fn search(&self, words: &str, filter: &Filter) -> Outcome<Vec<Hit>> {
        Ok(self.search(&Query::new(words), filter)?)
    }

    fn recall(&self, question: &str, filter: &Filter, options: &RecallOptions) -> Outcome<Vec<Passage>> {
        Ok(self.recall(question, filter, options)?)
    }

    fn files(&self, spellings: &[Utf8PathBuf], filter: &Filter) -> Outcome<Vec<FileHit>> {
        Ok(self.files(spellings, filter)?)
    }

    fn usage(&self, by: Grouping, filter: &Filter, zone: &TimeZone) -> Outcome<UsageReport> {
        Ok(self.usage(by, filter, zone)?)
    }

    fn export_raw(&self, session: &Session, folder: &Utf8Path) -> Outcome<Vec<Utf8PathBuf>> {
        Ok(self.export_raw(session, folder)?)
    }

    fn would_forget(&self, sessions: &[Session]) -> Outcome<Vec<Session>> {
        Ok(self.would_forget(sessions)?)
    }

    fn rename(&mut self, session: &Session, title: &str) -> Outcome<Session> {
        Ok(self.rename(session, title)?)
    }

    fn set_hidden(&mut self, session: &Session, hidden: bool) -> Outcome<Session> {
        Ok(if hidden { self.hide(session) } else { self.unhide(session) }?)
    }
}
