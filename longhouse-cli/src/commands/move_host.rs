use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output;
use crate::storage::StorageArgs;

pub(crate) fn run(context: &Context, args: &StorageArgs) -> Outcome {
    let storage = args.storage(context);
    if storage.database.is_none() {
        return Err(Failure::bad_usage("there is nowhere to move to").hint("give --database postgres://…"));
    }
    super::upkeep::report(context, &storage.take_over(&context.machine)?)?;
    output::note("the SQLite files are as they were; start `longhouse serve` with the same flags");
    Ok(())
}
