//! The hidden roles of an embedding program: supervisor, hook, bridge, and a Console turn's monitor and dialogue.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;

use longhouse_core::{Environment, ProviderId, Registry};

use crate::run::BRIDGE_SOCKET;
use crate::socket::SocketFolder;
use crate::store::SOCKET;
use crate::wire::{Frame, MAX_FRAME_BYTES, Request};
use crate::{Error, Result, console, logging, supervisor};

pub(crate) const SUPERVISE: &str = "__longhouse-supervise";
pub(crate) const MONITOR: &str = "__longhouse-monitor";
pub(crate) const DIALOGUE: &str = "__longhouse-dialogue";
pub(crate) const HOOK: &str = "__longhouse-hook";
pub(crate) const BRIDGE: &str = "__longhouse-bridge";

/// Names the run's folder to every process of the run, and so to its hooks.
pub(crate) const RUN_VARIABLE: &str = "LONGHOUSE_RUN";

/// Acts in a hidden role, such as supervisor or hook, if this process was started for one.
/// Otherwise returns `None` at once.
///
/// Call it first in `main`, before any async runtime exists, and exit with the code that it returns.
///
/// `providers` must give the same drivers as the registry of [`Control::new`](crate::Control::new). It is
/// called only for a session or a turn, with the environment of the launch or turn.
#[must_use]
pub fn run_helper(providers: impl FnOnce(&Environment) -> Registry) -> Option<ExitCode> {
    let mut args = std::env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned());
    match args.next()?.as_str() {
        SUPERVISE => Some(run_logged(|environment| supervisor::run(providers(&environment), environment))),
        MONITOR => {
            let folder = args.next()?;
            Some(run_logged(|environment| console::monitor(providers(&environment), environment, &folder)))
        }
        DIALOGUE => {
            let folder = args.next()?;
            let mut code = ExitCode::FAILURE;
            run_logged(|environment| {
                code = console::hold_dialogue(&providers(&environment), &environment, &folder)?;
                Ok(())
            });
            Some(code)
        }
        HOOK => {
            // A hook must never break the provider: outside a run, or with no supervisor, it changes nothing.
            let reply = relay_hook(args).ok().filter(|reply| !reply.is_empty());
            io::stdout().write_all(&[reply.as_deref().unwrap_or(b"{}"), b"\n"].concat()).ok();
            Some(ExitCode::SUCCESS)
        }
        BRIDGE => Some(relay_bridge().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)),
        _ => None,
    }
}

/// Runs a role that has a log. If it fails, the cause is the last line of its log.
fn run_logged(role: impl FnOnce(Environment) -> Result<()>) -> ExitCode {
    logging::install();
    let environment = Environment::from_process().map_err(|error| Error::Failed(error.to_string()));
    match environment.and_then(role) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error}");
            ExitCode::FAILURE
        }
    }
}

/// Fails in a process that was started for a hidden role, and whose `main` did not call [`run_helper`].
/// If it started a helper, that one would do the same, without end.
pub(crate) fn require_not_a_helper() -> Result<()> {
    let first_argument = std::env::args_os().nth(1).unwrap_or_default();
    if [SUPERVISE, MONITOR, DIALOGUE, HOOK, BRIDGE].iter().any(|role| first_argument == *role) {
        let reason = "this program was started as a helper; its `main` must call `run_helper` before anything else";
        return Err(Error::Failed(reason.into()));
    }
    Ok(())
}

fn connect(socket: &str) -> io::Result<UnixStream> {
    let folder = std::env::var(RUN_VARIABLE).map_err(io::Error::other)?;
    UnixStream::connect(SocketFolder::new(folder.as_str().into())?.address(socket))
}

/// Copies bytes both ways until either side closes.
fn relay_bridge() -> io::Result<()> {
    let mut stream = connect(BRIDGE_SOCKET)?;
    let mut to_supervisor = stream.try_clone()?;
    std::thread::spawn(move || {
        copy_flushing(&mut io::stdin(), &mut to_supervisor).ok();
        to_supervisor.shutdown(Shutdown::Both)
    });
    copy_flushing(&mut stream, &mut io::stdout())
}

/// Unlike `io::copy`, it flushes each piece.
fn copy_flushing(from: &mut impl Read, to: &mut impl Write) -> io::Result<()> {
    let mut buffer = [0; 8192];
    while let length @ 1.. = from.read(&mut buffer)? {
        to.write_all(&buffer[..length])?;
        to.flush()?;
    }
    Ok(())
}

fn relay_hook(mut args: impl Iterator<Item = String>) -> io::Result<Vec<u8>> {
    let mut payload = Vec::new();
    io::stdin().take(MAX_FRAME_BYTES as u64).read_to_end(&mut payload)?;
    io::copy(&mut io::stdin(), &mut io::sink())?;

    let mut stream = connect(SOCKET)?;
    let request = Request::Hook { provider: ProviderId::new(args.next().unwrap_or_default()), args: args.collect() };
    stream.write_all(&[Frame::message(&request)?.encode(), Frame::Bytes(payload).encode()].concat())?;
    let mut reply = Vec::new();
    stream.read_to_end(&mut reply)?;
    match Frame::take(&mut reply, MAX_FRAME_BYTES)? {
        Some(Frame::Bytes(reply)) => Ok(reply),
        _ => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}
