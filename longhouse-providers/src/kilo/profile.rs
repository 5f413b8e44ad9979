//! Kilo, as of 7.7.7.

use longhouse_core::ProviderId;
use longhouse_qualify::model::Dialect;
use longhouse_qualify::{CliConfig, Permissions, Profile, WorldSetup};

use super::KILO;
use crate::opencode::OpenCodeProfile;

pub(super) struct KiloProfile;

impl Profile for KiloProfile {
    fn provider(&self) -> ProviderId {
        ProviderId::new(KILO.name)
    }

    fn program(&self) -> &'static str {
        KILO.name
    }

    fn interpreter(&self) -> Option<&'static str> {
        Some("node")
    }

    fn config(&self, setup: &WorldSetup) -> CliConfig {
        KILO.scripted_config("@kilocode/plugin", setup).variable("KILO_TELEMETRY_LEVEL", "off")
    }

    fn asks_questions(&self) -> bool {
        false
    }

    fn one_shot(&self, prompt: &str) -> Vec<String> {
        OpenCodeProfile.one_shot(prompt)
    }

    fn dialect(&self, permissions: Permissions) -> Box<dyn Dialect> {
        OpenCodeProfile.dialect(permissions)
    }
}
