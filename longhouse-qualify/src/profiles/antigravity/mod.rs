//! The stand-in for Antigravity's CLI.

use longhouse_core::ProviderId;

use super::stand_in::{self, ShellOnly};
use crate::model::Dialect;
use crate::{Config, Permissions, Profile, Site};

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

    fn can_be_woken(&self) -> bool {
        false
    }

    fn is_stand_in(&self) -> bool {
        true
    }

    fn interpreter(&self) -> Option<&'static str> {
        Some(stand_in::INTERPRETER)
    }

    fn config(&self, site: &Site) -> Config {
        stand_in::config(site)
    }

    fn one_shot(&self, prompt: &str) -> Vec<String> {
        ["--print", prompt].map(String::from).into()
    }

    fn dialect(&self, _: Permissions) -> Box<dyn Dialect> {
        Box::new(ShellOnly)
    }
}
