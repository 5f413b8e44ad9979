//! Tells OpenCode 2 from 1.x. Both install as `opencode`, and they share no server route and few options.

use longhouse_core::Installation;

use crate::common::installation::OnPath;

/// The version of the installed CLI, if it is OpenCode 2 or later.
pub(super) fn installed_v2(cli: &OnPath) -> Option<String> {
    let version = cli.version(&cli.program()?).ok()?;
    (version.split('.').next()?.parse::<u32>().ok()? >= 2).then_some(version)
}

/// Refuses `what` on OpenCode 2.
#[cfg(feature = "control")]
pub(super) async fn require_v1(environment: &longhouse_core::Environment, what: &str) -> longhouse_control::Result<()> {
    let cli = OnPath::new("opencode", environment);
    let Ok(Some(version)) = tokio::task::spawn_blocking(move || installed_v2(&cli)).await else { return Ok(()) };
    let reason = format!(
        "{what} needs the server of OpenCode 1.x, and that of {version} has another API; \
         start `opencode` yourself, whose sessions are still archived, or use `longhouse run`"
    );
    Err(longhouse_control::Error::refused(longhouse_core::ErrorCode::ProviderIncompatible, reason))
}
