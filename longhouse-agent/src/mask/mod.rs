//! Masks secrets in text that is shown to anyone but its owner.

mod commands;
mod forms;
mod issuers;
mod json;
mod names;
mod pairs;
mod text;
mod values;

use std::ops::Range;

use longhouse_archive::Session;
use longhouse_core::{Event, ToolInput};
use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

use crate::harmless;

const MASKED: &str = "[masked]";
/// A secret argument is also masked wherever else its event repeats it, unless it is shorter than this.
const MIN_REPEATED_BYTES: usize = 4;

/// The `[mask]` table of the settings.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct MaskConfig {
    /// Regular expressions for the user's own secrets. See [`Mask::new`].
    pub patterns: Vec<String>,
}

/// A pattern that is not a regular expression.
#[derive(Debug, thiserror::Error)]
#[error("the mask pattern {pattern:?} is not a regular expression such as 'ACME-[0-9a-f]{{32}}': {reason}")]
pub struct PatternError {
    pattern: String,
    reason: String,
}

/// Replaces secrets with `[masked]`. It knows a secret by its issuer's form, its place or its name, and
/// never by randomness alone, so hashes and ids survive.
///
/// Mask a text whole, and cut it afterwards: half a secret is not recognised.
///
/// ```
/// let mask = longhouse_agent::Mask::default();
/// assert_eq!(mask.text("PORT=80 DB_PASSWORD=hunter2"), "PORT=80 DB_PASSWORD=[masked]");
/// ```
#[derive(Clone, Debug, Default)]
pub struct Mask {
    user_patterns: Vec<Regex>,
}

impl Mask {
    /// Also masks what these regular expressions match: the group named `secret`, or else the whole match.
    pub fn new(patterns: &[String]) -> Result<Self, PatternError> {
        let compile = |pattern: &String| {
            Regex::new(pattern).map_err(|error| PatternError { pattern: pattern.clone(), reason: error.to_string() })
        };
        Ok(Self { user_patterns: patterns.iter().map(compile).collect::<Result<_, _>>()? })
    }

    /// Adds the patterns of `other`.
    #[must_use]
    pub fn and(mut self, other: Self) -> Self {
        self.user_patterns.extend(other.user_patterns);
        self
    }

    /// The text without its secrets. It is made [`harmless`] first, since a colour code can split a secret.
    pub fn text(&self, text: &str) -> String {
        let text = harmless(text);
        let mut secrets = Vec::new();
        for find in [issuers::find, forms::find, commands::find, pairs::find] {
            find(&text, &mut secrets);
        }
        secrets.extend(self.user_patterns.iter().flat_map(|pattern| secrets_of(pattern, &text)));
        if secrets.is_empty() {
            return text;
        }
        secrets.sort_by_key(|secret| secret.start);
        let mut masked = String::with_capacity(text.len());
        let mut copied = 0;
        for secret in secrets {
            if secret.start >= copied {
                masked.extend([&text[copied..secret.start], MASKED]);
            }
            copied = copied.max(secret.end);
        }
        masked + &text[copied..]
    }

    /// Masks everything in an event that comes from a transcript.
    pub fn event(&self, event: &mut Event) {
        let mut found_by_name = Vec::new();
        if let Some(input) = &mut event.input {
            let mut value = input.value();
            self.json("", &mut value, &mut found_by_name);
            *input = ToolInput::from(&value);
        }
        found_by_name.retain(|secret| secret.len() >= MIN_REPEATED_BYTES);
        let paths = event.files.iter_mut().map(|file| &mut file.path);
        let edit = event.edit.as_deref_mut().into_iter();
        let edit = edit.flat_map(|edit| [&mut edit.path, &mut edit.diff].into_iter().chain(&mut edit.moved_from));
        let optional = [&mut event.command, &mut event.tool, &mut event.call_id].into_iter().flatten();
        for text in paths.chain(edit).chain(optional).chain([&mut event.text]) {
            *text = self.text(text);
            // A call's text can show an argument without its name.
            for secret in &found_by_name {
                *text = text.replace(secret, MASKED);
            }
        }
    }

    /// Masks a session's title, folder and other descriptions.
    pub fn session(&self, session: &mut Session) {
        let summary = &mut session.summary;
        // A long title was cut before it got here, perhaps within a secret, so its last word goes.
        if let Some(start) = summary.title.as_deref().and_then(|title| title.strip_suffix('…')) {
            summary.title =
                Some(format!("{}…", start.trim_end_matches(|last: char| last.is_ascii_graphic()).trim_end()));
        }
        let texts = [
            &mut summary.title,
            &mut summary.cwd,
            &mut summary.branch,
            &mut summary.model,
            &mut session.project,
            &mut session.project_folder,
        ];
        for text in texts.into_iter().flatten().chain([&mut session.machine]) {
            *text = self.text(text);
        }
    }
}

/// Compiles a built-in pattern. Its classes are ASCII, which keeps it fast.
fn pattern(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("the built-in patterns are valid")
}

fn secrets_of<'a>(pattern: &'a Regex, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let found = pattern.captures_iter(text.as_bytes()).filter_map(|groups| groups.name("secret").or(groups.get(0)));
    let found = found.filter(|secret| !secret.is_empty());
    found.map(|secret| text.floor_char_boundary(secret.start())..text.ceil_char_boundary(secret.end()))
}

#[cfg(test)]
mod tests;
