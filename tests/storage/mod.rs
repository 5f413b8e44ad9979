//! Storage that is replaced, rewritten, full or damaged.

#[cfg(target_os = "linux")]
pub(crate) mod full_disk;
mod replacement;
mod rewrites;
