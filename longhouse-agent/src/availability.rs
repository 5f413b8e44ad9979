//! What each provider has on this machine. All are asked at once, so a slow one delays no other.

use std::collections::{BTreeMap, BTreeSet};
use std::{panic, thread};

use camino::{Utf8Path, Utf8PathBuf};
use jiff::Timestamp;
use longhouse_control::WithDriver;
use longhouse_core::control::{Action, Mode};
use longhouse_core::{Agents, Discovery, Problem, Provider, ProviderId};
use longhouse_proof::{CellState, Evaluation, ProofStore, capability_name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Machine;

/// One provider on this machine. Its storage and its CLI are separate facts.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Availability {
    /// The provider.
    pub provider: ProviderId,
    /// Whether it has written any file or database that is archived.
    pub storage: bool,
    /// Whether its reader has never been run beside the program whose files it reads.
    #[serde(default)]
    pub unproven_reader: bool,
    /// Whether its program was found.
    pub cli: bool,
    /// Where that program is.
    #[schemars(with = "Option<String>")]
    pub program: Option<Utf8PathBuf>,
    /// What the program says that its version is.
    pub version: Option<String>,
    /// The oldest version that can be launched, if the program is older than that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub needs_version: Option<String>,
    /// How well each action has been shown to work, whether or not the program is here.
    pub capabilities: BTreeMap<Action, CellState>,
    /// The actions whose level rests on proofs kept here. The others show the level of the release.
    pub judged_here: BTreeSet<Action>,
    /// The version of the CLI on which the release was tested.
    pub tested_version: Option<String>,
    /// What those proofs say of things other than actions, such as `archive`.
    pub facts: BTreeMap<String, CellState>,
    /// Storage that could not be looked at, and a program that hung or failed.
    pub problems: Vec<Problem>,
}

impl Availability {
    /// Looks at a provider's storage, and runs its program to learn the version.
    pub fn of(provider: &Provider) -> Self {
        Self::with_storage(provider, provider.source().map(|source| source.discover()).unwrap_or_default())
    }

    fn with_storage(provider: &Provider, found: Discovery) -> Self {
        let mut problems = found.problems;
        let program = provider.program();
        let version = provider.installation().zip(program.as_ref()).and_then(|(installation, program)| {
            installation.version(program).map_err(|problem| problems.push(problem)).ok()
        });
        let level = |&action| {
            let mode = if action == Action::Console { Mode::Console } else { Mode::Helm };
            (action, provider.capability().support(mode, action).level().into())
        };
        Self {
            provider: provider.id().clone(),
            storage: !found.sources.is_empty(),
            unproven_reader: provider.has_unproven_reader(),
            cli: program.is_some(),
            program,
            needs_version: version.as_deref().and_then(|version| unmet_minimum_version(provider, version)),
            version,
            capabilities: Action::ALL.iter().map(level).collect(),
            judged_here: BTreeSet::new(),
            tested_version: provider.capability().tested_version().map(String::from),
            facts: BTreeMap::new(),
            problems,
        }
    }

    fn judge_by(&mut self, evaluation: &Evaluation) {
        let charts = evaluation.certification.providers.iter().filter(|chart| chart.provider == self.provider);
        for (name, cell) in charts.flat_map(|chart| &chart.capabilities).filter(|(_, cell)| cell.is_tried()) {
            if let Some(&action) = Action::ALL.iter().find(|&&action| capability_name(action) == *name) {
                self.capabilities.insert(action, cell.state);
                self.judged_here.insert(action);
            } else {
                self.facts.insert(name.clone(), cell.state);
            }
        }
    }
}

impl Machine {
    /// Every provider's availability, in the order of the registry, with the levels that
    /// proofs of its installed version give.
    pub fn availability(&self) -> Vec<Availability> {
        let excluded = self.excluded_providers();
        let mut all = at_once(self.registry().iter(), |provider| match excluded.contains(provider.id()) {
            true => Availability::with_storage(provider, Discovery::default()),
            false => Availability::of(provider),
        });
        let installed = all.iter().filter_map(|found| Some((found.provider.clone(), found.version.clone()?)));
        let criteria = installed.fold(self.criteria(), |criteria, (id, version)| criteria.installed(id, version));
        let file = self.proofs_file();
        match ProofStore::open_to_read(&file).and_then(|store| store.evaluate(&criteria, Timestamp::now())) {
            Ok(evaluation) => all.iter_mut().for_each(|found| found.judge_by(&evaluation)),
            Err(error) => all.iter_mut().take(1).for_each(|found| found.problems.push(Problem::new(&file, &error))),
        }
        all
    }

    /// The agents of a session that starts in `folder`, for every provider that has agents, or `only` for one.
    pub fn agents(&self, folder: &Utf8Path, only: Option<&ProviderId>) -> Vec<(ProviderId, Agents)> {
        let wanted = self.registry().iter().filter(|provider| only.is_none_or(|only| only == provider.id()));
        let listed = at_once(wanted, |provider| Some((provider.id().clone(), provider.agents()?.agents(folder))));
        listed.into_iter().flatten().collect()
    }
}

/// The oldest version that can be launched, if `version` is before it.
fn unmet_minimum_version(provider: &Provider, version: &str) -> Option<String> {
    let oldest = provider.driver()?.oldest_version()?;
    let numbers =
        version.split(|character: char| !character.is_ascii_digit()).map_while(|word| word.parse::<u32>().ok());
    let is_older = numbers.chain([0; 3]).take(3).lt(oldest);
    is_older.then(|| oldest.map(|number| number.to_string()).join("."))
}

fn at_once<'a, T: Send>(providers: impl Iterator<Item = &'a Provider>, ask: impl Fn(&Provider) -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let asking: Vec<_> = providers.map(|provider| scope.spawn(|| ask(provider))).collect();
        asking.into_iter().map(|thread| thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause))).collect()
    })
}
