use longhouse_agent::notification::Notification;

use crate::context::{Context, block_on};
use crate::failure::{Failure, Outcome};
use crate::output;

pub(crate) fn run(context: &Context) -> Outcome {
    let (settings, trial) = (&context.machine.config().notify, Notification::test());
    if !settings.is_on() {
        return Err(Failure::failed("notifications are off")
            .hint("give `desktop`, `command` or `webhook` under `[notify]` in the settings"));
    }
    let failures = block_on(async { Ok(settings.send(&trial, context.machine.environment()).await) })?;
    if !failures.is_empty() {
        return Err(Failure::failed(failures.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")));
    }
    if context.json {
        return Ok(output::json(&trial)?);
    }
    Ok(output::print("Sent. `longhouse watch` or `longhouse serve` sends the real ones.\n")?)
}
