//! The providers of the build, and those that the settings add.

use crate::{Environment, Registry};

/// Every provider in this build, with the roots that `environment` gives it. With the feature `control`, each ACP
/// agent that the person's settings name is one too.
pub fn registry(environment: &Environment) -> Registry {
    let registry = longhouse_providers::registry(environment);
    #[cfg(feature = "control")]
    let registry = with_configured_agents(registry, environment);
    registry
}

#[cfg(feature = "control")]
fn with_configured_agents(mut registry: Registry, environment: &Environment) -> Registry {
    use std::time::Duration;

    use longhouse_agent::{Config, config_file, control_folder};
    use longhouse_providers::acp::{self, ConfiguredAgent};

    let state = control_folder(environment);
    for provider in acp::recorded_agents(&state) {
        registry.add(provider);
    }
    // Invalid settings are reported when the machine is opened.
    for (name, settings) in Config::load(&config_file(environment)).unwrap_or_default().acp {
        let mut agent = ConfiguredAgent::new(name.as_str(), settings.command, environment, &state);
        agent.mode = settings.mode;
        agent.timeout = settings.timeout_seconds.map(|seconds| Duration::from_secs(seconds.get().into()));
        registry.add(agent.into_provider());
    }
    registry
}
