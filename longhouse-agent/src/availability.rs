//! What each provider has on this machine. All are asked at once, so a slow one delays no other.

use std::collections::BTreeMap;
use std::{panic, thread};

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::control::{Action, Level, Mode};
use longhouse_core::{Agents, Problem, Provider, ProviderId};
use serde::Serialize;

use crate::Machine;

/// One provider on this machine. Its storage and its CLI are separate facts.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Availability {
    /// The provider.
    pub provider: ProviderId,
    /// Whether it has written any file or database that is archived.
    pub storage: bool,
    /// Whether its program was found.
    pub cli: bool,
    /// Where that program is.
    pub program: Option<Utf8PathBuf>,
    /// What the program says that its version is.
    pub version: Option<String>,
    /// How well each action has been shown to work, whether or not the program is here.
    pub capabilities: BTreeMap<Action, Level>,
    /// Storage that could not be looked at, and a program that hung or failed.
    pub problems: Vec<Problem>,
}

impl Availability {
    /// Looks at a provider's storage, and runs its program to learn the version.
    pub fn of(provider: &Provider) -> Self {
        let found = provider.source().map(|source| source.discover()).unwrap_or_default();
        let mut problems = found.problems;
        let program = provider.program();
        let version = provider.installation().zip(program.as_ref()).and_then(|(installation, program)| {
            installation.version(program).map_err(|problem| problems.push(problem)).ok()
        });
        let level = |&action| {
            let mode = if action == Action::Console { Mode::Console } else { Mode::Helm };
            (action, provider.capability().support(mode, action).level())
        };
        Self {
            provider: provider.id().clone(),
            storage: !found.sources.is_empty(),
            cli: program.is_some(),
            program,
            version,
            capabilities: Action::ALL.iter().map(level).collect(),
            problems,
        }
    }
}

impl Machine {
    /// Every provider's availability, in the order of the registry.
    pub fn availability(&self) -> Vec<Availability> {
        at_once(self.registry().iter(), Availability::of)
    }

    /// The agents of a session that starts in `folder`, for every provider that has agents, or `only` for one.
    pub fn agents(&self, folder: &Utf8Path, only: Option<&ProviderId>) -> Vec<(ProviderId, Agents)> {
        let wanted = self.registry().iter().filter(|provider| only.is_none_or(|only| only == provider.id()));
        let listed = at_once(wanted, |provider| Some((provider.id().clone(), provider.agents()?.agents(folder))));
        listed.into_iter().flatten().collect()
    }
}

fn at_once<'a, T: Send>(providers: impl Iterator<Item = &'a Provider>, ask: impl Fn(&Provider) -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let asking: Vec<_> = providers.map(|provider| scope.spawn(|| ask(provider))).collect();
        asking.into_iter().map(|thread| thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause))).collect()
    })
}
