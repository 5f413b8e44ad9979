use std::io::{self, IsTerminal};

use jiff::Timestamp;
use longhouse_host::{HostStore, OwnerAccount, Storage};
use serde_json::json;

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
    /// Remove an owner and their tokens, and offer to erase their archive
    Remove {
        /// Their name; without one, --forget erases the archives of all who were removed before
        #[arg(required_unless_present = "forget")]
        name: Option<String>,
        /// Erase their archive for good, without asking
        #[arg(long)]
        forget: bool,
        /// The bucket that holds their evidence [default: LONGHOUSE_BLOBS, or else the database]
        #[arg(long, value_name = "s3://BUCKET/PREFIX")]
        blobs: Option<String>,
    },
}

pub(crate) fn run(context: &Context, Args { command, database }: &Args) -> Outcome {
    let store = database.host_store(context)?;
    match command {
        Command::Add { name } => {
            let owner = store.add_owner(name, Timestamp::now())?;
            print(context, &owner, std::slice::from_ref(&owner))
        }
        Command::List => {
            let owners = store.owners()?;
            print(context, &owners, &owners)
        }
        Command::Remove { name, forget, blobs } => {
            let storage = database.storage_with(blobs, context);
            match name {
                Some(name) => remove(context, &storage, &store.remove_owner(name)?, *forget),
                None => erase_the_removed(context, &storage, &store),
            }
        }
    }
}

fn print(context: &Context, value: &impl serde::Serialize, owners: &[OwnerAccount]) -> Outcome {
    let rows: Vec<_> = owners.iter().map(|owner| [owner.name.clone(), units::age(owner.created_at)]).collect();
    Ok(if context.json { output::json(value) } else { output::print(&table(COLUMNS, &rows)) }?)
}

/// Their access has ended by now, so nothing is added while the question is open.
fn remove(context: &Context, storage: &Storage, owner: &OwnerAccount, forget: bool) -> Outcome {
    let count = storage.session_count(&context.machine, owner.id)?;
    let sessions = units::several(count, "session");
    let erases = forget || count == 0 || !context.json && agrees(&format!("erase their {sessions} for good? [y/N]"))?;
    if erases {
        storage.erase_owner(&context.machine, owner.id)?;
        output::note(&format!("erased their archive of {sessions}; backups are untouched"));
    } else {
        output::note(&format!(
            "their data is kept, out of reach ({sessions}); `longhouse owner remove --forget` erases it"
        ));
    }
    let mut answer = json!(owner);
    (answer["sessions"], answer["erased"]) = (count.into(), erases.into());
    print(context, &answer, std::slice::from_ref(owner))
}

fn agrees(question: &str) -> io::Result<bool> {
    if !io::stdin().is_terminal() {
        return Ok(false);
    }
    output::tell(style::WARNING, "question", question);
    let mut reply = String::new();
    io::stdin().read_line(&mut reply)?;
    Ok(matches!(reply.trim().to_lowercase().as_str(), "y" | "yes"))
}

fn erase_the_removed(context: &Context, storage: &Storage, store: &HostStore) -> Outcome {
    let mut count = 0;
    for owner in store.removed_owners()? {
        count += storage.session_count(&context.machine, owner)?;
        storage.erase_owner(&context.machine, owner)?;
    }
    Ok(match context.json {
        true => output::json(&json!({ "sessions": count, "erased": true })),
        false => output::print(&format!("Erased {} of owners who were removed.\n", units::several(count, "session"))),
    }?)
}
