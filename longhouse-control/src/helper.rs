//! The hidden roles of an embedding program: supervisor, hook, bridge, and monitor of a Console turn.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;

use longhouse_core::{Environment, ProviderId};

use crate::run::BRIDGE_SOCKET;
use crate::socket::SocketFolder;
use crate::store::SOCKET;
use crate::wire::{Frame, MAX_FRAME_BYTES, Request};
use crate::{Drivers, Error, Result, console, supervisor};

pub(crate) const SUPERVISE: &str = "__longhouse-supervise";
pub(crate) const MONITOR: &str = "__longhouse-monitor";
pub(crate) const HOOK: &str = "__longhouse-hook";
pub(crate) const BRIDGE: &str = "__longhouse-bridge";

/// Names the run's folder to every process of the run, and so to its hooks.
pub(crate) const RUN_VARIABLE: &str = "LONGHOUSE_RUN";

/// Acts in a hidden role, such as supervisor or hook, if this process was started for one.
/// Otherwise returns `None` at once.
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
        BRIDGE => Some(relay_bridge().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)),
        _ => None,
    }
}

/// The environment that this helper was started in.
pub(crate) fn environment() -> Result<Environment> {
    let variables =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    Environment::from_variables(variables).ok_or_else(|| Error::Failed("HOME is not set".into()))
}

fn connect(socket: &str) -> io::Result<UnixStream> {
    let folder = std::env::var(RUN_VARIABLE).map_err(io::Error::other)?;
    UnixStream::connect(SocketFolder::new(folder.as_str().into())?.address(socket))
}

/// Carries lines both ways until either side closes.
fn relay_bridge() -> io::Result<()> {
    let mut stream = connect(BRIDGE_SOCKET)?;
    let mut inward = stream.try_clone()?;
    std::thread::spawn(move || {
        carry(&mut io::stdin(), &mut inward).ok();
        inward.shutdown(Shutdown::Both)
    });
    carry(&mut stream, &mut io::stdout())
}

/// Unlike `io::copy`, it flushes each piece.
fn carry(from: &mut impl Read, to: &mut impl Write) -> io::Result<()> {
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
