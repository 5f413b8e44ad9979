use jiff::{SignedDuration, Timestamp};

use super::{Action, Capability, Connection, Mode, Observation, Phase, RunState, Support};
use crate::SessionId;

/// Facts are gathered just before acting, so older ones were not gathered for this command.
const MAX_OBSERVATION_AGE: SignedDuration = SignedDuration::from_secs(10);

/// Something to do to a running session.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Command {
    /// Start a turn. It never joins one that is running.
    Send(String),
    /// Add to the turn that is running. It never starts one.
    Steer(String),
    /// Stop the turn that is running.
    Interrupt,
    /// Allow or deny what a wait asks permission for.
    Decide {
        /// The wait's id.
        wait: String,
        /// Whether it may go ahead.
        allow: bool,
    },
    /// Answer the question of a wait.
    Answer {
        /// The wait's id.
        wait: String,
        /// The answer.
        text: String,
    },
    /// End the process.
    Terminate,
}

impl Command {
    /// The capability that it needs.
    pub fn action(&self) -> Action {
        match self {
            Self::Send(_) => Action::Send,
            Self::Steer(_) => Action::Steer,
            Self::Interrupt => Action::Interrupt,
            Self::Decide { .. } | Self::Answer { .. } => Action::Answer,
            Self::Terminate => Action::Terminate,
        }
    }
}

/// Proof that [`authorize`] allowed one command. It cannot be made, copied or stored otherwise.
#[derive(Debug)]
pub struct Permit {
    session: SessionId,
    command: Command,
}

impl Permit {
    /// The session whose facts were checked.
    pub fn session(&self) -> &SessionId {
        &self.session
    }

    /// Spends the permit.
    pub fn into_command(self) -> Command {
        self.command
    }
}

/// Why [`authorize`] said no.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// It is a Shadow session.
    #[error("Longhouse did not start this session, so it only observes it")]
    NotOwned,
    /// The provider has no way to do it.
    #[error("{0}")]
    Unsupported(&'static str),
    /// The facts are too old to act on.
    #[error("what is known of the session is out of date")]
    StaleFacts,
    /// The process cannot take input yet.
    #[error("the session is still starting")]
    Starting,
    /// The process is gone.
    #[error("the session has ended")]
    Ended,
    /// The process could not be verified.
    #[error("the session's process cannot be verified")]
    RunUnknown,
    /// The control path is not healthy.
    #[error("the control path to the session is not healthy")]
    NotConnected,
    /// There is no fresh phase.
    #[error("the provider has not said lately what it is doing")]
    PhaseUnknown,
    /// A send would join the running turn.
    #[error("a turn is running; steer it, or wait until it ends")]
    Busy,
    /// There is nothing to steer or interrupt.
    #[error("no turn is running")]
    NoActiveTurn,
    /// Text would be taken as the answer to a dialog.
    #[error("the session is waiting for an answer")]
    Blocked,
    /// The wait has been resolved, or never was.
    #[error("that permission or question is not pending")]
    NotPending,
}

impl Refusal {
    /// A stable code for scripts.
    pub fn code(self) -> &'static str {
        match self {
            Self::NotOwned => "not_owned",
            Self::Unsupported(_) => "unsupported",
            Self::StaleFacts => "stale_facts",
            Self::Starting => "starting",
            Self::Ended => "ended",
            Self::RunUnknown => "run_unknown",
            Self::NotConnected => "not_connected",
            Self::PhaseUnknown => "phase_unknown",
            Self::Busy => "busy",
            Self::NoActiveTurn => "no_active_turn",
            Self::Blocked => "blocked",
            Self::NotPending => "not_pending",
        }
    }
}

/// The one gate: a command needs ownership, a native mechanism, and fresh facts that allow it.
/// Whatever is unknown refuses.
pub fn authorize(
    capability: &dyn Capability,
    facts: &Observation,
    command: Command,
    now: Timestamp,
) -> Result<Permit, Refusal> {
    if facts.mode == Mode::Shadow {
        return Err(Refusal::NotOwned);
    }
    if let Support::No { reason } = capability.support(facts.mode, command.action()) {
        return Err(Refusal::Unsupported(reason));
    }
    if now.duration_since(facts.observed_at).abs() > MAX_OBSERVATION_AGE {
        return Err(Refusal::StaleFacts);
    }
    match (facts.run, &command) {
        (RunState::Ended, _) => Err(Refusal::Ended),
        (RunState::Unknown, _) => Err(Refusal::RunUnknown),
        // A verified process can be ended however unwell it is: that is the way out of every other refusal.
        (_, Command::Terminate) => Ok(()),
        (RunState::Starting, _) => Err(Refusal::Starting),
        _ if facts.connection != Connection::Connected => Err(Refusal::NotConnected),
        _ => fits_phase(facts, &command, now),
    }?;
    Ok(Permit { session: facts.session.clone(), command })
}

fn fits_phase(facts: &Observation, command: &Command, now: Timestamp) -> Result<(), Refusal> {
    match (command, facts.phase(now)) {
        (Command::Decide { wait, .. } | Command::Answer { wait, .. }, _) => {
            facts.waits.contains(wait).then_some(()).ok_or(Refusal::NotPending)
        }
        (_, Phase::Unknown) => Err(Refusal::PhaseUnknown),
        (Command::Send(_) | Command::Steer(_), Phase::Blocked) => Err(Refusal::Blocked),
        (Command::Send(_), Phase::Idle) => Ok(()),
        (Command::Send(_), _) => Err(Refusal::Busy),
        (Command::Steer(_), Phase::Stalled) | (_, Phase::Idle) => Err(Refusal::NoActiveTurn),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Level, Unsupported};
    use super::*;

    const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

    struct Everything;

    impl Capability for Everything {
        fn support(&self, _: Mode, _: Action) -> Support {
            Support::Yes { mechanism: "a test", level: Level::Unproven }
        }
    }

    fn healthy(phase: Phase) -> Observation {
        Observation {
            run: RunState::Running,
            connection: Connection::Connected,
            reported_phase: Some((phase, NOW)),
            ..Observation::new(SessionId::new("s"), Mode::Helm, NOW)
        }
    }

    fn verdict(facts: &Observation, command: Command) -> &'static str {
        authorize(&Everything, facts, command, NOW).map_or_else(Refusal::code, |_| "ok")
    }

    fn send_steer_interrupt_terminate(facts: &Observation) -> [&'static str; 4] {
        [Command::Send("hi".into()), Command::Steer("hi".into()), Command::Interrupt, Command::Terminate]
            .map(|command| verdict(facts, command))
    }

    #[test]
    fn each_phase_allows_its_own_commands() {
        for (phase, expected) in [
            (Phase::Idle, ["ok", "no_active_turn", "no_active_turn", "ok"]),
            (Phase::Thinking, ["busy", "ok", "ok", "ok"]),
            (Phase::Executing, ["busy", "ok", "ok", "ok"]),
            (Phase::Stalled, ["busy", "no_active_turn", "ok", "ok"]),
            (Phase::Blocked, ["blocked", "blocked", "ok", "ok"]),
            (Phase::Unknown, ["phase_unknown", "phase_unknown", "phase_unknown", "ok"]),
        ] {
            assert_eq!(send_steer_interrupt_terminate(&healthy(phase)), expected, "{phase:?}");
        }
    }

    #[test]
    fn doubt_about_the_session_refuses() {
        let base = || healthy(Phase::Thinking);
        let earlier = NOW - SignedDuration::from_secs(91);
        for (facts, code, terminate) in [
            (Observation { mode: Mode::Shadow, ..base() }, "not_owned", "not_owned"),
            (Observation { observed_at: earlier, ..base() }, "stale_facts", "stale_facts"),
            (Observation { run: RunState::Ended, ..base() }, "ended", "ended"),
            (Observation { run: RunState::Unknown, ..base() }, "run_unknown", "run_unknown"),
            (Observation { run: RunState::Starting, ..base() }, "starting", "ok"),
            (Observation { connection: Connection::Degraded, ..base() }, "not_connected", "ok"),
            (Observation { reported_phase: Some((Phase::Thinking, earlier)), ..base() }, "phase_unknown", "ok"),
        ] {
            assert_eq!(send_steer_interrupt_terminate(&facts), [code, code, code, terminate]);
        }
    }

    #[test]
    fn only_a_pending_wait_can_be_answered() {
        let facts = Observation { waits: vec!["w1".into()], ..healthy(Phase::Blocked) };
        assert_eq!(verdict(&facts, Command::Decide { wait: "w1".into(), allow: true }), "ok");
        assert_eq!(verdict(&facts, Command::Answer { wait: "w0".into(), text: "Teal".into() }), "not_pending");
    }

    #[test]
    fn the_default_is_no() {
        let refusal = authorize(&Unsupported, &healthy(Phase::Idle), Command::Terminate, NOW).unwrap_err();
        assert_eq!(refusal.code(), "unsupported");
    }
}
