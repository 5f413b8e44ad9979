//! Values and routines for writing a [`Profile`](crate::Profile).

pub mod stand_in;

use camino::Utf8Path;
use serde_json::{Value, json};

use crate::{McpServerEntry, WorldSetup};

/// The title that the scripted model gives every session.
pub const TITLE: &str = "Scripted title";
/// What the scripted model says when a CLI compacts its conversation.
pub const SUMMARY: &str = "A scripted summary of the work so far.";
/// A key for a CLI that will not start without one.
pub const API_KEY: &str = "not-a-key-only-for-the-scripted-model";

/// A question's options as objects with a `label` and a `description`, which is how most CLIs take them.
pub fn labelled(options: &[String]) -> Value {
    options.iter().map(|label| json!({"label": label, "description": label})).collect()
}

/// The input of a question tool that takes a list of `questions`, each with a header and [`labelled`] options.
pub fn one_question(question: &str, options: &[String]) -> Value {
    json!({"questions": [{"question": question, "header": "Choice", "options": labelled(options)}]})
}

/// The world's MCP servers, as the `mcpServers` table that several CLIs read.
pub fn mcp_servers(setup: &WorldSetup) -> Value {
    let entry = |server: &McpServerEntry| json!({"type": "stdio", "command": server.program, "args": server.arguments});
    setup.mcp_servers.iter().map(|server| (&server.name, entry(server))).collect()
}

/// Reads a file of settings in JSON or YAML. One that is absent or cannot be read gives null.
pub fn read_settings(path: &Utf8Path) -> Value {
    let text = std::fs::read_to_string(path).unwrap_or_default();
    serde_json::from_str(&text).ok().or_else(|| serde_saphyr::from_str(&text).ok()).unwrap_or_default()
}
