//! The flags that say where a host keeps things.

use longhouse::PublicUrl;
use longhouse_host::admin::{Admin, OwnerRecords};
use longhouse_host::{HostStore, OwnerId, Storage};

use crate::context::{Context, Target};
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
        Ok(self.storage(context).host_store(&context.machine)?)
    }

    /// The tokens and machines of the host that `--host` names, or else those of `owner` in the store.
    pub(crate) fn admin(
        &self,
        context: &Context,
        owner: Option<&str>,
        url: Option<&PublicUrl>,
    ) -> Outcome<Box<dyn Admin>> {
        if let (Target::Host(host), false, None, None) = (&context.target, self.is_given(), owner, url) {
            return Ok(Box::new(host.clone()));
        }
        context.local("each of --database, --owner and --url")?;
        let store = self.host_store(context)?;
        let owner = owner.map(|name| store.owner(name)).transpose()?.map_or(OwnerId::LOCAL, |owner| owner.id);
        Ok(Box::new(OwnerRecords { store: store.into(), owner, url: url.map(PublicUrl::to_string) }))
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
