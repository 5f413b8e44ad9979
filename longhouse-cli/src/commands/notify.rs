use longhouse::SendTrialNotification;

use crate::context::Context;
use crate::failure::Outcome;

pub(crate) fn run(context: &Context) -> Outcome {
    let trial = context.longhouse.notify(SendTrialNotification {})?;
    Ok(context.print(&trial, || "Sent. `longhouse watch` or `longhouse serve` sends the real ones.\n".into())?)
}
