//! What a caller asks for, and what it gets.

use std::ffi::OsString;

use camino::Utf8PathBuf;
use longhouse_core::control::{Binding, Refusal, TurnOutcome};
use longhouse_core::{ErrorCode, NativeId, ProviderId, RequestId, RunId};
use serde::{Deserialize, Serialize};

use crate::{Error, KeptSettings, Result, store};

/// The most that a prompt and its context may hold together: 8 MiB.
pub const MAX_PROMPT_BYTES: usize = 8 << 20;

/// The conversation that a turn is in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Thread {
    /// A new one.
    New,
    /// This one.
    Continue(NativeId),
    /// A new one that begins as a copy of this one.
    Fork(NativeId),
}

impl Thread {
    /// The conversation whose history the turn sees.
    pub fn earlier(&self) -> Option<&NativeId> {
        match self {
            Self::New => None,
            Self::Continue(native) | Self::Fork(native) => Some(native),
        }
    }
}

/// What a thread keeps from one turn to the next, so that a read-only agent stays read-only.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Choices {
    pub(super) agent: Option<String>,
    pub(super) model: Option<String>,
}

/// A turn to run. By default it is on a new thread, in this process's environment.
#[derive(Clone)]
pub struct TurnRequest {
    pub(super) provider: ProviderId,
    pub(super) cwd: Utf8PathBuf,
    pub(super) thread: Thread,
    pub(super) choices: Choices,
    pub(super) args: Vec<String>,
    pub(super) variables: Option<Vec<(OsString, OsString)>>,
    pub(super) request: Option<RequestId>,
    pub(super) kept: Option<KeptSettings>,
    prompt: String,
    context: String,
}

impl TurnRequest {
    /// Gives `prompt` to `provider` in the folder `cwd`, which is absolute.
    pub fn new(provider: ProviderId, cwd: impl Into<Utf8PathBuf>, prompt: impl Into<String>) -> Self {
        Self {
            provider,
            cwd: cwd.into(),
            thread: Thread::New,
            choices: Choices::default(),
            args: Vec::new(),
            variables: None,
            request: None,
            kept: None,
            prompt: prompt.into(),
            context: String::new(),
        }
    }

    /// Runs it on this thread. If that cannot be done, no other is used in its place.
    #[must_use]
    pub fn on(self, thread: Thread) -> Self {
        Self { thread, ..self }
    }

    /// Runs as this agent, on this turn and the thread's later ones.
    #[must_use]
    pub fn agent(mut self, name: impl Into<String>) -> Self {
        self.choices.agent = Some(name.into());
        self
    }

    /// Uses this model, on this turn and the thread's later ones.
    #[must_use]
    pub fn model(mut self, name: impl Into<String>) -> Self {
        self.choices.model = Some(name.into());
        self
    }

    /// Adds material for the model to read. It follows the prompt, so that titles come from the prompt.
    #[must_use]
    pub fn context(mut self, text: &str) -> Self {
        self.context.extend(["\n\n<context>\n", text.trim_end(), "\n</context>"]);
        self
    }

    /// Starts with these settings, in place of those on record of the session that it continues or forks.
    #[must_use]
    pub fn keeping(self, kept: KeptSettings) -> Self {
        Self { kept: Some(kept), ..self }
    }

    /// Adds arguments for the provider's own command. Only restrictions among them outlast this turn.
    #[must_use]
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Gives the provider these variables and no others. `HOME` must be among them.
    #[must_use]
    pub fn environment(self, all: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>) -> Self {
        Self { variables: Some(all.into_iter().map(|(name, value)| (name.into(), value.into())).collect()), ..self }
    }

    /// Names the turn within its thread, so that a retry gets the first turn and starts no second one.
    #[must_use]
    pub fn request_id(self, request: RequestId) -> Self {
        Self { request: Some(request), ..self }
    }

    /// Its provider.
    pub fn provider(&self) -> &ProviderId {
        &self.provider
    }

    /// All that the provider is to read.
    pub(super) fn input(&self) -> Result<String> {
        if self.prompt.trim().is_empty() {
            return Err(Refusal::EmptyText.into());
        }
        if self.prompt.len() + self.context.len() > MAX_PROMPT_BYTES {
            let limit = MAX_PROMPT_BYTES >> 20;
            let reason = format!("the prompt is longer than {limit} MiB; put it in a file and name the file");
            return Err(Error::refused(ErrorCode::TextTooLong, reason));
        }
        Ok([&*self.prompt, &self.context].concat())
    }

    /// Refuses a name that a CLI could take for an option.
    pub(super) fn check_names(&self) -> Result<()> {
        let native = self.thread.earlier().map(NativeId::as_str);
        let names = [("agent", self.choices.agent.as_deref()), ("model", self.choices.model.as_deref())];
        let is_bad = |name: &str| name.is_empty() || name.starts_with('-') || name.contains(char::is_control);
        match names.into_iter().chain([("session", native)]).find(|(_, name)| name.is_some_and(is_bad)) {
            Some((what, Some(name))) => {
                Err(Error::refused(ErrorCode::BadName, format!("no {what} can be named {name:?}")))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn run_id(&self, request: &RequestId) -> Result<RunId> {
        Ok(RunId::new(digest_of(&(&self.provider, &self.thread, request))?))
    }

    /// Tells a retry from another turn under the same request id.
    pub(super) fn fingerprint(&self) -> Result<String> {
        digest_of(&(&self.cwd, &self.choices, &self.args, &self.prompt, &self.context))
    }
}

fn digest_of(value: &impl Serialize) -> Result<String> {
    Ok(store::digest(&serde_json::to_string(value).map_err(Error::of("a turn"))?))
}

/// What became of a turn. Every retry gets the same.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct TurnResult {
    /// Its session. `None` if it was to make one, and the provider never did.
    pub session: Option<Binding>,
    /// How it ended.
    pub outcome: TurnOutcome,
    /// The model's last message.
    pub reply: Option<String>,
    /// Why it failed.
    pub cause: Option<String>,
}
