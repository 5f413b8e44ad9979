//! An agent that is named only in the settings.

use std::fs::File;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_control::{Error, Program, Result, Streams, WithDriver};
use longhouse_core::control::Level;
use longhouse_core::{
    ArchiveSource, Checkpoint, Discovery, Environment, Installation, Invocation, NativeId, Originals, Part, Problem,
    Provider, ProviderId, RecordSink, RestoreStep, Restorer, RestorerError, SourceError, Summary,
};

use super::driver::Declaration;
use super::stream::{Line, Messages};
use super::{AcpAgent, AcpDriver, FAMILY, Launch};
use crate::common::{files, process};

/// Any ACP agent, given by its command line. Its provider's id is `acp-NAME`.
#[derive(Clone, Debug)]
pub struct ConfiguredAgent {
    /// The id of the mode to work in. By default it is the agent's asking mode.
    pub mode: Option<String>,
    /// In place of the default [`AcpAgent::timeout`].
    pub timeout: Option<Duration>,
    provider: ProviderId,
    program: String,
    args: Vec<String>,
    search_path: String,
    streams: Streams,
}

impl ConfiguredAgent {
    /// The agent that `command` starts. `state` is the folder in which control keeps its records.
    pub fn new(name: &str, command: Vec<String>, environment: &Environment, state: &Utf8Path) -> Self {
        let provider = ProviderId::new(format!("{FAMILY}-{name}"));
        let mut words = command.into_iter().map(|word| match word.strip_prefix("~/") {
            Some(path) => environment.home().join(path).into_string(),
            None => word,
        });
        Self {
            mode: None,
            timeout: None,
            program: words.next().unwrap_or_default(),
            args: words.collect(),
            search_path: environment.variable("PATH").unwrap_or_default().to_owned(),
            streams: Streams::new(state, &provider),
            provider,
        }
    }

    /// Its provider, with the driver and the reader of its streams.
    pub fn into_provider(self) -> Provider {
        let provider = reader(self.provider.clone(), self.streams.clone());
        provider.with_installation(self.clone()).with_restorer(self.clone()).with_driver(AcpDriver::new(self))
    }
}

/// A provider that can only be read, for each agent that has streams in control's `state` folder. Its setting may
/// have been removed before all of them were imported.
pub fn recorded_agents(state: &Utf8Path) -> Vec<Provider> {
    let mut ids = Streams::providers(state);
    ids.retain(|id| id.as_str().starts_with(&format!("{FAMILY}-")));
    ids.into_iter().map(|id| reader(id.clone(), Streams::new(state, &id))).collect()
}

fn reader(id: ProviderId, streams: Streams) -> Provider {
    Provider::new(id, Messages).with_source(StreamFiles(streams))
}

impl AcpAgent for ConfiguredAgent {
    fn provider(&self) -> ProviderId {
        self.provider.clone()
    }

    fn command(&self, launch: &Launch<'_>) -> Result<Program> {
        let missing = || format!("`{}` is not found; install it, or correct `command` in the settings", self.program);
        let path = self.program().ok_or_else(|| Error::Failed(missing()))?;
        Ok(Program::new(path).args(&self.args).args(launch.args))
    }

    /// Only the agent knows whether it still has the conversation, and it says so when asked to open it.
    fn native_state(&self, _: &Environment, session: &NativeId) -> Option<Utf8PathBuf> {
        Some(self.streams.path(session))
    }

    fn mode(&self) -> Option<&str> {
        self.mode.as_deref()
    }

    fn may_not_ask(&self) -> bool {
        true
    }

    fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(AcpDriver::DEFAULT_TIMEOUT)
    }

    fn has_reader(&self) -> bool {
        false
    }

    fn can_resume(&self) -> bool {
        Declaration::read(&self.streams).is_none_or(|declared| declared.can_resume)
    }
}

impl Installation for ConfiguredAgent {
    fn program(&self) -> Option<Utf8PathBuf> {
        process::find(&self.program, &self.search_path)
    }

    /// The program may be an interpreter, so it is not asked.
    fn version(&self, _: &Utf8Path) -> Result<String, Problem> {
        Ok(Declaration::read(&self.streams).and_then(|declared| declared.version).unwrap_or_else(|| "unknown".into()))
    }
}

impl Restorer for ConfiguredAgent {
    fn level(&self) -> Level {
        Level::Unproven
    }

    /// The stream is put back so that a resume adds to it. The agent's own files were never kept.
    fn steps(&self, session: &NativeId, kept: &dyn Originals) -> Result<Vec<RestoreStep>, RestorerError> {
        let root = self.streams.folder();
        Ok(kept.parts(session)?.into_iter().map(|original| RestoreStep::put_back(original.part, root)).collect())
    }

    fn resume(&self, _: &Summary, _: &Utf8Path, _: &dyn Originals) -> Result<Invocation, RestorerError> {
        Ok(Invocation::new([]))
    }

    fn has_terminal_ui(&self) -> bool {
        false
    }
}

struct StreamFiles(Streams);

fn is_stream(path: &Utf8Path) -> bool {
    path.extension() == Some("jsonl")
}

impl ArchiveSource for StreamFiles {
    fn discover(&self) -> Discovery {
        let mut found = Discovery::default();
        files::walk(self.0.folder(), 1, &is_stream, &mut found);
        found
    }

    fn locations(&self) -> Option<Vec<Utf8PathBuf>> {
        Some(vec![self.0.folder().to_owned()])
    }

    fn source_for(&self, changed: &Utf8Path) -> Option<Utf8PathBuf> {
        (changed.parent() == Some(self.0.folder()) && is_stream(changed)).then(|| changed.to_owned())
    }

    fn read(
        &self,
        path: &Utf8Path,
        _: Option<&Checkpoint>,
        sink: &mut dyn RecordSink,
    ) -> Result<Option<Checkpoint>, SourceError> {
        for line in files::lines(File::open(path)?) {
            let line = line?;
            if let Some(opened) = serde_json::from_slice::<Line<'_>>(&line).ok().and_then(|line| line.opened) {
                let part = Part::transcript(opened.session, "stream.jsonl").at(path.file_name().unwrap_or_default());
                files::offer(path, &part, sink)?;
                break;
            }
        }
        Ok(None)
    }
}
