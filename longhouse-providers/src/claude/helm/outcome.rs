//! How a turn ended, and when it counts as over.
//!
//! The registry says idle before the transcript has the turn's last records, and no hook reports an
//! interrupt. So a turn is over only once its end is known and can be read.

use std::time::{Duration, Instant};

use longhouse_core::control::{FailureCause, LastTurn, TurnOutcome};

/// How long the transcript has to show the end that a hook has reported.
const WRITE_TIMEOUT: Duration = Duration::from_secs(10);

/// A turn that is at rest for this long with no word on its end was stopped before its first output.
const VERDICT_TIMEOUT: Duration = Duration::from_secs(3);

/// The same, after a key that interrupts.
const VERDICT_TIMEOUT_AFTER_KEY: Duration = Duration::from_millis(300);

#[derive(Default)]
pub(super) struct OutcomeTracker {
    /// The turn that has begun and is not yet reported.
    open: Option<OpenTurn>,
    /// Nothing has begun since a failure was reported.
    has_just_failed: bool,
}

#[derive(Default)]
struct OpenTurn {
    verdict: Option<LastTurn>,
    is_written: bool,
    interrupt_pressed: bool,
    idle_since: Option<Instant>,
}

impl OutcomeTracker {
    /// A hook shows that a turn runs.
    pub(super) fn working(&mut self) {
        *self = Self { open: Some(OpenTurn::default()), has_just_failed: false };
    }

    /// The `Stop` hook. Its own summary is written after the reply.
    pub(super) fn stopped(&mut self, reply: Option<&str>) {
        self.open = Some(OpenTurn { verdict: Some(LastTurn::completed(reply)), ..OpenTurn::default() });
    }

    /// The `StopFailure` hook. Claude Code does not wait for it, so it may follow the transcript's record.
    pub(super) fn failed(&mut self, turn: LastTurn) {
        if !self.has_just_failed {
            let open = self.open.get_or_insert_default();
            open.is_written &= open.verdict.as_ref().is_some_and(|verdict| verdict.outcome == TurnOutcome::Failed);
            open.verdict = Some(turn);
        }
    }

    pub(super) fn interrupt_pressed(&mut self) {
        if let Some(open) = &mut self.open {
            open.interrupt_pressed = true;
        }
    }

    /// The transcript has a prompt, so any end that it showed before was that of an earlier turn.
    pub(super) fn prompt_written(&mut self) {
        if let Some(open) = &mut self.open {
            open.is_written = false;
        }
    }

    /// The transcript has the end of a turn. A failure and an interrupt say so there.
    pub(super) fn end_written(&mut self, verdict: Option<LastTurn>) {
        if let Some(open) = &mut self.open {
            open.verdict = verdict.or(open.verdict.take());
            open.is_written = true;
        }
    }

    /// Takes in whether Claude Code is at rest, and returns the turn that is thereby over.
    pub(super) fn review(&mut self, is_idle: bool) -> Option<LastTurn> {
        let open = self.open.as_mut()?;
        open.idle_since = is_idle.then(|| open.idle_since.unwrap_or_else(Instant::now));
        let timeout = match open.verdict {
            Some(_) if open.is_written => Duration::ZERO,
            Some(_) => WRITE_TIMEOUT,
            None if open.interrupt_pressed => VERDICT_TIMEOUT_AFTER_KEY,
            None => VERDICT_TIMEOUT,
        };
        open.idle_since.filter(|since| since.elapsed() >= timeout)?;
        let turn = self.open.take()?.verdict.unwrap_or_else(LastTurn::interrupted);
        self.has_just_failed = turn.outcome == TurnOutcome::Failed;
        Some(turn)
    }

    /// Whether Claude Code is at rest, and the end of its turn is still awaited.
    pub(super) fn is_awaited(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.idle_since.is_some())
    }
}

/// A failed turn, from Claude Code's name for the error and the text that it shows.
pub(super) fn failure(error: &str, message: &str) -> LastTurn {
    let cause = match (error, FailureCause::of_message(message)) {
        ("rate_limit", _) => FailureCause::RateLimited,
        ("authentication_failed", _) => FailureCause::Unauthorized,
        ("billing_error", _) => FailureCause::Billing,
        ("invalid_request" | "model_not_found", FailureCause::Other) => FailureCause::BadRequest,
        ("server_error" | "overloaded", FailureCause::Other) => FailureCause::ServerError,
        (_, cause) => cause,
    };
    LastTurn::failed(cause, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turn_is_over_only_once_its_end_is_written() {
        let mut outcome = OutcomeTracker::default();
        outcome.working();
        outcome.stopped(Some("Done."));
        assert_eq!((outcome.review(true), outcome.is_awaited()), (None, true));
        outcome.prompt_written();
        outcome.end_written(None);
        assert_eq!(outcome.review(true), Some(LastTurn::completed(Some("Done."))));
    }

    #[test]
    fn a_failure_is_reported_once_though_its_hook_comes_last() {
        let mut outcome = OutcomeTracker::default();
        let failed = failure("rate_limit", "Slow down");
        outcome.working();
        outcome.end_written(Some(failed.clone()));
        assert_eq!(outcome.review(true), Some(failed.clone()));
        outcome.failed(failed);
        assert_eq!((outcome.review(true), outcome.is_awaited()), (None, false));
    }
}
