use jiff::Timestamp;
use longhouse_host::Owner;

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::table::{Column, table};
use crate::output::{self, style, units};
use crate::storage::DatabaseArgs;

const COLUMNS: [Column; 2] = [Column::text("OWNER", style::STRONG), Column::text("ADDED", style::FAINT)];

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    database: DatabaseArgs,
}

#[derive(clap::Subcommand, Debug)]
enum Command {
    /// Add an owner, with an empty archive; then `token link --owner NAME` signs them in
    Add {
        /// Of a-z, 0-9, dot, dash and underscore
        name: String,
    },
    /// List the owners
    List,
    /// Remove an owner and their tokens; their archive stays in the store, out of reach
    Remove {
        /// Their name
        name: String,
    },
}

pub(crate) fn run(context: &Context, Args { command, database }: &Args) -> Outcome {
    let store = database.host_store(context)?;
    let owners = match command {
        Command::Add { name } => vec![store.add_owner(name, Timestamp::now())?],
        Command::List => store.owners()?,
        Command::Remove { name } => vec![store.remove_owner(name)?],
    };
    let row = |owner: &Owner| [owner.name.clone(), units::age(owner.created_at)];
    Ok(match command {
        _ if !context.json => output::print(&table(COLUMNS, &owners.iter().map(row).collect::<Vec<_>>())),
        Command::List => output::json(&owners),
        _ => output::json(&owners[0]),
    }?)
}
