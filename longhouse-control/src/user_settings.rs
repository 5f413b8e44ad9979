//! What a driver wants in the person's own settings of its CLI. It only declares; `longhouse setup` does the writing.

use camino::Utf8PathBuf;
use jiff::Timestamp;
use longhouse_core::{Environment, QuotaWindow};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The syntax of a settings file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Syntax {
    /// Strict JSON.
    Json,
    /// JSON with comments and trailing commas.
    Jsonc,
    /// TOML.
    Toml,
}

/// One value in a provider's settings file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UserSetting {
    /// The file, which need not exist.
    pub file: Utf8PathBuf,
    /// Its syntax.
    pub syntax: Syntax,
    /// The keys that lead to the value, outermost first.
    pub keys: Vec<String>,
    /// The value. A list's items are added to the person's own; any other value of theirs stays as it is.
    pub value: Value,
    /// Whether the real CLI has been seen to obey it.
    pub is_proven: bool,
}

impl UserSetting {
    /// A setting that the real CLI has been seen to obey.
    pub fn new(file: Utf8PathBuf, syntax: Syntax, keys: &[&str], value: Value) -> Self {
        Self { file, syntax, keys: keys.iter().map(|&key| key.to_owned()).collect(), value, is_proven: true }
    }

    /// Says that it has not been tried with the real CLI.
    #[must_use]
    pub fn unproven(self) -> Self {
        Self { is_proven: false, ..self }
    }
}

/// A shell command that a CLI runs to draw its status line, with a report on the standard input.
pub trait StatusLine: Send + Sync {
    /// The object that configures it, without its `command` field.
    fn setting(&self, environment: &Environment) -> UserSetting;

    /// Reads a report that was given at `now`. `None` if `input` is no report.
    fn read(&self, input: &[u8], now: Timestamp) -> Option<StatusReport>;
}

/// What a CLI tells its status line. Its texts are untrusted.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct StatusReport {
    /// The provider's id for the session.
    pub session: Option<String>,
    /// The model's name.
    pub model: Option<String>,
    /// The folder that the session works in.
    pub folder: Option<String>,
    /// How full the context is, from 0 to 100.
    pub context_percent: Option<f64>,
    /// The subscription's limits, as the session last heard of them.
    pub quota: Vec<QuotaWindow>,
}
