//! What the stand-ins in `lab/stand-ins` have in common.

use serde_json::json;

use crate::model::{Dialect, Intent, Request, ToolCall};
use crate::{CliConfig, WorldSetup};

/// The interpreter that runs a stand-in.
pub const INTERPRETER: &str = "python3";

/// Points a stand-in at the scripted model.
pub fn config(setup: &WorldSetup) -> CliConfig {
    CliConfig::default().variable("STAND_IN_MODEL", setup.model_url)
}

/// The dialect of a stand-in, which has a shell and no other tool.
#[derive(Clone, Copy, Debug)]
pub struct ShellOnly;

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
