//! What a provider implements for Console turns: the command line, and the parsing of its output.

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::control::{Refusal, Support};
use longhouse_core::{Environment, NativeId, Usage};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::files::{TurnFolder, TurnSpec};
use super::{Dialogue, Thread};
use crate::{Driver, Program, Result, Streams};

/// Runs one turn of a provider with no terminal. The prompt is the program's standard input, and
/// its standard output has one JSON value on each line, unless the command is a [dialogue](TurnCommand::dialogue).
#[async_trait]
pub trait Console: Send + Sync {
    /// The mechanism, and how well it has been shown to work.
    fn support(&self) -> Support;

    /// The command for a turn. It grants no permission that the turn did not ask for, and refuses a
    /// choice that the CLI would ignore. It may block, and must not send the prompt.
    fn invocation(&self, turn: &TurnContext<'_>) -> Result<TurnCommand>;

    /// The arguments that restrict a later Helm resume to what `agent` may do, each as `--name=value`.
    fn agent_args(&self, _agent: &str) -> Vec<String> {
        Vec::new()
    }

    /// What a line of standard output means. A line may be read any number of times.
    fn read(&self, line: &Value) -> Vec<TurnUpdate>;

    /// Runs the turn of a command that is a [dialogue](TurnCommand::dialogue), and reports its updates. Each
    /// then comes to [`read`](Self::read), as JSON. When it returns, the CLI is ended.
    async fn converse(&self, _turn: &TurnContext<'_>, _dialogue: Dialogue) {}

    /// What a line of standard error means.
    fn read_log(&self, line: &str) -> Option<TurnUpdate> {
        Some(TurnUpdate::Complaint(line.to_owned()))
    }
}

pub(super) fn console_of(driver: &dyn Driver) -> Result<&dyn Console> {
    Ok(driver.console().ok_or(Refusal::Unsupported(NO_CONSOLE))?)
}

pub(super) const NO_CONSOLE: &str = "this provider has no Console turns";

/// What a turn asks of its provider.
pub struct TurnContext<'a> {
    pub(super) spec: &'a TurnSpec,
    pub(super) environment: &'a Environment,
    pub(super) folder: &'a TurnFolder,
}

impl TurnContext<'_> {
    /// The conversation. One that is continued or forked is known to exist.
    pub fn thread(&self) -> &Thread {
        &self.spec.thread
    }

    /// The agent to run as.
    pub fn agent(&self) -> Option<&str> {
        self.spec.choices.agent.as_deref()
    }

    /// The model, by the provider's name for it.
    pub fn model(&self) -> Option<&str> {
        self.spec.choices.model.as_deref()
    }

    /// The arguments for the provider: those that the session has kept, and then the caller's own.
    pub fn args(&self) -> &[String] {
        &self.spec.args
    }

    /// The folder that the program starts in.
    pub fn cwd(&self) -> &Utf8Path {
        &self.spec.cwd
    }

    /// The environment that the program inherits.
    pub fn environment(&self) -> &Environment {
        self.environment
    }

    /// Where the driver keeps its exchange with the CLI, if that is the only evidence.
    pub fn streams(&self) -> Streams {
        Streams::new(self.spec.store.root(), &self.spec.provider)
    }

    /// Writes a 0600 file that is deleted when the turn ends, and returns its path.
    pub fn write_private(&self, name: &str, content: &[u8]) -> Result<Utf8PathBuf> {
        self.folder.write_input(name, content)
    }
}

/// The command for a turn.
pub struct TurnCommand {
    pub(super) program: Program,
    pub(super) pinned: Option<NativeId>,
    pub(super) is_dialogue: bool,
}

impl TurnCommand {
    /// Runs `program`.
    pub fn new(program: Program) -> Self {
        Self { program, pinned: None, is_dialogue: false }
    }

    /// Runs `program` on pipes, and has [`Console::converse`] speak to it. The command is asked for twice: to
    /// claim the turn, and in the process that holds the dialogue.
    pub fn dialogue(program: Program) -> Self {
        Self { is_dialogue: true, ..Self::new(program) }
    }

    /// Says which id the program will give a new or forked conversation.
    #[must_use]
    pub fn pinning(self, session: Option<NativeId>) -> Self {
        Self { pinned: session, ..self }
    }
}

/// What a provider said of its turn.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "update", content = "of", rename_all = "snake_case")]
#[non_exhaustive]
pub enum TurnUpdate {
    /// The conversation that the turn is in, never a subagent's. Only the first counts.
    Session(NativeId),
    /// The model that answers.
    Model(String),
    /// The model is at work again, so an earlier `Completed` or `Failed` no longer counts.
    Working,
    /// Something to show.
    Progress(Progress),
    /// The turn's tokens. Only for a provider whose own files keep none.
    Spent(Usage),
    /// The turn is done, with this reply or else the last text.
    Completed(Option<String>),
    /// The turn failed, for this cause.
    Failed(String),
    /// A line of diagnostics. The last few are shown if the turn ends with neither `Completed` nor `Failed`.
    Complaint(String),
}

impl TurnUpdate {
    /// The model said this.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Progress(Progress::Text { text: text.into() })
    }

    /// The model called a tool.
    pub fn tool(name: impl Into<String>, input: impl Into<String>) -> Self {
        Self::Progress(Progress::Tool { name: name.into(), input: input.into() })
    }
}

/// A step of a turn. Its text is untrusted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are named for what they hold")]
pub enum Progress {
    /// The model said something.
    Text { text: String },
    /// It called a tool.
    Tool { name: String, input: String },
}
