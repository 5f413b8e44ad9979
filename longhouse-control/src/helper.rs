//! The hidden roles of an embedding program: supervisor, hook, and monitor of a Console turn.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::process::ExitCode;

use longhouse_core::{Environment, ProviderId};

use crate::socket::SocketFolder;
use crate::store::SOCKET;
use crate::wire::{Frame, MAX_FRAME_BYTES, Request};
use crate::{Drivers, Error, Result, console, supervisor};

pub(crate) const SUPERVISE: &str = "__longhouse-supervise";
pub(crate) const MONITOR: &str = "__longhouse-monitor";
pub(crate) const HOOK: &str = "__longhouse-hook";

/// Names the run's folder to every process of the run, and so to its hooks.
pub(crate) const RUN_VARIABLE: &str = "LONGHOUSE_RUN";

/// Acts as a supervisor, a monitor or a hook, if this process was started as one. Otherwise returns `None` at once.
///
/// Call it first in `main`, before any async runtime exists, and exit with the code that it returns.
#[must_use]
pub fn run_helper(drivers: Drivers) -> Option<ExitCode> {
    let mut args = std::env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned());
    match args.next()?.as_str() {
        SUPERVISE => Some(supervisor::main(drivers)),
        MONITOR => Some(console::monitor(drivers, &args.next()?)),
        HOOK => {
            // A hook must never break the provider: outside a run, or with no supervisor, it changes nothing.
            let reply = relay_hook(args).ok().filter(|reply| !reply.is_empty());
            io::stdout().write_all(&[reply.as_deref().unwrap_or(b"{}"), b"\n"].concat()).ok();
            Some(ExitCode::SUCCESS)
        }
        _ => None,
    }
}

/// The environment that this helper was started in.
pub(crate) fn environment() -> Result<Environment> {
    let variables =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    Environment::from_variables(variables).ok_or_else(|| Error::Failed("HOME is not set".into()))
}

fn relay_hook(mut args: impl Iterator<Item = String>) -> io::Result<Vec<u8>> {
    let mut payload = Vec::new();
    io::stdin().take(MAX_FRAME_BYTES as u64).read_to_end(&mut payload)?;
    io::copy(&mut io::stdin(), &mut io::sink())?;

    let folder = std::env::var(RUN_VARIABLE).map_err(io::Error::other)?;
    let sockets = SocketFolder::new(folder.as_str().into())?;
    let mut stream = UnixStream::connect(sockets.address(SOCKET))?;
    let request = Request::Hook { provider: ProviderId::new(args.next().unwrap_or_default()), args: args.collect() };
    stream.write_all(&[Frame::message(&request)?.encode(), Frame::Bytes(payload).encode()].concat())?;
    let mut reply = Vec::new();
    stream.read_to_end(&mut reply)?;
    match Frame::take(&mut reply)? {
        Some(Frame::Bytes(reply)) => Ok(reply),
        _ => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}
