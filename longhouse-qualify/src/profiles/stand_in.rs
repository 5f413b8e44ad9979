//! What the stand-ins in `lab/stand-ins` have in common.

use serde_json::json;

use crate::model::{Dialect, Intent, Request, ToolCall};
use crate::{Config, Site};

pub(super) const INTERPRETER: &str = "python3";

pub(super) fn config(site: &Site) -> Config {
    Config::default().variable("STAND_IN_MODEL", site.model_url)
}

/// A stand-in has a shell, and no other tool.
pub(super) struct ShellOnly;

impl Dialect for ShellOnly {
    fn call(&self, intent: Intent, _: &Request) -> ToolCall {
        let command = match intent {
            Intent::Shell { command } => command,
            _ => "echo 'a stand-in has no such tool'; exit 1".into(),
        };
        ToolCall::new("shell", json!({"command": command}))
    }

    fn own_answer(&self, _: &Request) -> Option<String> {
        None
    }
}
