//! How a command ends when it does not succeed.

use std::io;
use std::process::ExitCode;

use longhouse_archive::Error;

use crate::output::{self, style, text};

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Status {
    /// Whoever was reading has all that they wanted.
    PipeClosed = 0,
    Failed = 1,
    BadUsage = 2,
    Refused = 3,
}

#[derive(Debug)]
pub(crate) struct Failure {
    status: Status,
    message: String,
    hint: Option<String>,
}

impl Failure {
    pub(crate) fn new(status: Status, message: impl ToString) -> Self {
        Self { status, message: message.to_string(), hint: None }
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

    pub(crate) fn report(self) -> ExitCode {
        if self.status != Status::PipeClosed {
            output::tell(style::ERROR, "error", &self.message);
            self.hint.iter().for_each(|hint| output::tell(style::ACCENT, "hint", hint));
        }
        ExitCode::from(self.status as u8)
    }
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
        let hint: String = match &error {
            Error::Unwritable(_) => {
                "is the disk full or read-only? Nothing kept is lost; free some space and sync again".into()
            }
            Error::Damaged(_) => "run `longhouse verify` to see how far it goes".into(),
            Error::Newer { .. } => "upgrade Longhouse, or set LONGHOUSE_HOME to another folder".into(),
            Error::NotFound(_) => "`longhouse sessions --all` lists the ids".into(),
            Error::NoRenderer(_) => "`longhouse export ID --format raw --out FOLDER` writes its files".into(),
            Error::Unscrubbed(_) => "the sessions are forgotten; run `longhouse forget --scrub` to finish".into(),
            Error::Exists(_) => "nothing is overwritten; choose another place".into(),
            Error::Ambiguous { examples, .. } => {
                examples.iter().fold("give more of the id:".into(), |hint, session| {
                    let title = text::fit(session.summary.title.as_deref().unwrap_or_default(), 50);
                    format!("{hint}\n  {}  {}  {title}", session.id, session.summary.native_id)
                })
            }
            _ => return Self::failed(error),
        };
        Self::failed(error).hint(hint)
    }
}
