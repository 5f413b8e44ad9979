//! A machine's link to a host: `connect`, `disconnect` and `ship`.

use std::io::{self, BufRead, IsTerminal, Read};

use camino::Utf8PathBuf;
use longhouse_agent::doctor::Finding;
use longhouse_host::PublicUrl;
use longhouse_host::link::{Connection, LinkError, RemoteControl, Uplink};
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
    context.require_privacy(&args.url)?;
    let control = match &args.control_in[..] {
        [] if args.control => RemoteControl::On,
        [] => RemoteControl::Off,
        folders => RemoteControl::Folders(folders.to_vec()),
    };
    let (machine, earlier) = (&context.machine, Connection::load(&context.machine)?);
    if let Some(other) = earlier.as_ref().filter(|earlier| earlier.url != args.url) {
        return Err(Failure::failed(format!("this machine is connected to {}", other.url))
            .hint("run `longhouse disconnect` first"));
    }
    if let Some(name) = &args.name {
        context.open()?.rename_machine(name)?;
    }
    let connection = match earlier.map(|earlier| (earlier.remake(machine, control.clone()), earlier)) {
        Some((Ok(connection), _)) => connection,
        Some((Err(error), copied)) if error.is_copy() => {
            // A token of its own is used if one is piped in, and is not asked for.
            let given = if io::stdin().is_terminal() { None } else { token().ok() };
            match given.map(|token| Connection::make(machine, args.url.clone(), &token, control.clone())) {
                Some(Err(error)) if error.is_copy() => copied.separate(machine, control)?,
                Some(made) => made?,
                None => copied.separate(machine, control)?,
            }
        }
        Some((Err(error), _)) if !error.is_revoked() => return Err(error.into()),
        _ => Connection::make(machine, args.url.clone(), &token()?, control)?,
    };
    let mut archive = context.open()?;
    // A copy has been given a name with its new id.
    if let Some(name) = &args.name
        && *name != archive.machine_name()?
    {
        archive.rename_machine(name)?;
        connection.remake(machine, connection.control.clone())?;
    }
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

fn token() -> Outcome<String> {
    let missing =
        |why: String| Failure::bad_usage(why).hint("`longhouse token create --kind machine`, on the host, makes one");
    if io::stdin().is_terminal() {
        output::note("paste a machine token, and press Enter");
    }
    let mut line = String::new();
    io::stdin()
        .lock()
        .take(MAX_TOKEN_BYTES)
        .read_line(&mut line)
        .map_err(|error| missing(format!("cannot read a token: {error}")))?;
    let token = line.trim_start_matches('\u{feff}').trim();
    if token.is_empty() { Err(missing("no token came on the standard input".into())) } else { Ok(token.to_owned()) }
}

fn connection(context: &Context) -> Outcome<Connection> {
    let missing = || Failure::failed("this machine is connected to no host").hint("`longhouse connect URL` does that");
    Connection::load(&context.machine)?.ok_or_else(missing)
}

pub(crate) fn disconnect(context: &Context, args: &DisconnectArgs) -> Outcome {
    if connection(context).is_ok_and(|connection| connection.check().is_err_and(|error| error.is_copy())) {
        Connection::remove(&context.machine)?;
        return Ok(match context.json {
            true => output::json(&json!({ "revoked": false })),
            false => output::print("Disconnected. The token stays with the machine that this one was copied from.\n"),
        }?);
    }
    let told = connection(context).and_then(|connection| {
        let hint = "try again when the host is back, or add --force";
        let resigned = Uplink::new(context.machine.clone())
            .pass_on_forgetting(&connection)
            .or_else(|error| if error.is_revoked() { Ok(()) } else { Err(error) });
        resigned.and_then(|()| connection.resign()).map_err(|error| Failure::from(error).hint(hint))
    });
    let revoked = told.is_ok();
    if !args.force {
        told?;
    }
    Connection::remove(&context.machine)?;
    let token = if revoked { "is revoked" } else { "still holds there, until `longhouse token revoke`" };
    Ok(match context.json {
        true => output::json(&json!({ "revoked": revoked })),
        false => output::print(&format!("Disconnected. What was shipped stays on the host. The token {token}.\n")),
    }?)
}

pub(crate) fn ship(context: &Context) -> Outcome {
    let connection = connection(context)?;
    context.archive()?;
    let shipped = Uplink::new(context.machine.clone()).ship(&connection)?;
    match context.json {
        true => output::json(&shipped)?,
        false => {
            output::print(&format!("Shipped {} to {}.\n", units::several(shipped.sessions, "session"), connection.url))?
        }
    }
    for id in &shipped.held_back {
        output::warn(&format!("{id} is held back: its folder is unknown, and may be an excluded one"));
    }
    shipped.refused.iter().for_each(|(id, cause)| output::warn(&format!("{id}: {cause}")));
    match shipped.refused.len() {
        0 => Ok(()),
        count => Err(Failure::failed(format!("{} could not be shipped", units::several(count, "session")))),
    }
}

/// What `doctor` says of the link, if there is one.
pub(super) fn examine(context: &Context) -> Option<Finding> {
    let connection = match Connection::load(&context.machine).transpose()? {
        Ok(connection) => connection,
        Err(error) => return Some(Finding::failure("link", error, "`longhouse disconnect --force` removes it")),
    };
    let url = &connection.url;
    Some(match connection.check() {
        Ok(()) => Finding::ok("link", format!("connected to {url}")),
        Err(error) if error.is_revoked() => Finding::failure(
            "link",
            format!("{url} has revoked this machine's token, so nothing is shipped"),
            format!("give `longhouse connect {url}` a new machine token, or run `longhouse disconnect`"),
        ),
        Err(error) if error.is_copy() => Finding::warning("link", error, format!("run `longhouse connect {url}`")),
        Err(error) => Finding::warning("link", error, "check the host and the network; what is new is shipped later"),
    })
}

/// After a `forget`. If it fails, the link does it later.
pub(super) fn pass_on_forgetting(context: &Context) -> Outcome {
    if let Some(connection) = Connection::load(&context.machine)?
        && let Err(error) = Uplink::new(context.machine.clone()).pass_on_forgetting(&connection)
    {
        output::warn(&format!(
            "the host has not been told yet ({error}); `longhouse watch` or `longhouse ship` will tell it"
        ));
    }
    Ok(())
}

impl From<LinkError> for Failure {
    fn from(error: LinkError) -> Self {
        match error {
            error if error.is_revoked() => Self::failed(error).hint("give `longhouse connect` a new machine token"),
            LinkError::Host(error) => error.into(),
            LinkError::Archive(error) => error.into(),
            LinkError::Service(error) => error.into(),
            LinkError::Record { .. } => Self::failed(error).hint("`longhouse disconnect --force` removes it"),
            _ => Self::failed(error),
        }
    }
}
