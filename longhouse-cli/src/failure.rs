//! How a command ends when it does not succeed.

use std::io;
use std::process::ExitCode;

use longhouse_agent::service;
use longhouse_archive::{Error, Session};
use serde_json::json;

use crate::output::{self, style, text};

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

pub(crate) const REOPEN: &str = "run the command again; it reads what your agents have written meanwhile";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Status {
    /// Whoever was reading has all that they wanted.
    PipeClosed = 0,
    Failed = 1,
    BadUsage = 2,
    Refused = 3,
    /// It timed out, or nothing confirmed it.
    Unconfirmed = 4,
}

#[derive(Debug)]
pub(crate) struct Failure {
    /// The exit status.
    status: u8,
    /// The API's code for the same failure.
    code: String,
    /// Whether a person is shown the code too, in brackets.
    shows_code: bool,
    message: String,
    hint: Option<String>,
}

impl Failure {
    pub(crate) fn new(status: Status, message: impl ToString) -> Self {
        let code = match status {
            Status::BadUsage => "invalid_request",
            Status::Refused => "refused",
            Status::Unconfirmed => "timed_out",
            Status::PipeClosed | Status::Failed => "failed",
        };
        Self { status: status as u8, code: code.into(), shows_code: false, message: message.to_string(), hint: None }
    }

    pub(crate) fn refused(code: &str, reason: impl ToString) -> Self {
        Self { shows_code: true, ..Self::new(Status::Refused, reason).code(code) }
    }

    pub(crate) fn code(self, code: &str) -> Self {
        Self { code: code.to_owned(), ..self }
    }

    /// Ends with this status and no message, as when a provider's program has said why.
    pub(crate) fn passing_on(code: i32) -> Self {
        Self { status: code.try_into().unwrap_or(Status::Failed as u8), ..Self::failed("") }
    }

    pub(crate) fn failed(message: impl ToString) -> Self {
        Self::new(Status::Failed, message)
    }

    pub(crate) fn bad_usage(message: impl ToString) -> Self {
        Self::new(Status::BadUsage, message)
    }

    pub(crate) fn hint(self, hint: impl ToString) -> Self {
        Self { hint: Some(hint.to_string()), ..self }
    }

    pub(crate) fn unknown_session(self) -> Self {
        self.code("no_session").hint("`longhouse sessions --all` lists the ids")
    }

    pub(crate) fn choose_among(self, examples: &[Session]) -> Self {
        self.code("ambiguous_id").hint(examples.iter().fold("give more of the id:".into(), |hint: String, session| {
            let title = text::fit(session.summary.title.as_deref().unwrap_or_default(), 50);
            format!("{hint}\n  {}  {}  {title}", session.id, session.summary.native_id)
        }))
    }

    /// With `json`, standard output gets it too, as the API would give it.
    pub(crate) fn report(self, json: bool) -> ExitCode {
        if self.status != Status::PipeClosed as u8 && !self.message.is_empty() {
            if json {
                print_json(&self.code, &self.message);
            }
            let code = if self.shows_code { format!(" [{}]", self.code) } else { String::new() };
            output::tell(style::ERROR, "error", &format!("{}{code}", self.message));
            self.hint.iter().for_each(|hint| output::tell(style::ACCENT, "hint", hint));
        }
        ExitCode::from(self.status)
    }
}

fn print_json(code: &str, message: &str) {
    // If this cannot be written, standard error and the exit status still tell.
    output::json(&json!({ "error": { "code": code, "message": message } })).ok();
}

/// Ends as clap would, and with `--json` among the arguments prints the error as JSON too.
pub(crate) fn exit_with_usage(error: &clap::Error) -> ! {
    if error.use_stderr() && std::env::args_os().take_while(|arg| arg != "--").any(|arg| arg == "--json") {
        let text = error.to_string();
        let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        print_json("invalid_request", &cause.split_whitespace().collect::<Vec<_>>().join(" "));
    }
    error.exit()
}

/// The CLI's own I/O is its output. Errors of other files come with their paths.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::new(Status::PipeClosed, error),
            _ => Self::failed(format!("cannot write the output: {error}")),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let code = match &error {
            Error::NoRenderer(_) => "no_renderer",
            Error::Damaged(_) => "archive_damaged",
            Error::BadShipment(_) => "bad_shipment",
            Error::Store(_) | Error::Unavailable(_) | Error::Unwritable(_) => "store_unavailable",
            _ => "failed",
        };
        let hint: String = match &error {
            Error::Unwritable(_) => {
                "is the disk full or read-only? Nothing kept is lost; free some space and sync again".into()
            }
            Error::Damaged(_) => {
                "`longhouse verify` shows how far it goes, and `longhouse salvage FOLDER` recovers the rest".into()
            }
            // Damage that SQLite does not notice can show as a missing row or a value of the wrong type.
            Error::Store(_) => {
                "if it fails again, `longhouse verify` looks for damage, and `longhouse salvage FOLDER` recovers from it".into()
            }
            Error::Replaced(_) => REOPEN.into(),
            Error::Newer { .. } => "upgrade Longhouse, or set LONGHOUSE_HOME to another folder".into(),
            Error::NotFound(_) => return Self::failed(error).unknown_session(),
            Error::NoRenderer(_) => "`longhouse export ID --format raw --out FOLDER` writes its files".into(),
            Error::Unscrubbed(_) => "the sessions are forgotten; run `longhouse forget --scrub` to finish".into(),
            Error::Exists(_) => "nothing is overwritten; choose another place".into(),
            Error::Ambiguous { examples, .. } => return Self::failed(&error).choose_among(examples),
            _ => return Self::failed(error).code(code),
 };
        Self::failed(error).code(code).hint(hint)
    }
}

impl From<longhouse_control::Error> for Failure {
    fn from(error: longhouse_control::Error) -> Self {
        use longhouse_control::Error::{Refused, TimedOut};
        match error {
            Refused { code, reason } => Self::refused(&code, reason),
            TimedOut(message) => Self::new(Status::Unconfirmed, message),
            other => Self::failed(other),
        }
    }
}

impl From<service::Error> for Failure {
    fn from(error: service::Error) -> Self {
        match error {
            service::Error::Control(error) => error.into(),
            service::Error::Archive(error) => error.into(),
            other => match other.code() {
                Some(code) => Self::new(Status::Refused, &other).code(code),
                None => Self::failed(&other),
            },
        }
    }
}
