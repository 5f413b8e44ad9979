//! The settings of an agent that speaks the Agent Client Protocol.

use std::num::NonZeroU32;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

const MAX_NAME_BYTES: usize = 40;

/// One `[acp.NAME]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct AcpConfig {
    /// The program, and its arguments. It is never empty.
    #[serde(deserialize_with = "command_line")]
    pub command: Vec<String>,
    /// The id of the mode to work in. By default it is the agent's asking mode.
    pub mode: Option<String>,
    /// For how long the agent may be silent while it owes an answer.
    pub timeout_seconds: Option<NonZeroU32>,
}

/// The name of such a table. It is safe as a command and as a folder's name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct AcpName(String);

impl AcpName {
    /// The name's text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for AcpName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || matches!(c, '-' | '_');
        if (1..=MAX_NAME_BYTES).contains(&name.len()) && name.chars().all(is_allowed) {
            return Ok(Self(name));
        }
        Err(format!("{name:?} cannot name an agent; use up to {MAX_NAME_BYTES} small letters, digits, `-` and `_`"))
    }
}

fn command_line<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let not_a_list = || D::Error::custom(r#"give the program and its arguments as a list, such as ["agent", "--acp"]"#);
    let words = Vec::<String>::deserialize(deserializer).map_err(|_| not_a_list())?;
    match words.first().filter(|program| !program.is_empty()) {
        None => Err(not_a_list()),
        // The project's folder could supply it.
        Some(program) if program.contains('/') && !program.starts_with('/') && !program.starts_with("~/") => {
            Err(D::Error::custom(format!("{program:?} is relative; give a name on the PATH, or a path from / or ~/")))
        }
        Some(_) => Ok(words),
    }
}
