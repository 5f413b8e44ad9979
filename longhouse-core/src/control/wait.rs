use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// One wait for a person: a permission, a question or a plan to approve.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Wait {
    /// Names this wait for ever, within its session.
    pub id: String,
    /// What is asked for.
    pub kind: WaitKind,
    /// What to show: the exact command, the plan, or the questions, one on each line.
    pub prompt: String,
    /// The options of the first question.
    pub options: Vec<String>,
    /// The tool that wants permission.
    pub tool: Option<String>,
    /// Every question. Each takes one answer.
    pub questions: Vec<Question>,
    /// What keeps it open.
    pub holder: Holder,
    /// False if it can be seen here, but answered only at the terminal.
    pub answerable: bool,
    /// True if its provider asks one at a time, so that it displaces an older wait of its kind.
    pub exclusive: bool,
    /// When it expires.
    pub deadline: Option<Timestamp>,
}

impl Wait {
    /// A request to run `tool`, as `prompt` describes.
    pub fn permission(id: impl Into<String>, tool: impl Into<String>, prompt: impl Into<String>) -> Self {
        Self { tool: Some(tool.into()), ..Self::new(id.into(), WaitKind::Permission, prompt.into()) }
    }

    /// Questions that are answered together.
    pub fn questions(id: impl Into<String>, questions: Vec<Question>) -> Self {
        let prompt = questions.iter().map(|question| question.text.as_str()).collect::<Vec<_>>().join("\n");
        let options = questions.first().map(|first| first.options.clone()).unwrap_or_default();
        Self { options, questions, ..Self::new(id.into(), WaitKind::Question, prompt) }
    }

    /// A plan to approve.
    pub fn plan(id: impl Into<String>, plan: impl Into<String>) -> Self {
        Self::new(id.into(), WaitKind::PlanApproval, plan.into())
    }

    fn new(id: String, kind: WaitKind, prompt: String) -> Self {
        Self {
            id,
            kind,
            prompt,
            options: Vec::new(),
            tool: None,
            questions: Vec::new(),
            holder: Holder::Execution,
            answerable: true,
            exclusive: false,
            deadline: None,
        }
    }
}

/// What a [`Wait`] asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WaitKind {
    /// Leave to run a tool. It reads as denied unless it was allowed.
    Permission,
    /// An answer to each of its questions.
    Question,
    /// Leave to carry out a plan.
    PlanApproval,
}

/// One question of a [`Wait`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Question {
    /// The question.
    pub text: String,
    /// The answers that it suggests.
    pub options: Vec<String>,
}

impl Question {
    /// A question with the answers that it suggests.
    pub fn new(text: impl Into<String>, options: Vec<String>) -> Self {
        Self { text: text.into(), options }
    }
}

/// What keeps a [`Wait`] open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Holder {
    /// A live process, with which it ends.
    Execution,
    /// Longhouse itself. It outlives its run.
    Durable,
}

/// How a [`Wait`] ended. Of two that fall at the same instant, the earlier here stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// It was denied or dismissed.
    Rejected,
    /// It was allowed or answered.
    Resolved,
    /// The answer could not be delivered.
    Failed,
    /// Nobody answered it.
    Expired(Expiry),
}

/// Why a [`Wait`] expired.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Expiry {
    /// Its deadline passed.
    Deadline,
    /// The run that held it ended.
    ExecutionEnded,
    /// The provider went on without an answer.
    ProviderContinued,
    /// A newer wait took its place.
    Superseded,
}
