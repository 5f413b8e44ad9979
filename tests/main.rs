//! End to end, through the real binary, in throwaway homes.

#![allow(clippy::unwrap_used, reason = "a failed step fails the test")]

mod acp;
mod backends;
mod bad_input;
mod blame;
mod browser;
mod cancellation;
mod claude_helm;
mod cockpit;
mod codex_helm;
mod commands;
mod console;
mod control;
mod copilot_rewind;
mod cost;
mod databases;
mod demo;
mod diff;
mod drivers;
mod durability;
mod editors;
mod faults;
mod files;
mod forget;
#[cfg(target_os = "linux")]
mod fuzz;
mod git_branch;
mod growth;
mod hide;
mod host;
mod large_sessions;
mod learning;
mod limits;
mod live_opencode;
mod many;
mod mcp;
mod meaning;
mod messages;
mod omp_helm;
mod projects;
mod promises;
mod providers;
mod qualify;
mod quota;
mod readme;
mod real_history;
mod recall;
mod registration;
mod report;
mod resume;
mod rig;
mod roots;
mod search;
mod seeded;
#[cfg(feature = "s3")]
mod servers;
mod setup;
mod sharing;
mod showing;
mod sources;
mod storage;
mod streaming;
mod terminal;
mod transcript;
mod verbs;
#[cfg(target_os = "linux")]
mod vouching;
mod watch;
mod world;
