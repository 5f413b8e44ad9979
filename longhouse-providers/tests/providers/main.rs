//! Each provider against its fixtures, with no archive.
//!
//! `fixtures` covers every registered provider. A module of a provider's own is optional, and holds tests
//! on composed files, for what a recording cannot show.

#![allow(clippy::unwrap_used, reason = "a failed step fails the test")]

#[cfg(feature = "acp")]
mod acp_updates;
#[cfg(feature = "antigravity")]
mod antigravity;
#[cfg(feature = "claude")]
mod claude;
#[cfg(feature = "cline")]
mod cline;
#[cfg(feature = "codex")]
mod codex;
#[cfg(feature = "copilot")]
mod copilot;
#[cfg(feature = "cursor")]
mod cursor;
mod fixtures;
#[cfg(feature = "gemini")]
mod gemini;
#[cfg(feature = "grok")]
mod grok;
#[cfg(feature = "kilo")]
mod kilo;
#[cfg(feature = "kimi")]
mod kimi;
#[cfg(feature = "omp")]
mod omp;
#[cfg(feature = "opencode")]
mod opencode;
#[cfg(feature = "qwen")]
mod qwen;
mod scratch;
