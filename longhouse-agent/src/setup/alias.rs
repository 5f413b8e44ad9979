//! Deciding whether a provider's plain command, typed in a shell that has our aliases, becomes a Helm launch.

use camino::Utf8Path;
use longhouse_control::WithDriver;
use longhouse_core::{ErrorCode, ProviderId, Registry};

/// The hidden command that an alias runs, followed by the CLI's name and its arguments.
pub const ALIAS_COMMAND: &str = "__alias";

/// The provider to launch for the command line `name args…` in `cwd`, or `None` if that is for the plain CLI.
pub fn helm_provider(registry: &Registry, name: &str, args: &[String], cwd: &Utf8Path) -> Option<ProviderId> {
    let mut drivers = registry.iter().filter_map(WithDriver::driver);
    let driver = drivers.find(|driver| driver.launcher().as_deref() == Some(name))?;
    driver.replaces_plain_command(args, cwd).then(|| driver.provider())
}

/// Whether a launch that ended with this code gave the provider no prompt, so that the plain CLI can take its place.
pub fn is_refusal_before_start(code: &ErrorCode) -> bool {
    matches!(
        code,
        ErrorCode::Unsupported | ErrorCode::ProviderIncompatible | ErrorCode::Withdrawn | ErrorCode::RunActive
    )
}
