//! What the cockpit has to say, above its last line.

use std::time::{Duration, Instant};

use anstyle::Style;
use longhouse::{Error, ErrorKind};

use crate::output::style;

const MAX_SHOWN: usize = 2;
const NOTE_LIFETIME: Duration = Duration::from_secs(5);
/// A key that was already on its way must not clear a problem.
const TIME_TO_NOTICE: Duration = Duration::from_secs(3);

pub(super) struct Notice {
    pub(super) style: Style,
    pub(super) text: String,
    /// A problem stays until a key is pressed.
    is_problem: bool,
    at: Instant,
}

#[derive(Default)]
pub(super) struct Notices(Vec<Notice>);

impl Notices {
    pub(super) fn shown(&self) -> &[Notice] {
        &self.0
    }

    pub(super) fn note(&mut self, text: impl Into<String>) {
        self.add(style::ACCENT, text.into(), false);
    }

    /// Says why a key did nothing.
    pub(super) fn refuse(&mut self, reason: impl Into<String>) {
        self.add(style::WARNING, reason.into(), false);
    }

    pub(super) fn warn(&mut self, text: impl AsRef<str>) {
        self.add(style::WARNING, format!("warning: {}", text.as_ref()), true);
    }

    pub(super) fn error(&mut self, doing: &str, error: &Error) {
        let hint = match error.kind {
            ErrorKind::Unanswered => Some("it may have arrived"),
            _ => error.hint.as_deref(),
        };
        let hint = hint.map(|hint| format!("; {hint}")).unwrap_or_default();
        self.add(style::ERROR, format!("error: {doing}: {error}{hint}"), true);
    }

    /// The news of an earlier command can come at any moment, and must not wipe out the answer to the last key.
    fn add(&mut self, style: Style, text: String, is_problem: bool) {
        self.0.retain(|notice| notice.text != text);
        if self.0.len() == MAX_SHOWN {
            self.0.remove(self.0.iter().position(|notice| !notice.is_problem).unwrap_or(0));
        }
        self.0.push(Notice { style, text, is_problem, at: Instant::now() });
    }

    pub(super) fn dismiss(&mut self) {
        self.0.retain(|notice| notice.is_problem && notice.at.elapsed() < TIME_TO_NOTICE);
    }

    pub(super) fn expire(&mut self) {
        self.0.retain(|notice| notice.is_problem || notice.at.elapsed() < NOTE_LIFETIME);
    }

    pub(super) fn next_expiry(&self) -> Option<Instant> {
        self.0.iter().filter(|notice| !notice.is_problem).map(|notice| notice.at + NOTE_LIFETIME).min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn late_news_leaves_a_refusal_and_a_problem_outlasts_both() {
        let texts = |notices: &Notices| notices.shown().iter().map(|notice| notice.text.clone()).collect::<Vec<_>>();
        let mut notices = Notices::default();
        notices.refuse("not now");
        notices.note("answered");
        assert_eq!(texts(&notices), ["not now", "answered"]);
        notices.warn("offline");
        notices.note("sent");
        notices.note("queued");
        assert_eq!(texts(&notices), ["warning: offline", "queued"]);
    }
}
