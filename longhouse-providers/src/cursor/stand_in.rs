//! The stand-in for Cursor's agent CLI.

use longhouse_core::ProviderId;
use longhouse_qualify::model::Dialect;
use longhouse_qualify::support::stand_in::{self, ShellOnly};
use longhouse_qualify::{CliConfig, Permissions, Profile, WorldSetup};

/// `lab/stand-ins/cursor-agent`. The real CLI cannot be pointed at a scripted model.
#[derive(Clone, Copy, Debug)]
pub struct CursorStandIn;

impl Profile for CursorStandIn {
    fn provider(&self) -> ProviderId {
        ProviderId::new("cursor")
    }

    fn program(&self) -> &'static str {
        "cursor-agent"
    }

    fn launcher(&self) -> &'static str {
        "cursor"
    }

    fn is_silent_until_prompted(&self) -> bool {
        true
    }

    fn is_stand_in(&self) -> bool {
        true
    }

    fn interpreter(&self) -> Option<&'static str> {
        Some(stand_in::INTERPRETER)
    }

    fn config(&self, setup: &WorldSetup) -> CliConfig {
        // Otherwise a real one in a system folder would be found first.
        stand_in::config(setup).variable("CURSOR_AGENT_PATH", setup.program.as_str())
    }

    fn one_shot(&self, prompt: &str) -> Vec<String> {
        ["--print", "--", prompt].map(String::from).into()
    }

    fn dialect(&self, _: Permissions) -> Box<dyn Dialect> {
        Box::new(ShellOnly)
    }
}
