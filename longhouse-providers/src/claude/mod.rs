//! Claude Code: a JSONL transcript for each session and subagent, with sidecar files beside it.
//!
//! `roots` and `layout` name the files, and `source` reads them. `decode` says what each record means.
//! `arrange` puts a session together: `copies` joins its files, and `thread` finds what was abandoned.

#[cfg(feature = "agents")]
mod agents;
mod arrange;
#[cfg(feature = "control")]
mod console;
mod content;
mod copies;
mod decode;
#[cfg(feature = "demo")]
pub(crate) mod demo;
mod edits;
mod feedback;
#[cfg(feature = "control")]
mod helm;
mod history;
mod layout;
mod link;
mod loose;
mod markup;
#[cfg(feature = "qualify")]
mod profile;
mod queue;
mod restore;
mod roots;
mod sidecars;
mod source;
mod subagents;
mod thread;
mod titles;
mod tokens;
mod tool_text;
mod tools;
mod usage;
#[cfg(feature = "control")]
mod user_settings;
mod user_text;
mod window;
mod wire;
#[cfg(feature = "control")]
mod writer;

use camino::Utf8PathBuf;
#[cfg(feature = "control")]
use longhouse_control::WithDriver;
use longhouse_core::{
    Environment, Event, Evidence, KeptError, Output, Provider, ProviderId, Record, Renderer, Unreadable,
};
#[cfg(feature = "qualify")]
use longhouse_qualify::WithProfile;

#[cfg(feature = "control")]
pub use self::helm::ClaudeDriver;
use self::layout::Kind;
#[cfg(feature = "qualify")]
pub use self::profile::ClaudeProfile;
use crate::common::installation::OnPath;

/// Claude Code, with its files under `$CLAUDE_CONFIG_DIR` or else `~/.claude`, and those of the desktop app.
pub fn provider(environment: &Environment) -> Provider {
    let root = root(environment);
    let provider =
        Provider::new(ProviderId::new("claude"), Claude).with_installation(OnPath::new("claude", environment));
    #[cfg(feature = "agents")]
    let provider = provider.with_agents(agents::Definitions { root: root.clone(), home: environment.home().into() });
    #[cfg(feature = "control")]
    let provider = provider.with_driver(ClaudeDriver);
    #[cfg(feature = "qualify")]
    let provider = provider.with_profile(ClaudeProfile);
    provider
        .with_source(source::Files::new(environment))
        .with_roots(root.clone(), source::Files::at)
        .with_restorer(restore::Restore { root, home: environment.home().into() })
}

fn root(environment: &Environment) -> Utf8PathBuf {
    environment.folder("CLAUDE_CONFIG_DIR", ".claude")
}

/// Where a title comes from, weakest first.
#[derive(Clone, Copy)]
enum TitleRank {
    Generated,
    TitleFile,
    Custom,
}

type Out<'a> = Output<'a, link::Link>;

struct Claude;

impl Renderer for Claude {
    const VERSION: u32 = 2;
    type State = decode::State;
    type Link = link::Link;

    fn decode(&self, record: &Record<'_>, state: &mut Self::State, out: &mut Out<'_>) -> Result<(), Unreadable> {
        match Kind::of(record.part) {
            Kind::Transcript => return decode::record(record, state, out),
            Kind::History => history::decode(record, out)?,
            Kind::AgentMeta => sidecars::agent_meta(record, out)?,
            Kind::Title => sidecars::title(record, out)?,
            Kind::PersistedOutput => sidecars::persisted_output(record, out),
            Kind::Unshown => {}
        }
        Ok(())
    }

    fn arrange(&self, evidence: &Evidence<'_, Self>) -> Result<Vec<Event>, KeptError> {
        arrange::session(evidence)
    }

    fn appends_locally(&self, old: &[link::Entry], new: &[link::Entry]) -> bool {
        window::appends_locally(old, new)
    }
}
