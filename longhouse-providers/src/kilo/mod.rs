//! Kilo, a fork of OpenCode. It has the same tables and rows, so OpenCode's reader serves it.

#[cfg(feature = "control")]
mod agent;
#[cfg(feature = "qualify")]
mod profile;

#[cfg(feature = "control")]
use longhouse_control::WithDriver;
use longhouse_core::{Environment, Provider};
#[cfg(feature = "qualify")]
use longhouse_qualify::WithProfile;

#[cfg(feature = "control")]
use crate::acp::AcpDriver;
use crate::opencode::Flavour;

pub(crate) const KILO: Flavour = Flavour {
    name: "kilo",
    title: "Kilo",
    variable_prefix: "KILO",
    // Agents post to this board through tool calls, which are read.
    own_tables: &["kilo_board", "kilo_board_message"],
    adds_subagent_costs: true,
    npm_package: Some("@kilocode/cli"),
};

/// Kilo, under `$XDG_DATA_HOME/kilo`, with `KILO_DB` honoured.
pub fn provider(environment: &Environment) -> Provider {
    let provider = KILO.reader(environment);
    #[cfg(feature = "control")]
    let provider = provider.with_driver(AcpDriver::new(agent::KiloAgent));
    #[cfg(feature = "qualify")]
    let provider = provider.with_profile(profile::KiloProfile);
    provider
}
