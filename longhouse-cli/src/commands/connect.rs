//! A machine's link to a host: `connect`, `disconnect` and `ship`.

use std::io::{self, BufRead, IsTerminal, Read};

use camino::Utf8PathBuf;
use longhouse::link::{self, Connect, Connection, RemoteControl, TokenSource};
use longhouse::{Error, PublicUrl};
use serde_json::json;

use super::machines::describe;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::{self, units};

const MAX_TOKEN_BYTES: u64 = 1024;

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// The host's address. A machine token is read from the standard input, unless this machine has one for it
    url: PublicUrl,
    /// What to call this machine [default: its name so far]
    #[arg(long)]
    name: Option<String>,
    /// Let the host's owner start and command sessions here, which is as good as a shell
    #[arg(long, conflicts_with = "control_in")]
    control: bool,
    /// The same, only for sessions in and under this folder; it can be repeated
    #[arg(long, value_name = "FOLDER", value_parser = real_folder)]
    control_in: Vec<Utf8PathBuf>,
}

#[derive(clap::Args, Debug)]
pub(crate) struct DisconnectArgs {
    /// Do it even if the host cannot be told; revoke the token there yourself
    #[arg(long)]
    force: bool,
}

fn real_folder(path: &str) -> io::Result<Utf8PathBuf> {
    let real = Utf8PathBuf::from(path).canonicalize_utf8()?;
    if real.is_dir() { Ok(real) } else { Err(io::ErrorKind::NotADirectory.into()) }
}

pub(crate) fn connect(context: &Context, args: &Args) -> Outcome {
    let control = match &args.control_in[..] {
        [] if args.control => RemoteControl::On,
        [] => RemoteControl::Off,
        folders => RemoteControl::Folders(folders.to_vec()),
    };
    let request = Connect { url: args.url.clone(), plain_http: context.plain_http, name: args.name.clone(), control };
    let connection = request.apply(&context.machine, &mut StandardInput)?;
    let archive = context.machine.archive()?;
    let (id, name) = (archive.machine_id()?, archive.machine_name()?);
    if context.json {
        return Ok(output::json(
            &json!({ "url": connection.url, "machine_id": id, "machine": name, "control": connection.control }),
        )?);
    }
    Ok(output::print(&format!(
        "Connected {name} to {}.\n\
         Every session outside your excluded folders will go there, exactly and unmasked.\n\
         Remote control: {}.\n\
         `longhouse watch` keeps the link up, and `longhouse ship` sends what is new once.\n",
        connection.url,
        describe(&connection.control),
    ))?)
}

struct StandardInput;

impl TokenSource for StandardInput {
    fn require(&mut self) -> longhouse::Result<String> {
        let missing = |why: String| {
            Error::invalid(why).with_hint("`longhouse token create --kind machine`, on the host, makes one")
        };
        if io::stdin().is_terminal() {
            output::note("paste a machine token, and press Enter");
        }
        let mut line = String::new();
        let read = io::stdin().lock().take(MAX_TOKEN_BYTES).read_line(&mut line);
        read.map_err(|error| missing(format!("cannot read a token: {error}")))?;
        let token = line.trim_start_matches('\u{feff}').trim();
        if token.is_empty() { Err(missing("no token came on the standard input".into())) } else { Ok(token.to_owned()) }
    }

    fn offer(&mut self) -> Option<String> {
        if io::stdin().is_terminal() { None } else { self.require().ok() }
    }
}

pub(crate) fn disconnect(context: &Context, args: &DisconnectArgs) -> Outcome {
    let revoked = link::disconnect(&context.machine, args.force)?;
    let token = if revoked { "is revoked" } else { "still holds there, until `longhouse token revoke`" };
    let text = || format!("Disconnected. What was shipped stays on the host. The token {token}.\n");
    Ok(context.print(&json!({ "revoked": revoked }), text)?)
}

pub(crate) fn ship(context: &Context) -> Outcome {
    let connection = Connection::require(&context.machine)?;
    let shipped = context.local("ship")?.ship(&connection)?;
    context.print(&shipped, || {
        format!("Shipped {} to {}.\n", units::several(shipped.sessions, "session"), connection.url)
    })?;
    for id in &shipped.held_back {
        output::warn(&format!("{id} is held back: its folder is unknown, and may be an excluded one"));
    }
    shipped.refused.iter().for_each(|(id, cause)| output::warn(&format!("{id}: {cause}")));
    match shipped.refused.len() {
        0 => Ok(()),
        count => Err(Failure::failed(format!("{} could not be shipped", units::several(count, "session")))),
    }
}
