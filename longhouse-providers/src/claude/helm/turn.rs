//! Whether the main conversation is in a turn. With background work the registry stays busy after one.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum TurnState {
    #[default]
    Over,
    /// A hook showed that it runs.
    Heard,
    /// Only the transcript shows it. That is written late, at times after the turn's `Stop` hook.
    Read,
}

impl TurnState {
    /// A prompt that was queued, or came by the channel, begins its turn with no hook.
    pub(super) fn read_prompt(&mut self) {
        if *self == Self::Over {
            *self = Self::Read;
        }
    }

    /// A turn that a hook has shown may be a later one than this record's.
    pub(super) fn read_end(&mut self) {
        if *self == Self::Read {
            *self = Self::Over;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn late_records_neither_reopen_a_turn_nor_end_the_next() {
        for heard in [TurnState::Over, TurnState::Heard] {
            let mut turn = heard;
            turn.read_prompt();
            assert_ne!(turn, TurnState::Over);
            turn.read_end();
            assert_eq!(turn, heard);
        }
    }
}
