//! What the owner decides: closing a session, and durable questions, which outlive any run.

use std::collections::BTreeMap;

use jiff::Timestamp;
use longhouse_archive::{Note, Session};
use longhouse_control::{Acted, random_uuid};
use longhouse_core::control::{
    Action, Command, Holder, JournalEntry, JournalEvent, Ledger, Question, Receipt, Refusal, Wait, WaitOutcome,
};
use longhouse_core::{ErrorCode, RequestId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Disposition, Error, Result, Service, Status};

/// The actions that a closed session refuses.
pub(super) const REFUSED_WHEN_CLOSED: [Action; 3] = [Action::Send, Action::Steer, Action::Console];
/// The reason for that refusal.
pub(super) const CLOSED: &str = "the session is closed; reopen it or resume it";

const MAX_KEY_BYTES: usize = 200;
const MAX_OPTIONS: usize = 32;
const MAX_PENDING: usize = 32;

/// A question to put to the owner of a session.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewQuestion {
    /// What is asked.
    pub prompt: String,
    /// The answers that it suggests.
    pub options: Vec<String>,
    /// Names it for ever, so that asking again gives the same question.
    pub request_key: Option<String>,
    /// When it expires.
    pub deadline: Option<Timestamp>,
}

impl NewQuestion {
    /// A question with no options and no deadline.
    pub fn new(prompt: impl Into<String>) -> Self {
        Self { prompt: prompt.into(), ..Self::default() }
    }

    fn into_wait(self) -> Result<Wait> {
        let key = self.request_key.map_or_else(random_uuid, Ok)?;
        if !(1..=MAX_KEY_BYTES).contains(&key.len()) || self.options.len() > MAX_OPTIONS {
            let limits =
                format!("a request key has 1 to {MAX_KEY_BYTES} bytes, and a question at most {MAX_OPTIONS} options");
            return Err(Error::refused(ErrorCode::BadQuestion, limits));
        }
        let texts = [std::slice::from_ref(&self.prompt), &self.options].concat();
        Command::Answer { wait: key.clone(), answers: texts }.check_text()?;
        // The prefix keeps it apart from the ids of the provider's own waits.
        let mut wait = Wait::questions(format!("ask-{key}"), vec![Question::new(self.prompt, self.options)]);
        wait.holder = Holder::Durable;
        wait.deadline = self.deadline;
        Ok(wait)
    }
}

/// A durable question, and what became of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct DurableQuestion {
    /// The question.
    #[serde(flatten)]
    pub wait: Wait,
    /// When it was asked.
    #[schemars(with = "longhouse_core::schema::DateTime")]
    pub asked_at: Timestamp,
    /// How it ended. `None` while it is pending.
    pub outcome: Option<WaitOutcome>,
    /// When it ended.
    #[schemars(with = "Option<longhouse_core::schema::DateTime>")]
    pub settled_at: Option<Timestamp>,
    /// The first answer that was given.
    pub answer: Option<String>,
}

/// The state that results from a session's notes, applied in order.
pub(super) struct NoteState {
    pub(super) disposition: Disposition,
    pub(super) ledger: Ledger,
    asked: Vec<(Timestamp, Wait)>,
    /// By the id of the question.
    replies: BTreeMap<String, StoredReply>,
}

struct StoredReply {
    request: RequestId,
    answers: Vec<String>,
}

impl NoteState {
    pub(super) fn read(notes: &[Note]) -> Self {
        let mut state = Self {
            disposition: Disposition::Open,
            ledger: Ledger::default(),
            asked: Vec::new(),
            replies: BTreeMap::new(),
        };
        for note in notes {
            match note {
                Note::Closed(_) => state.disposition = Disposition::Closed,
                Note::Reopened(_) => state.disposition = Disposition::Open,
                Note::Interaction(entry) => {
                    state.ledger.record(entry);
                    if let JournalEvent::Asked { wait } = &entry.event {
                        state.asked.push((entry.at, wait.clone()));
                    }
                }
                Note::Answered { wait, request, answers } => {
                    state
                        .replies
                        .insert(wait.clone(), StoredReply { request: request.clone(), answers: answers.clone() });
                }
                _ => {}
            }
        }
        state
    }

    pub(super) fn require_open(&self) -> Result<()> {
        match self.disposition {
            Disposition::Open => Ok(()),
            Disposition::Closed => Err(Error::refused(ErrorCode::Closed, CLOSED)),
        }
    }

    /// No note names who answered, so this gives their answer.
    fn describe_outcome(&self, wait: &str, now: Timestamp) -> Option<String> {
        let by = match self.replies.get(wait).and_then(|reply| reply.answers.first()) {
            Some(answer) => format!("with {answer:.200?}"),
            None => "by its owner".to_owned(),
        };
        self.ledger.describe_outcome(wait, &by, now)
    }

    fn questions(&self, now: Timestamp) -> impl Iterator<Item = DurableQuestion> {
        self.asked.iter().map(move |(asked_at, wait)| {
            let (settled_at, outcome) = self.ledger.outcome(&wait.id, now).unzip();
            let answer = self.replies.get(&wait.id).and_then(|reply| reply.answers.first().cloned());
            DurableQuestion { wait: wait.clone(), asked_at: *asked_at, outcome, settled_at, answer }
        })
    }
}

fn settled(wait: &str, outcome: WaitOutcome, now: Timestamp) -> Note {
    Note::Interaction(Box::new(JournalEntry::new(now, None, JournalEvent::Settled { wait: wait.to_owned(), outcome })))
}

impl Service {
    /// Closes a session, and dismisses its durable questions. It ends no process.
    pub async fn close(&self, id: &str) -> Result<Status> {
        let session = self.session(id).await?;
        self.annotate(session.clone(), |state, now| {
            let dismissed =
                state.ledger.pending(now).into_iter().map(|wait| settled(&wait.id, WaitOutcome::Rejected, now));
            let closed = (state.disposition == Disposition::Open).then_some(Note::Closed(now));
            Ok((dismissed.chain(closed).collect(), ()))
        })
        .await?;
        self.status(session.id.as_str()).await
    }

    /// Opens a closed session again.
    pub async fn reopen(&self, id: &str) -> Result<Status> {
        let session = self.session(id).await?;
        self.ensure_open(&session).await?;
        self.status_of(session).await
    }

    pub(super) async fn ensure_open(&self, session: &Session) -> Result<()> {
        if self.note_state(session).await?.disposition == Disposition::Open {
            return Ok(());
        }
        self.annotate(session.clone(), |_, now| Ok((vec![Note::Reopened(now)], ()))).await
    }

    /// Opens a durable question. It is among the session's waits until it is [answered](Self::answer)
    /// or its deadline passes. A request key that was used before gives that question as it is now.
    pub async fn ask(&self, id: &str, question: NewQuestion) -> Result<DurableQuestion> {
        let wait = question.into_wait()?;
        self.annotate(self.session(id).await?, move |state, now| {
            if let Some(earlier) = state.questions(now).find(|earlier| earlier.wait.id == wait.id) {
                return Ok((Vec::new(), earlier));
            }
            state.require_open()?;
            if state.ledger.pending(now).len() >= MAX_PENDING {
                return Err(Error::refused(
                    ErrorCode::TooManyQuestions,
                    format!("{MAX_PENDING} are pending; answer one first"),
                ));
            }
            let notes = vec![Note::Interaction(Box::new(JournalEntry::new(now, None, JournalEvent::Asked { wait })))];
            let asked = NoteState::read(&notes).questions(now).next().expect("it was just asked");
            Ok((notes, asked))
        })
        .await
    }

    /// Every durable question of a session, oldest first.
    pub async fn questions(&self, id: &str) -> Result<Vec<DurableQuestion>> {
        Ok(self.note_state(&self.session(id).await?).await?.questions(Timestamp::now()).collect())
    }

    /// The first reply wins, and a retry under its request id gets its receipt.
    pub(super) async fn answer_durable(
        &self,
        session: Session,
        command: Command,
        request: Option<RequestId>,
    ) -> Result<Acted> {
        command.check_text()?;
        let request = request.map_or_else(|| random_uuid().map(RequestId::new), Ok)?;
        let receipt = Acted::new(request.clone(), Receipt::Delivered);
        let (wait, outcome, answers) = match command {
            Command::Answer { wait, answers } if answers.len() == 1 => (wait, WaitOutcome::Resolved, answers),
            Command::Deny { wait, .. } => (wait, WaitOutcome::Rejected, Vec::new()),
            _ => return Err(Refusal::NeedsAnswers(1).into()),
        };
        self.annotate(session, move |state, now| {
            if state.replies.get(&wait).is_some_and(|first| first.request == request && first.answers == answers) {
                return Ok((Vec::new(), receipt));
            }
            if let Some(outcome) = state.describe_outcome(&wait, now) {
                return Err(Error::refused(ErrorCode::NotPending, outcome));
            }
            state.ledger.answerable(&wait, now)?;
            Ok((vec![settled(&wait, outcome, now), Note::Answered { wait, request, answers }], receipt))
        })
        .await
    }

    pub(super) async fn note_state(&self, session: &Session) -> Result<NoteState> {
        let session = session.clone();
        self.with_archive(move |archive| Ok(NoteState::read(&archive.notes(&session)?))).await
    }

    async fn annotate<T: Send + 'static>(
        &self,
        session: Session,
        decide: impl FnOnce(&NoteState, Timestamp) -> Result<(Vec<Note>, T)> + Send + 'static,
    ) -> Result<T> {
        self.annotate_with(session, |notes| decide(&NoteState::read(notes), Timestamp::now())).await
    }

    /// Notes need a session that has been imported, so this is the one place that may wait for an import.
    pub(super) async fn annotate_with<T: Send + 'static>(
        &self,
        session: Session,
        decide: impl FnOnce(&[Note]) -> Result<(Vec<Note>, T)> + Send + 'static,
    ) -> Result<T> {
        self.with_archive(move |archive| {
            if archive.session(session.id.as_str()).is_err() {
                archive.sync()?;
            }
            archive.annotate(&session, decide)
        })
        .await
    }
}
