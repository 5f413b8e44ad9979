//! Telling that a turn or a run is over from two states of its session, where there is no journal to read.

use jiff::Timestamp;
use longhouse_core::control::{End, Mode, Phase, RunState, TurnOutcome};
use serde::{Deserialize, Serialize};

use super::composer::Finish;
use crate::service::{State, Status};

/// How far a session had come when it was looked at.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Progress {
    pub(super) was_running: bool,
    /// Kept only for a session that Longhouse does not run, since nothing else marks the end of its turn.
    was_in_turn: bool,
    last_turn_at: Option<Timestamp>,
}

impl Progress {
    pub(super) fn of(state: &State) -> Self {
        Self {
            was_running: state.run == RunState::Running,
            was_in_turn: state.run_id.is_none() && state.is_live() && is_in_turn(state.phase),
            last_turn_at: state.last_turn_at,
        }
    }

    /// Stands in for the earlier state of a session that is seen for the first time. A turn that ended before
    /// `news_from` is no news.
    pub(super) fn before_first_sight(state: &State, news_from: Timestamp) -> Self {
        Self { last_turn_at: state.last_turn_at.filter(|at| *at < news_from), ..Self::default() }
    }

    /// What has ended since, if it is worth telling. An end that a person asked for is no news.
    pub(super) fn finish_in<'a>(&self, Status { session, state }: &'a Status) -> Option<Finish<'a>> {
        if state.run_id.is_none() {
            return (self.was_in_turn && state.is_live() && state.phase == Phase::Idle).then_some(Finish::Unjudged);
        }
        let turn = state.last_turn.as_ref().filter(|_| state.last_turn_at != self.last_turn_at);
        let has_ended_badly = match state.end {
            // A Console run always ends with its turn, which has the outcome.
            Some(End::Lost) if session.mode == Mode::Console => turn.is_none(),
            Some(End::Exited { code: 1.. } | End::Failed { .. } | End::Lost) => session.mode != Mode::Console,
            _ => false,
        };
        if self.was_running && has_ended_badly {
            return Some(Finish::RunLost);
        }
        let turn = turn?;
        match turn.outcome {
            TurnOutcome::Completed => Some(Finish::Completed),
            TurnOutcome::Failed => Some(Finish::Failed(turn.message.as_deref())),
            _ => None,
        }
    }
}

pub(super) fn is_in_turn(phase: Phase) -> bool {
    !matches!(phase, Phase::Idle | Phase::Unknown)
}
