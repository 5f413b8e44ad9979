//! Readers for what coding-agent CLIs write. Each provider is a module and a cargo feature.
//!
//! A reader never writes to a provider's folders, and never opens its credentials.
//!
//! ```no_run
//! use longhouse_core::Environment;
//!
//! let registry = longhouse_providers::registry(&Environment::new("/home/dev"));
//! for session in registry.parse("transcript.jsonl".into())? {
//!     println!("{:?}: {} events", session.summary.title, session.events.len());
//! }
//! # Ok::<(), longhouse_core::SourceError>(())
//! ```

// A macro could declare and register a provider in one line, but rustfmt skips the modules that a macro declares.
#[cfg(feature = "acp")]
pub mod acp;
#[cfg(feature = "antigravity")]
pub mod antigravity;
#[cfg(feature = "claude")]
pub mod claude;
#[cfg(feature = "cline")]
pub mod cline;
#[cfg(feature = "codex")]
pub mod codex;
pub mod common;
#[cfg(feature = "copilot")]
pub mod copilot;
#[cfg(feature = "cursor")]
pub mod cursor;
#[cfg(feature = "cursor_editor")]
pub mod cursor_editor;
#[cfg(feature = "demo")]
pub mod demo;
#[cfg(feature = "gemini")]
pub mod gemini;
#[cfg(feature = "grok")]
pub mod grok;
#[cfg(feature = "kilo")]
pub mod kilo;
#[cfg(feature = "kimi")]
pub mod kimi;
#[cfg(feature = "omp")]
pub mod omp;
#[cfg(feature = "opencode")]
pub mod opencode;
#[cfg(feature = "qwen")]
pub mod qwen;
#[cfg(feature = "vscode")]
pub mod vscode;

/// The types that the providers speak in, so that this crate is the only dependency needed.
pub use longhouse_core as core;
use longhouse_core::{Environment, Provider, Registry};

/// Every provider in this build, with the roots that `environment` gives it.
///
/// With the feature `control` each carries its driver, and with `qualify` the profile of its real CLI.
pub fn registry(environment: &Environment) -> Registry {
    let providers: &[fn(&Environment) -> Provider] = &[
        #[cfg(feature = "claude")]
        claude::provider,
        #[cfg(feature = "codex")]
        codex::provider,
        #[cfg(feature = "opencode")]
        opencode::provider,
        #[cfg(feature = "cursor")]
        cursor::provider,
        #[cfg(feature = "antigravity")]
        antigravity::provider,
        #[cfg(feature = "omp")]
        omp::provider,
        #[cfg(feature = "omp")]
        omp::pi_provider,
        #[cfg(feature = "copilot")]
        copilot::provider,
        #[cfg(feature = "gemini")]
        gemini::provider,
        #[cfg(feature = "qwen")]
        qwen::provider,
        #[cfg(feature = "grok")]
        grok::provider,
        #[cfg(feature = "kimi")]
        kimi::provider,
        #[cfg(feature = "cline")]
        cline::provider,
        #[cfg(feature = "kilo")]
        kilo::provider,
        #[cfg(feature = "cursor_editor")]
        cursor_editor::provider,
        #[cfg(feature = "vscode")]
        vscode::provider,
    ];
    let mut registry = Registry::default();
    for provider in providers {
        registry.add(provider(environment));
    }
    #[cfg(feature = "acp")]
    registry.add_family(acp::family());
    registry
}
