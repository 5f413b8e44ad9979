//! Starting sessions, and going on with them.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
use longhouse_agent::restore::{Omission, RestorePlan};
use longhouse_archive::Session;
use longhouse_core::control::Level;
use longhouse_core::{NativeId, ProviderId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::operation::{new_from_id, session_requests};

session_requests! {
    /// Asks whether a session can be resumed on its own machine. It changes nothing.
    CheckResume,
}

new_from_id!(Resume, Restore);

/// Asks where and with what a machine can start a session. It runs no provider's CLI.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetLaunchChoices {
    /// The id or the name of one of a host's machines; by default, the machine that is asked.
    pub machine: Option<String>,
}

/// What a machine offers for a [`Launch`] or a first [`RunTurn`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct LaunchChoices {
    /// The person's home folder there.
    #[schemars(with = "String")]
    pub home: Utf8PathBuf,
    /// Folders that exist, the latest project's first. Any other folder will do too.
    pub folders: Vec<FolderChoice>,
    /// Every provider that can start a session with no terminal.
    pub providers: Vec<ProviderChoice>,
}

/// A folder to start in.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct FolderChoice {
    /// Its absolute path.
    #[schemars(with = "String")]
    pub path: Utf8PathBuf,
    /// Its project, if a session has run in it.
    pub project: Option<String>,
}

/// A provider to start, with how well the release has shown each of these actions to work.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ProviderChoice {
    /// The provider.
    pub provider: ProviderId,
    /// Whether its CLI was found.
    pub installed: bool,
    /// Starting a Helm session with no terminal.
    pub detached_launch: Level,
    /// Answering that session's requests for permission.
    pub answer: Level,
    /// Running a Console turn.
    pub console: Level,
}

/// Starts a provider's CLI under Longhouse's control.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Launch {
    /// The provider's name.
    pub provider: String,
    /// The absolute path of the folder to start in.
    #[schemars(with = "String")]
    pub folder: Utf8PathBuf,
    /// The id or the name of one of a host's machines; by default, the machine that is asked.
    pub machine: Option<String>,
    /// Arguments for the provider's CLI.
    #[serde(default)]
    pub args: Vec<String>,
    /// Let other agents' messages start turns even while permission checks are off.
    #[serde(default)]
    pub accept_messages: bool,
    /// The session's title, which then serves as its id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// A name for this launch. A repeat under it gets the same session.
    pub request_id: Option<String>,
}

impl Launch {
    /// A session of this provider in this absolute folder.
    pub fn new(provider: impl Into<String>, folder: impl Into<Utf8PathBuf>) -> Self {
        Self { provider: provider.into(), folder: folder.into(), ..Self::default() }
    }
}

/// Goes on with a session, keeping its restrictions and its profile.
///
/// A host has the session's own machine do it, unless `machine` names another. A machine brings another's session
/// here first, as a new session of its own.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Resume {
    /// The session.
    pub id: String,
    /// The absolute path of the folder to go on in; by default, the one that it last ran in.
    #[schemars(with = "Option<String>")]
    pub folder: Option<Utf8PathBuf>,
    /// The id or the name of the machine to go on on, among a host's. One that is not the session's own needs `folder`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub machine: Option<String>,
    /// More arguments for the provider's CLI.
    #[serde(default)]
    pub args: Vec<String>,
    /// Let other agents' messages start turns even while permission checks are off.
    #[serde(default)]
    pub accept_messages: bool,
}

/// Goes on with a session in another provider, as a new session. The old one stays as it is.
///
/// A host has the session's own machine do it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ResumeAs {
    /// The session.
    pub id: String,
    /// The name of the provider that takes it over.
    pub provider: String,
    /// The absolute path of the folder to go on in; by default, the one that it last ran in.
    #[schemars(with = "Option<String>")]
    pub folder: Option<Utf8PathBuf>,
    /// The most bytes of the conversation to carry, from 8000 to 1000000; 150000 by default, and 12000 for a brief.
    pub budget: Option<usize>,
    /// Arguments for that provider's CLI.
    #[serde(default)]
    pub args: Vec<String>,
    /// Let other agents' messages start turns even while permission checks are off.
    #[serde(default)]
    pub accept_messages: bool,
    /// A name for this request. A repeat under it gets the same session.
    pub request_id: Option<String>,
}

impl ResumeAs {
    /// This session, in this provider.
    pub fn new(id: impl ToString, provider: impl Into<String>) -> Self {
        Self { id: id.to_string(), provider: provider.into(), ..Self::default() }
    }
}

/// A session that goes on from one of another provider.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CarriedSession {
    /// The new session.
    #[serde(flatten)]
    pub session: Session,
    /// Sentences for the person: what was left out, and under which permissions it starts.
    pub notes: Vec<String>,
}

/// Puts a session back where its provider looks, on the machine that is asked. Nothing is overwritten.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Restore {
    /// The session.
    pub id: String,
    /// Say what would be done, and write nothing.
    #[serde(default)]
    pub dry_run: bool,
    /// The absolute path of the folder to go on in, where the provider's importer needs one.
    #[schemars(with = "Option<String>")]
    pub folder: Option<Utf8PathBuf>,
}

/// What a restore did, or would do.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RestoreReport {
    /// The session. A subagent is restored with the session that started it, which is then the one here.
    pub session: Session,
    /// How well restoring has been shown to work for its provider.
    pub level: Level,
    /// The files that are written.
    #[schemars(with = "Vec<String>")]
    pub files: Vec<Utf8PathBuf>,
    /// The sessions that are handed to the provider's own importer.
    pub imports: Vec<NativeId>,
    /// The files that already hold what would be written.
    #[schemars(with = "Vec<String>")]
    pub in_place: BTreeSet<Utf8PathBuf>,
    /// The files that are in the way. With any, a restore is refused.
    #[schemars(with = "Vec<String>")]
    pub collisions: BTreeSet<Utf8PathBuf>,
    /// What cannot be put back.
    pub omitted: Vec<Omission>,
}

impl RestoreReport {
    /// Whether the provider had everything already.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.imports.is_empty()
    }
}

impl From<RestorePlan> for RestoreReport {
    fn from(plan: RestorePlan) -> Self {
        let RestorePlan { session, level, files, imports, in_place, collisions, omitted, .. } = plan;
        Self { session, level, files, imports, in_place, collisions, omitted }
    }
}

/// One Console turn: a provider's process with no terminal. Give either `provider` and `folder`, or `session`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct RunTurn {
    /// What the provider is to do.
    pub prompt: String,
    /// Starts a session of this provider, in `folder`.
    pub provider: Option<String>,
    /// An absolute path. With `session` it is by default the one that the session last ran in.
    #[schemars(with = "Option<String>")]
    pub folder: Option<Utf8PathBuf>,
    /// The id or the name of the machine that has `folder`; by default, the machine that is asked.
    pub machine: Option<String>,
    /// Goes on with this session.
    pub session: Option<String>,
    /// Goes on in a copy of that session.
    #[serde(default)]
    pub fork: bool,
    /// The agent to run as, from this turn on.
    pub agent: Option<String>,
    /// The model, from this turn on.
    pub model: Option<String>,
    /// Texts to give the model after the prompt.
    #[serde(default)]
    pub context: Vec<String>,
    /// Arguments for the provider's CLI. Only a restriction outlasts this turn.
    #[serde(default)]
    pub args: Vec<String>,
    /// A name for this turn. A repeat under it joins the first, and starts nothing.
    pub request_id: Option<String>,
}

/// Starts a Console turn, and does not wait for its end.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct StartTurn(pub RunTurn);
