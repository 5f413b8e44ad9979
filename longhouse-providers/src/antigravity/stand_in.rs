//! The stand-in for Antigravity's CLI.

use longhouse_core::ProviderId;
use longhouse_qualify::model::Dialect;
use longhouse_qualify::support::stand_in::{self, ShellOnly};
use longhouse_qualify::{CliConfig, Permissions, Profile, WorldSetup};

/// `lab/stand-ins/agy`. The real CLI cannot be pointed at a scripted model.
#[derive(Clone, Copy, Debug)]
pub struct AntigravityStandIn;

impl Profile for AntigravityStandIn {
    fn provider(&self) -> ProviderId {
        ProviderId::new("antigravity")
    }

    fn program(&self) -> &'static str {
        "agy"
    }

    fn send_starts_a_turn(&self) -> bool {
        false
    }

    fn is_stand_in(&self) -> bool {
        true
    }

    fn interpreter(&self) -> Option<&'static str> {
        Some(stand_in::INTERPRETER)
    }

    fn config(&self, setup: &WorldSetup) -> CliConfig {
        stand_in::config(setup)
    }

    fn one_shot(&self, prompt: &str) -> Vec<String> {
        ["--print", prompt].map(String::from).into()
    }

    fn dialect(&self, _: Permissions) -> Box<dyn Dialect> {
        Box::new(ShellOnly)
    }
}
