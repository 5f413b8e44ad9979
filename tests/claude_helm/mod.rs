//! What is particular to Claude Code under Helm. The behaviour that all providers share is tested
//! by `longhouse qualify`.

mod background;
mod channel;
mod input;
mod launches;
mod pauses;
pub(crate) mod turns;
