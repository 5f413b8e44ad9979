//! The flags that say where a host keeps things.

use longhouse_host::{HostStore, Storage};

use crate::context::Context;
use crate::failure::Outcome;

#[derive(clap::Args, Debug)]
pub(crate) struct DatabaseArgs {
    /// A host's PostgreSQL database [default: LONGHOUSE_DATABASE, or else SQLite in the data folder]
    #[arg(long, global = true, value_name = "postgres://…")]
    database: Option<String>,
}

#[derive(clap::Args, Debug)]
pub(crate) struct StorageArgs {
    #[command(flatten)]
    database: DatabaseArgs,
    /// A bucket for its evidence, reached through LONGHOUSE_S3_* [default: LONGHOUSE_BLOBS, or else the database]
    #[arg(long, value_name = "s3://BUCKET/PREFIX")]
    blobs: Option<String>,
}

impl DatabaseArgs {
    fn storage(&self, context: &Context) -> Storage {
        let mut storage = Storage::default();
        storage.database = or_variable(&self.database, "LONGHOUSE_DATABASE", context);
        storage
    }

    pub(crate) fn storage_with(&self, blobs: &Option<String>, context: &Context) -> Storage {
        let mut storage = self.storage(context);
        storage.blobs = or_variable(blobs, "LONGHOUSE_BLOBS", context);
        storage
    }

    pub(crate) fn host_store(&self, context: &Context) -> Outcome<HostStore> {
        if self.database.is_some() {
            context.require_no_host("--database")?;
        }
        Ok(self.storage(context).host_store(&context.machine)?)
    }

    pub(crate) fn is_given(&self) -> bool {
        self.database.is_some()
    }
}

impl StorageArgs {
    pub(crate) fn storage(&self, context: &Context) -> Storage {
        self.database.storage_with(&self.blobs, context)
    }
}

/// A variable keeps a password out of the list of processes.
fn or_variable(flag: &Option<String>, name: &str, context: &Context) -> Option<String> {
    flag.as_deref().or(context.machine.environment().variable(name)).map(String::from)
}
