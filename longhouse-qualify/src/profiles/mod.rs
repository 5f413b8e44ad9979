//! A [`Profile`] for each provider whose CLI can be pointed at a scripted model.

mod antigravity;
mod claude;
mod codex;
mod cursor;
mod omp;
mod opencode;
mod stand_in;

pub use antigravity::AntigravityStandIn;
pub use claude::Claude;
pub use codex::Codex;
pub use cursor::CursorStandIn;
use longhouse_core::ProviderId;
pub use omp::Omp;
pub use opencode::OpenCode;
use serde_json::{Value, json};

use crate::suite::Scenario;
use crate::{Profile, Site};

/// The profile of every real CLI. A stand-in's is left out, so that it is never applied to the real one.
pub const ALL: &[&dyn Profile] = &[&Claude, &Codex, &OpenCode, &Omp];

/// The profile of a provider, if it has one.
pub fn find(provider: &ProviderId) -> Option<&'static dyn Profile> {
    ALL.iter().copied().find(|profile| profile.provider() == *provider)
}

/// The scenario that proves a provider's background work, if it reports any.
pub(crate) fn background(provider: &ProviderId) -> Option<&'static Scenario> {
    match provider.as_str() {
        "claude" => Some(&claude::background::SCENARIO),
        "omp" => Some(&omp::background::SCENARIO),
        _ => None,
    }
}

/// The code by which those scenarios judge.
pub(crate) const ORACLES: &str =
    concat!(include_str!("claude/background/mod.rs"), include_str!("omp/background/mod.rs"));

/// The title that the model gives every session.
pub const TITLE: &str = "Scripted title";

const SUMMARY: &str = "A scripted summary of the work so far.";
const API_KEY: &str = "not-a-key-only-for-the-scripted-model";

/// A question's options, in the shape that all the CLIs share.
fn labelled(options: &[String]) -> Value {
    options.iter().map(|label| json!({"label": label, "description": label})).collect()
}

/// The common `mcpServers` table.
fn mcp_servers(site: &Site) -> Value {
    let entry =
        |server: &crate::McpServer| json!({"type": "stdio", "command": server.program, "args": server.arguments});
    site.mcp_servers.iter().map(|server| (&server.name, entry(server))).collect()
}
