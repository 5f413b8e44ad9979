//! How a command ends when it does not succeed.

use std::io;
use std::process::ExitCode;

use longhouse::{Error, ErrorCode, ErrorKind};
use serde_json::json;

use crate::output::{self, style, text};

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

#[derive(Debug)]
pub(crate) enum Failure {
    Error(Box<Error>),
    /// Ends with this status and no message, as when a provider's program has said why.
    Exit(u8),
}

impl Failure {
    pub(crate) fn failed(message: impl ToString) -> Self {
        Error::failed(message).into()
    }

    pub(crate) fn bad_usage(message: impl ToString) -> Self {
        Error::invalid(message).into()
    }

    pub(crate) fn refused(message: impl ToString) -> Self {
        Error::refused(ErrorCode::Refused, message).into()
    }

    pub(crate) fn unconfirmed(message: impl ToString) -> Self {
        Error::timed_out(message).into()
    }

    pub(crate) fn passing_on(status: i32) -> Self {
        Self::Exit(status.try_into().unwrap_or(1))
    }

    pub(crate) fn by_signal(signal: i32) -> Self {
        Self::passing_on(longhouse_control::exit_code_of_signal(signal))
    }

    pub(crate) fn hint(self, hint: impl ToString) -> Self {
        match self {
            Self::Error(error) => error.with_hint(hint).into(),
            exit => exit,
        }
    }

    /// With `json`, standard output gets it too, as the API would give it.
    pub(crate) fn report(self, json: bool) -> ExitCode {
        let mut error = match self {
            Self::Error(error) => error,
            Self::Exit(status) => return status.into(),
        };
        if error.kind == ErrorKind::Unauthenticated && error.hint.is_none() {
            error.hint = Some("set LONGHOUSE_TOKEN to one from `longhouse token create` on the host".into());
        }
        if json {
            print_json(&error);
        }
        let status = exit_status(&error);
        let code =
            if status == 3 && error.code != ErrorCode::Refused { format!(" [{}]", error.code) } else { String::new() };
        output::tell(style::ERROR, "error", &format!("{error}{code}"));
        if let Some(hint) = hint(&error) {
            output::tell(style::ACCENT, "hint", &hint);
        }
        status.into()
    }
}

fn exit_status(error: &Error) -> u8 {
    match (&error.code, error.kind) {
        (ErrorCode::AmbiguousId | ErrorCode::NoRenderer, _) => 1,
        (ErrorCode::TimedOut, _) => 4,
        (_, ErrorKind::Invalid) => 2,
        (_, ErrorKind::Refused | ErrorKind::Forbidden) => 3,
        _ => 1,
    }
}

fn hint(error: &Error) -> Option<String> {
    let mut hint = error.hint.clone()?;
    if !error.sessions.is_empty() {
        hint.push(':');
    }
    for session in &error.sessions {
        let title = text::fit(session.summary.title.as_deref().unwrap_or_default(), 50);
        hint += &format!("\n  {}  {}  {title}", session.id, session.summary.native_id);
    }
    Some(hint)
}

fn print_json(error: &Error) {
    // If this cannot be written, standard error and the exit status still tell.
    output::json(&json!({ "error": error })).ok();
}

/// Ends as clap would, and with `--json` among the arguments prints the error as JSON too.
pub(crate) fn exit_with_usage(error: &clap::Error) -> ! {
    if error.use_stderr() && std::env::args_os().take_while(|arg| arg != "--").any(|arg| arg == "--json") {
        let text = error.to_string();
        let one_line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        let tip = text.lines().find_map(|line| line.trim_start().strip_prefix("tip: "));
        print_json(&Error::invalid(one_line(cause)).with_hint(tip.unwrap_or("--help says what the command takes")));
    }
    error.exit()
}

/// The CLI's own I/O is its output. Errors of other files come with their paths.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            // Whoever was reading has all that they wanted.
            io::ErrorKind::BrokenPipe => Self::Exit(0),
            _ => Self::failed(format!("cannot write the output: {error}")),
        }
    }
}

macro_rules! failures {
    ($($error:ty),*) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                Self::Error(Box::new(error.into()))
            }
        }
    )*};
}

failures!(Error, longhouse_agent::ConfigError, longhouse_archive::Error, longhouse_host::Error, longhouse_core::NoHome);
