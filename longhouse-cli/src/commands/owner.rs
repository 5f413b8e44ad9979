use jiff::Timestamp;
use longhouse_host::{HostStore, Owner};

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::table::{Column, table};
use crate::output::{self, style, units};

const COLUMNS: [Column; 3] =
    [Column::text("OWNER", style::STRONG), Column::text("ADDED", style::FAINT), Column::text("ARCHIVE", style::PLAIN)];

#[derive(clap::Subcommand, Debug)]
pub(crate) enum Command {
    /// Add an owner, with an empty archive; then `token link --owner NAME` signs them in
    Add {
        /// Of a-z, 0-9, dot, dash and underscore
        name: String,
    },
    /// List the owners
    List,
    /// Remove an owner and their tokens; their archive stays in its folder
    Remove {
        /// Their name
        name: String,
    },
}

pub(crate) fn run(context: &Context, command: &Command) -> Outcome {
    let data_folder = context.machine.data_folder();
    let store = HostStore::open(&data_folder)?;
    let owners = match command {
        Command::Add { name } => vec![store.add_owner(name, Timestamp::now())?],
        Command::List => store.owners()?,
        Command::Remove { name } => vec![store.remove_owner(name)?],
    };
    let row = |owner: &Owner| [owner.name.clone(), units::age(owner.created_at), owner.id.folder(&data_folder).into()];
    Ok(match command {
        _ if !context.json => output::print(&table(COLUMNS, &owners.iter().map(row).collect::<Vec<_>>())),
        Command::List => output::json(&owners),
        _ => output::json(&owners[0]),
    }?)
}
