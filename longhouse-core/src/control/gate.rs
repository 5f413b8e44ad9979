use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Action, Capability, Connection, Mode, Observation, Phase, RunState, Support, Wait, WaitKind};
use crate::{ErrorCode, SessionId};

/// A supervisor observes just before it acts, so an older observation was not made for this command.
const MAX_OBSERVATION_AGE: SignedDuration = SignedDuration::from_secs(10);

/// The most text that one command may carry: 64 KiB.
pub const MAX_TEXT_BYTES: usize = 64 << 10;

/// Something to do to a running session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Command {
    /// Start a turn. It never joins one that is running.
    Send(String),
    /// Add to the turn that is running. It never starts one.
    Steer(String),
    /// Stop the turn that is running.
    Interrupt,
    /// Grant a permission, or approve a plan.
    Allow {
        /// The wait's id.
        wait: String,
    },
    /// Grant a permission, and for the rest of the run all that its [`Wait::always`] lists.
    AllowAlways {
        /// The wait's id.
        wait: String,
    },
    /// Refuse a permission or a plan, or dismiss a question.
    Deny {
        /// The wait's id.
        wait: String,
        /// What to tell the model, where the provider can.
        reason: Option<String>,
    },
    /// Answer the questions of a wait.
    Answer {
        /// The wait's id.
        wait: String,
        /// One answer for each question, in order.
        answers: Vec<String>,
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
            Self::Allow { .. } | Self::AllowAlways { .. } | Self::Deny { .. } | Self::Answer { .. } => Action::Answer,
            Self::Terminate => Action::Terminate,
        }
    }

    /// Whether it stops a turn or a run. That has to work even when storage does not.
    pub fn stops(&self) -> bool {
        matches!(self, Self::Interrupt | Self::Terminate)
    }

    /// The id of the wait that it answers.
    pub fn wait(&self) -> Option<&str> {
        match self {
            Self::Allow { wait } | Self::AllowAlways { wait } | Self::Deny { wait, .. } | Self::Answer { wait, .. } => {
                Some(wait)
            }
            _ => None,
        }
    }

    /// Refuses text that is blank, or longer than [`MAX_TEXT_BYTES`].
    pub fn check_text(&self) -> Result<(), Refusal> {
        let texts = match self {
            Self::Send(text) | Self::Steer(text) => std::slice::from_ref(text),
            Self::Deny { reason, .. } => reason.as_slice(),
            Self::Answer { answers, .. } => answers,
            _ => &[],
        };
        if texts.iter().map(String::len).sum::<usize>() > MAX_TEXT_BYTES {
            return Err(Refusal::TextTooLong);
        }
        let blank = |text: &String| text.chars().all(|c| c.is_whitespace() || c.is_control());
        if texts.iter().any(blank) { Err(Refusal::EmptyText) } else { Ok(()) }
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

    /// Consumes the permit, and returns the command that it allows.
    pub fn into_command(self) -> Command {
        self.command
    }
}

/// Why [`authorize`] said no.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// It is a Shadow session.
    #[error("Longhouse did not start this session, so it only observes it; quit it there, and resume it")]
    NotOwned,
    /// The provider has no way to do it.
    #[error("{0}")]
    Unsupported(&'static str),
    /// It is known not to work here.
    #[error("this failed `longhouse qualify` on the installed version of the CLI, and is withdrawn until that passes")]
    Withdrawn,
    /// The facts are too old to act on.
    #[error("what is known of the session is out of date")]
    StaleFacts,
    /// The process cannot take input yet.
    #[error("the session is still starting")]
    Starting,
    /// The process is gone.
    #[error("the session has ended; resume it to go on")]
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
    #[error("no such permission or question is pending; the session's status lists any that are")]
    NotPending,
    /// The wait can be answered only at the provider's terminal.
    #[error("that permission or question can be answered only at the terminal")]
    NotAnswerable,
    /// Text was given for a permission or a plan.
    #[error("that is not a question; allow it or deny it")]
    NeedsDecision,
    /// A wait with this many questions was not given as many answers.
    #[error("give one answer for each question; there are {0}")]
    NeedsAnswers(usize),
    /// A second run would share the session with the first.
    #[error("the session is running; attach to it, or end it first")]
    RunActive,
    /// The text is blank.
    #[error("the text is empty")]
    EmptyText,
    /// The text is longer than [`MAX_TEXT_BYTES`].
    #[error("the text is longer than {} KiB; put it in a file and name the file", MAX_TEXT_BYTES >> 10)]
    TextTooLong,
}

impl Refusal {
    /// Those that a running session gets over, by itself or once a person has answered.
    pub const TEMPORARY: &[Self] =
        &[Self::Busy, Self::Blocked, Self::Starting, Self::PhaseUnknown, Self::NotConnected, Self::StaleFacts];

    /// A stable code for scripts.
    pub fn code(self) -> ErrorCode {
        match self {
            Self::NotOwned => ErrorCode::NotOwned,
            Self::Unsupported(_) => ErrorCode::Unsupported,
            Self::Withdrawn => ErrorCode::Withdrawn,
            Self::StaleFacts => ErrorCode::StaleFacts,
            Self::Starting => ErrorCode::Starting,
            Self::Ended => ErrorCode::Ended,
            Self::RunUnknown => ErrorCode::RunUnknown,
            Self::NotConnected => ErrorCode::NotConnected,
            Self::PhaseUnknown => ErrorCode::PhaseUnknown,
            Self::Busy => ErrorCode::Busy,
            Self::NoActiveTurn => ErrorCode::NoActiveTurn,
            Self::Blocked => ErrorCode::Blocked,
            Self::NotPending => ErrorCode::NotPending,
            Self::NotAnswerable => ErrorCode::NotAnswerable,
            Self::NeedsDecision => ErrorCode::NeedsDecision,
            Self::NeedsAnswers(_) => ErrorCode::NeedsAnswers,
            Self::RunActive => ErrorCode::RunActive,
            Self::EmptyText => ErrorCode::EmptyText,
            Self::TextTooLong => ErrorCode::TextTooLong,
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
    availability(capability, facts, command.action(), now)?;
    command.check_text()?;
    if let Some(id) = command.wait() {
        let wait = facts.waits.iter().find(|wait| wait.id == id).ok_or(Refusal::NotPending)?;
        fits_wait(&command, wait)?;
    }
    Ok(Permit { session: facts.session.clone(), command })
}

/// What [`authorize`] would say to a well-formed command for this action.
pub fn availability(
    capability: &dyn Capability,
    facts: &Observation,
    action: Action,
    now: Timestamp,
) -> Result<(), Refusal> {
    if facts.mode == Mode::Shadow {
        return Err(Refusal::NotOwned);
    }
    if let Support::No { reason } = capability.support(facts.mode, action) {
        return Err(Refusal::Unsupported(reason));
    }
    if now.duration_since(facts.observed_at).abs() > MAX_OBSERVATION_AGE {
        return Err(Refusal::StaleFacts);
    }
    let starts_run = matches!(action, Action::Launch | Action::DetachedLaunch | Action::Resume | Action::Console);
    match (facts.run, action) {
        (RunState::Unknown, _) => Err(Refusal::RunUnknown),
        (RunState::Ended, _) => starts_run.then_some(()).ok_or(Refusal::Ended),
        _ if starts_run => Err(Refusal::RunActive),
        // Terminate needs only a verified process, so a session that refuses all else can still be ended.
        (_, Action::Terminate) => Ok(()),
        (_, Action::Reattach) if facts.connection != Connection::Disconnected => Ok(()),
        (RunState::Starting, _) => Err(Refusal::Starting),
        _ if facts.connection != Connection::Connected => Err(Refusal::NotConnected),
        (_, Action::Answer) if facts.waits.is_empty() => Err(Refusal::NotPending),
        (_, Action::Answer) => {
            facts.waits.iter().any(|wait| wait.answerable).then_some(()).ok_or(Refusal::NotAnswerable)
        }
        (_, Action::Send) if capability.queues_sends() && facts.phase(now) != Phase::Blocked => Ok(()),
        _ => fits_phase(action, facts.phase(now)),
    }
}

fn fits_phase(action: Action, phase: Phase) -> Result<(), Refusal> {
    match (action, phase) {
        (_, Phase::Unknown) => Err(Refusal::PhaseUnknown),
        (Action::Send | Action::Steer, Phase::Blocked) => Err(Refusal::Blocked),
        (Action::Send, Phase::Idle) => Ok(()),
        (Action::Send, _) => Err(Refusal::Busy),
        (Action::Steer, Phase::Stalled) | (_, Phase::Idle) => Err(Refusal::NoActiveTurn),
        _ => Ok(()),
    }
}

/// Any wait can be denied. Only a question takes answers, and only the rest can be allowed.
fn fits_wait(command: &Command, wait: &Wait) -> Result<(), Refusal> {
    match (command, wait.kind) {
        _ if !wait.answerable => Err(Refusal::NotAnswerable),
        (Command::Deny { .. }, _) => Ok(()),
        (Command::Answer { answers, .. }, WaitKind::Question) if answers.len() == wait.questions.len() => Ok(()),
        (_, WaitKind::Question) => Err(Refusal::NeedsAnswers(wait.questions.len())),
        (Command::AllowAlways { .. }, _) if wait.always.is_empty() => Err(Refusal::Unsupported(
            "the provider offers no way to allow the like of this request for the session; allow it once",
        )),
        (Command::Allow { .. } | Command::AllowAlways { .. }, _) => Ok(()),
        _ => Err(Refusal::NeedsDecision),
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Level, Question, Unsupported};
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

    fn verdict(facts: &Observation, command: Command) -> String {
        authorize(&Everything, facts, command, NOW).map_or_else(|refusal| refusal.code().to_string(), |_| "ok".into())
    }

    fn send_steer_interrupt_terminate(facts: &Observation) -> [String; 4] {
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
    fn an_answer_must_fit_a_pending_wait() {
        let question = Wait::questions("question", vec![Question::new("Which colour?", Vec::new())]);
        let watched = Wait { answerable: false, ..Wait::plan("watched", "Ship it") };
        let waits = vec![Wait::permission("permission", "shell", "ls"), question, watched];
        let facts = Observation { waits, ..healthy(Phase::Blocked) };
        for (wait, expected) in [
            ("permission", ["ok", "ok", "needs_decision", "needs_decision"]),
            ("question", ["needs_answers", "ok", "ok", "needs_answers"]),
            ("watched", ["not_answerable"; 4]),
            ("other", ["not_pending"; 4]),
        ] {
            let answer = |count| Command::Answer { wait: wait.into(), answers: vec!["Teal".into(); count] };
            let deny = Command::Deny { wait: wait.into(), reason: None };
            let commands = [Command::Allow { wait: wait.into() }, deny, answer(1), answer(2)];
            assert_eq!(commands.map(|command| verdict(&facts, command)), expected, "{wait}");
        }
    }

    #[test]
    fn text_is_neither_blank_nor_too_long() {
        let texts = [" \n\u{1b}".into(), "x".repeat(MAX_TEXT_BYTES), "x".repeat(MAX_TEXT_BYTES + 1)];
        let verdicts = texts.map(|text| verdict(&healthy(Phase::Idle), Command::Send(text)));
        assert_eq!(verdicts, ["empty_text", "ok", "text_too_long"]);
    }

    #[test]
    fn a_provider_that_queues_takes_a_send_unless_blocked() {
        struct Inbox;
        impl Capability for Inbox {
            fn support(&self, mode: Mode, action: Action) -> Support {
                Everything.support(mode, action)
            }
            fn queues_sends(&self) -> bool {
                true
            }
        }
        let send = |phase| availability(&Inbox, &healthy(phase), Action::Send, NOW);
        assert_eq!([Phase::Thinking, Phase::Blocked].map(send), [Ok(()), Err(Refusal::Blocked)]);
    }

    #[test]
    fn only_a_run_that_was_seen_to_end_can_be_resumed() {
        let resume = |run| availability(&Everything, &Observation { run, ..healthy(Phase::Idle) }, Action::Resume, NOW);
        let verdicts = [RunState::Ended, RunState::Running, RunState::Unknown].map(resume);
        assert_eq!(verdicts, [Ok(()), Err(Refusal::RunActive), Err(Refusal::RunUnknown)]);
    }

    #[test]
    fn the_default_is_no() {
        let refusal = authorize(&Unsupported, &healthy(Phase::Idle), Command::Terminate, NOW).unwrap_err();
        assert_eq!(refusal.code(), ErrorCode::Unsupported);
    }
}
