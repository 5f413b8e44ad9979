//! Input that must cost no more than its size.

mod compressed;
mod opencode_rows;
mod subagents;
#[cfg(target_os = "linux")]
mod terminal;
