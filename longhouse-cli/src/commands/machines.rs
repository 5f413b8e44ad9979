use longhouse::Perform;
use longhouse::link::{Connection, RemoteControl};
use longhouse_host::LinkedMachine;
use longhouse_host::admin::ListMachines;

use crate::context::{Context, Target};
use crate::failure::Outcome;
use crate::output::table::{Column, table};
use crate::output::{self, style, units};
use crate::storage::DatabaseArgs;

const COLUMNS: [Column; 6] = [
    Column::text("ID", style::ID),
    Column::text("MACHINE", style::STRONG),
    Column::text("LINK", style::PLAIN),
    Column::text("HEARD", style::FAINT),
    Column::text("LAG", style::PLAIN),
    Column::text("REMOTE CONTROL", style::PLAIN),
];

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    #[command(flatten)]
    database: DatabaseArgs,
}

/// Asks `--host`, or else the host that this machine is connected to, or else the one that runs here.
pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let machines = match (&context.target, Connection::load(&context.machine)?) {
        (Target::Here(_), Some(connection)) if !args.database.is_given() => {
            connection.remote()?.perform(ListMachines {})?
        }
        _ => args.database.admin(context, None, None)?.perform(ListMachines {})?,
    };
    if context.json {
        return Ok(output::json(&machines)?);
    }
    if machines.is_empty() {
        output::note("no machine is connected; run `longhouse connect URL` on one");
        return Ok(());
    }
    Ok(output::print(&table(COLUMNS, &machines.iter().map(row).collect::<Vec<_>>()))?)
}

fn row(machine: &LinkedMachine) -> [String; 6] {
    let link = match machine {
        LinkedMachine { local: true, .. } => "the host's own",
        LinkedMachine { connected: false, .. } => "disconnected",
        LinkedMachine { online: true, .. } => "online",
        _ => "offline",
    };
    let lag = match (machine.lag_seconds, machine.behind) {
        (None, _) => "unknown".into(),
        (Some(seconds), 0) => format!("{seconds} s"),
        (Some(seconds), behind) => format!("{seconds} s, {}", units::several(behind as usize, "session")),
    };
    [
        machine.id.to_string(),
        machine.name.clone(),
        link.into(),
        units::age(machine.heard_at),
        lag,
        describe(&machine.control),
    ]
}

pub(super) fn describe(control: &RemoteControl) -> String {
    match control {
        RemoteControl::Off => "off".into(),
        RemoteControl::Folders(folders) => {
            format!("in {}", folders.iter().map(|folder| folder.as_str()).collect::<Vec<_>>().join(", "))
        }
        _ => "on".into(),
    }
}
