//! A host's archive, through its API.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use longhouse_archive::{FileHit, Filter, Grouping, Hit, Passage, RecallOptions, SHORT_ID_CHARS, Session, UsageReport};
use longhouse_core::{Event, SessionId};
use longhouse_host::client::{Client, ClientError};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::{Library, raw};
use crate::failure::{Failure, Outcome, Status};
use crate::output::text::name_of;

type Field = (&'static str, String);

pub(crate) struct Remote {
    host: Client,
    /// The sessions whose short ids are longer than usual.
    longer_ids: OnceCell<BTreeMap<SessionId, usize>>,
}

impl Remote {
    pub(crate) fn new(host: Client) -> Self {
        Self { host, longer_ids: OnceCell::new() }
    }

    fn filtered<T: DeserializeOwned>(&self, path: &str, filter: &Filter, more: &[Field]) -> Outcome<T> {
        Ok(self.host.get(path, &[&filter_fields(filter), more].concat())?)
    }
}

/// Times go as timestamps, so that a date means the day in the user's zone and not in the host's.
pub(crate) fn filter_fields(filter: &Filter) -> Vec<Field> {
    let limit = filter.limit.and_then(|limit| u32::try_from(limit).ok()).unwrap_or(0);
    let fields = [
        ("provider", filter.provider.as_ref().map(ToString::to_string)),
        ("project", filter.project.clone()),
        ("machine", filter.machine.clone()),
        ("since", filter.since.map(|at| at.to_string())),
        ("until", filter.until.map(|at| at.to_string())),
        ("limit", Some(limit.to_string())),
    ];
    fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

/// A zone that has no name goes as its present offset.
pub(crate) fn zone_field(zone: &TimeZone) -> Field {
    ("zone", zone.iana_name().map_or_else(|| zone.to_offset(Timestamp::now()).to_string(), str::to_owned))
}

fn path(session: &Session, route: &str) -> String {
    Client::session_path(session.id.as_str(), route)
}

impl Library for Remote {
    fn short_id<'a>(&self, session: &'a Session) -> Outcome<&'a str> {
        let longer = match self.longer_ids.get() {
            Some(known) => known,
            None => {
                let fetched = self.host.get("/api/short-ids", &[])?;
                self.longer_ids.get_or_init(|| fetched)
            }
        };
        let id = session.id.as_str();
        Ok(id.get(..longer.get(&session.id).copied().unwrap_or(SHORT_ID_CHARS)).unwrap_or(id))
    }

    fn session(&self, id: &str) -> Outcome<Session> {
        Ok(self.host.get(&Client::session_path(id, "/summary"), &[])?)
    }

    fn sessions(&self, filter: &Filter) -> Outcome<Vec<Session>> {
        let flags = [("all", filter.subagents.to_string()), ("hidden", filter.hidden.to_string())];
        self.filtered("/api/sessions", filter, &flags)
    }

    fn events(&self, session: &Session) -> Outcome<Vec<Event>> {
        #[derive(Deserialize)]
        struct Shown {
            events: Vec<Event>,
        }
        Ok(self.host.get::<Shown>(&path(session, ""), &[("branches", "true".into())])?.events)
    }

    fn search(&self, words: &str, filter: &Filter) -> Outcome<Vec<Hit>> {
        self.filtered("/api/search", filter, &[("q", words.into())])
    }

    fn recall(&self, question: &str, filter: &Filter, options: &RecallOptions) -> Outcome<Vec<Passage>> {
        #[derive(Deserialize)]
        struct Recalled {
            passages: Vec<Passage>,
        }
        let (budget, context) = (options.budget.to_string(), options.context_turns.to_string());
        let more = [("q", question.into()), ("budget", budget), ("context", context)];
        Ok(self.filtered::<Recalled>("/api/recall", filter, &more)?.passages)
    }

    fn files(&self, spellings: &[Utf8PathBuf], filter: &Filter) -> Outcome<Vec<FileHit>> {
        let named: Vec<_> = ["path", "also"].into_iter().zip(spellings.iter().map(ToString::to_string)).collect();
        self.filtered("/api/files", filter, &named)
    }

    fn usage(&self, by: Grouping, filter: &Filter, zone: &TimeZone) -> Outcome<UsageReport> {
        self.filtered("/api/usage", filter, &[("by", name_of(&by)), zone_field(zone)])
    }

    fn export_raw(&self, session: &Session, folder: &Utf8Path) -> Outcome<Vec<Utf8PathBuf>> {
        raw::unpack(self.host.download(&path(session, "/raw"), &[])?, folder)
    }

    fn would_forget(&self, sessions: &[Session]) -> Outcome<Vec<Session>> {
        let mut doomed = Vec::<Session>::new();
        for session in sessions {
            let mut family: Vec<Session> = self.host.get(&path(session, "/family"), &[])?;
            family.retain(|member| doomed.iter().all(|listed| listed.id != member.id));
            doomed.extend(family);
        }
        Ok(doomed)
    }

    fn rename(&mut self, session: &Session, title: &str) -> Outcome<Session> {
        Ok(self.host.patch(&path(session, ""), &json!({ "title": title }))?)
    }

    fn set_hidden(&mut self, session: &Session, hidden: bool) -> Outcome<Session> {
        Ok(self.host.patch(&path(session, ""), &json!({ "hidden": hidden }))?)
    }
}

/// The failure of a command that was sent under the name `request`.
pub(crate) fn repeatable(error: ClientError, request: &str) -> Failure {
    match error {
        ClientError::Unanswered { .. } => Failure::new(Status::Unconfirmed, error)
            .hint(format!("it may have arrived; repeat it with --request-id {request}, and it is done at most once")),
        other => other.into(),
    }
}

/// The exit status and the words are those of the same failure on this machine.
impl From<ClientError> for Failure {
    fn from(error: ClientError) -> Self {
        let declined = match &error {
            ClientError::Declined(declined) => declined,
            ClientError::Unreachable { .. } => {
                let hint = "check that `longhouse serve` runs there; it speaks http://, unless a proxy adds TLS";
                return Self::failed(error).hint(hint);
            }
            _ => return Self::failed(error),
        };
        let code = declined.code.clone();
        let failure = match (declined.status, code.as_str()) {
            (_, "ambiguous_id") => Self::failed(&error).choose_among(&declined.sessions),
            (_, "no_session") => Self::failed(error).unknown_session(),
            (_, "timed_out") => Self::new(Status::Unconfirmed, error),
            (400, _) => Self::bad_usage(error),
            (401, _) => {
                Self::failed(error).hint("set LONGHOUSE_TOKEN to one from `longhouse token create` on the host")
            }
            (403 | 409, code) => Self::refused(code, error),
            _ => Self::failed(error),
        };
        failure.code(&code)
    }
}
