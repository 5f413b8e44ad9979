//! Keeps the server's password from the agent, which could approve its own requests with it.
//!
//! OpenCode takes the password only from a variable, and hands all its variables to each command,
//! formatter and MCP server that it starts. A plugin removes this one before any of them runs.

use camino::Utf8PathBuf;
use longhouse_control::{Error, Program, Result, Run};
use longhouse_core::ErrorCode;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const SOURCE: &str = include_str!("hide_password.js");

/// The plugin writes this file beside itself when it is done.
const RECEIPT: &str = "password-hidden";

const NOT_IN_A_URL_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub(super) struct PasswordPlugin {
    path: Utf8PathBuf,
}

impl PasswordPlugin {
    pub(super) fn write(run: &Run) -> Result<Self> {
        Ok(Self { path: run.write_private("hide_password.js", SOURCE.as_bytes())? })
    }

    /// How OpenCode's settings name it.
    pub(super) fn url(&self) -> String {
        format!("file://{}", utf8_percent_encode(self.path.as_str(), NOT_IN_A_URL_PATH))
    }

    /// Before it loads any plugin, OpenCode waits for an npm install of its own, whose retries take 70
    /// seconds on a machine that is offline. The plugin takes these variables away again.
    pub(super) fn without_install_retries(run: &Run, server: Program) -> Program {
        const RETRIES: &str = "npm_config_fetch_retries";
        match run.environment().variable(RETRIES) {
            Some(_) => server,
            None => server.env(RETRIES, "0").env("LONGHOUSE_UNSET", RETRIES),
        }
    }

    /// Call it once the server has loaded a folder, and before any prompt.
    pub(super) fn require_loaded(&self) -> Result<()> {
        if self.path.with_file_name(RECEIPT).exists() {
            return Ok(());
        }
        let reason = "OpenCode did not load the plugin that keeps its server's password from the agent; \
                      unset OPENCODE_PURE, or update OpenCode";
        Err(Error::refused(ErrorCode::ProviderIncompatible, reason))
    }
}
