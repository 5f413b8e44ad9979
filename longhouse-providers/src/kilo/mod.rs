//! Kilo, a fork of OpenCode. It has the same tables and rows, so OpenCode's reader serves it.

use longhouse_core::{Environment, Provider};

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
    KILO.reader(environment)
}
