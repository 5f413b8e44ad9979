//! The one behaviour suite. It names no provider: declaring an action enrols a provider in that
//! action's checks, and not declaring it enrols the provider in the check of its refusal.

mod archive;
pub mod background;
mod console;
mod faults;
mod input;
mod lifecycle;
mod pauses;
mod refusals;
mod turns;

use longhouse_core::control::{Action, Capability};
use longhouse_core::{Provider, Registry};
use longhouse_proof::{Digest, Requirement, capability_name};

use self::background::Recording;
use crate::harness::{CheckResult, Harness, supports};
use crate::{Permissions, Profile, WithProfile};

/// Raise it when a change to the checks means that older proofs must no longer count.
pub(crate) const REVISION: u32 = 1;

/// Checks that run in one world, in order, and share its sessions.
#[derive(Clone, Copy)]
pub struct Scenario {
    pub(crate) name: &'static str,
    pub(crate) permissions: Permissions,
    pub(crate) checks: &'static [Check],
    /// The source code of its checks, if that lies outside this crate.
    source: &'static str,
}

/// One assertion of a scenario.
#[derive(Clone, Copy)]
pub struct Check {
    pub(crate) assertion: &'static str,
    pub(crate) about: About,
    /// Without these actions it does not apply.
    needs: &'static [Action],
    /// It does not apply to a CLI that cannot ask questions.
    needs_questions: bool,
    /// It can show nothing if this earlier check has not passed.
    pub(crate) after: Option<&'static str>,
    body: Body,
}

#[derive(Clone, Copy)]
enum Body {
    /// It drives the CLI.
    Live(fn(&mut Harness) -> CheckResult),
    /// It judges what an earlier check recorded.
    Oracle(fn(&Recording) -> CheckResult),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum About {
    /// The action works.
    Action(Action),
    /// The action is refused.
    Refusal(Action),
    /// Something that is not an action, and is shown as a capability of this name.
    Fact(&'static str),
    /// The host serves the background work that the provider reports. A negative control breaks this.
    ServedJobs,
    /// Longhouse's own conduct, on which no capability's level depends.
    Robustness,
}

impl About {
    /// The capability whose level depends on it.
    pub(crate) fn capability(self) -> Option<String> {
        match self {
            Self::Action(action) => Some(capability_name(action)),
            Self::Fact(name) => Some(name.to_owned()),
            Self::ServedJobs => Some(background::CAPABILITY.to_owned()),
            Self::Refusal(_) | Self::Robustness => None,
        }
    }
}

impl Check {
    pub(crate) const fn new(about: About, assertion: &'static str, run: fn(&mut Harness) -> CheckResult) -> Self {
        Self::with_body(about, assertion, Body::Live(run))
    }

    const fn with_body(about: About, assertion: &'static str, body: Body) -> Self {
        Self { assertion, about, needs: &[], needs_questions: false, after: None, body }
    }

    pub(crate) fn run(&self, harness: &mut Harness) -> CheckResult {
        match self.body {
            Body::Live(run) => run(harness),
            Body::Oracle(judge) => judge(&Recording::read(&harness.evidence)?),
        }
    }

    const fn needs(self, needs: &'static [Action]) -> Self {
        Self { needs, ..self }
    }

    pub(crate) const fn after(self, earlier: &'static str) -> Self {
        Self { after: Some(earlier), ..self }
    }
}

const fn works(action: Action, assertion: &'static str, run: fn(&mut Harness) -> CheckResult) -> Check {
    Check::new(About::Action(action), assertion, run)
}

const fn refused(action: Action, assertion: &'static str, run: fn(&mut Harness) -> CheckResult) -> Check {
    Check::new(About::Refusal(action), assertion, run)
}

const SEND: &str = "send_arrives";
const ARCHIVE: Check = Check::new(About::Fact("archive"), "archive_is_whole", archive::is_whole);

const HELM: Scenario = Scenario {
    name: "helm",
    permissions: Permissions::Allowed,
    source: "",
    checks: &[
        works(Action::Launch, "launch_takes_keys", lifecycle::launch),
        refused(Action::Launch, "launch_is_refused", refusals::launch),
        works(Action::Send, SEND, input::arrives),
        refused(Action::Send, "send_is_refused", refusals::send),
        works(Action::Send, "send_twice_runs_once", input::runs_once).after(SEND),
        works(Action::Send, "send_keeps_text_as_text", input::stays_text).after(SEND),
        works(Action::Send, "send_spares_a_draft", input::spares_a_draft).after(SEND).needs(&[Action::Launch]),
        works(Action::Send, "send_never_steers", turns::send_never_steers).after(SEND),
        works(Action::Steer, "steer_joins_the_turn", turns::steer).after(SEND),
        refused(Action::Steer, "steer_is_refused", refusals::steer),
        works(Action::Interrupt, "interrupt_stops_the_turn", turns::interrupt).after(SEND),
        refused(Action::Interrupt, "interrupt_is_refused", refusals::interrupt),
        refused(Action::Answer, "answer_is_refused", refusals::answer),
        works(Action::Reattach, "reattach_after_a_killed_terminal", lifecycle::reattach).after(SEND),
        refused(Action::Reattach, "reattach_is_refused", refusals::reattach),
        refused(Action::Terminate, "terminate_is_refused", refusals::terminate),
        works(Action::Terminate, "terminate_ends_every_process", lifecycle::terminate),
        works(Action::Resume, "resume_continues_once", lifecycle::resume).after(SEND).needs(&[Action::Terminate]),
        refused(Action::Resume, "resume_is_refused", refusals::resume),
        ARCHIVE,
    ],
};

const DETACHED: Scenario = Scenario {
    name: "detached",
    permissions: Permissions::Asked,
    source: "",
    checks: &[
        works(Action::DetachedLaunch, "detached_launch_is_ready", lifecycle::detached_launch),
        refused(Action::DetachedLaunch, "detached_launch_is_refused", refusals::detached_launch),
        works(Action::Answer, "allow_runs_the_command", pauses::allow),
        Check { needs_questions: true, ..works(Action::Answer, "answer_reaches_the_model", pauses::question) },
        works(Action::Answer, "deny_runs_nothing", pauses::deny),
        ARCHIVE.needs(&[Action::Answer]),
    ],
};

const CONSOLE: Scenario = Scenario {
    name: "console",
    permissions: Permissions::Allowed,
    source: "",
    checks: &[
        works(Action::Console, "console_continues_and_runs_once", console::two_turns),
        refused(Action::Console, "console_is_refused", refusals::console),
        ARCHIVE.needs(&[Action::Console]),
    ],
};

/// It tests Longhouse more than the CLI, so it is run only when it is asked for.
pub(crate) const FAULTS: Scenario = Scenario {
    name: "faults",
    permissions: Permissions::Allowed,
    source: "",
    checks: &[
        Check::new(About::Robustness, "frozen_provider_ends_nothing", faults::frozen).needs(&[Action::Terminate]),
        Check::new(About::Robustness, "killed_supervisor_replays_nothing", faults::supervisor)
            .needs(&[Action::Terminate]),
        Check::new(About::Robustness, "killed_provider_ends_the_run", faults::provider).needs(&[Action::Terminate]),
    ],
};

impl Scenario {
    /// The digest of the code that judges it: this crate's, and the scenario's own.
    pub(crate) fn oracle_digest(&self) -> Digest {
        Digest::of([SHARED_SOURCE, self.source].concat())
    }

    /// The checks that a provider with this capability and profile is enrolled in.
    pub(crate) fn enrolled(&self, capability: &dyn Capability, profile: Option<&dyn Profile>) -> Vec<Check> {
        let has = |&action: &Action| supports(capability, action);
        let applies = |check: &Check| match check.about {
            About::Action(action) => has(&action),
            About::Refusal(action) => !has(&action),
            About::Fact(_) | About::ServedJobs | About::Robustness => true,
        };
        let is_controlled = Action::ALL.iter().any(has);
        self.checks
            .iter()
            .copied()
            .filter(|check| is_controlled && applies(check) && check.needs.iter().all(has))
            .filter(|check| !check.needs_questions || profile.is_none_or(Profile::asks_questions))
            .collect()
    }
}

/// The scenarios on which a provider's levels depend.
pub(crate) fn scenarios(profile: Option<&dyn Profile>) -> Vec<Scenario> {
    let mut all = vec![HELM, DETACHED, CONSOLE];
    all.extend(profile.and_then(Profile::background_scenario));
    all
}

/// All that has to be proved of these providers, by the actions that they declare and by their profiles.
pub fn requirements(registry: &Registry) -> Vec<Requirement> {
    registry.iter().flat_map(requirements_of).collect()
}

fn requirements_of(provider: &Provider) -> Vec<Requirement> {
    let mut requirements = Vec::new();
    let profile = provider.profile();
    for scenario in scenarios(profile.as_deref()) {
        for check in scenario.enrolled(provider.capability(), profile.as_deref()) {
            let Some(capability) = check.about.capability() else { continue };
            let mut requirement = Requirement::new(provider.id().clone(), capability, scenario.name, check.assertion);
            requirement.minimum_revision = REVISION;
            requirements.push(requirement);
        }
    }
    requirements
}

/// The code of this crate that judges.
const SHARED_SOURCE: &str = concat!(
    include_str!("../harness/host.rs"),
    include_str!("../harness/mod.rs"),
    include_str!("../harness/prompts.rs"),
    include_str!("../harness/session.rs"),
    include_str!("archive.rs"),
    include_str!("background.rs"),
    include_str!("console.rs"),
    include_str!("faults.rs"),
    include_str!("input.rs"),
    include_str!("lifecycle.rs"),
    include_str!("pauses.rs"),
    include_str!("refusals.rs"),
    include_str!("turns.rs"),
);

#[cfg(test)]
mod tests {
    use longhouse_core::control::{Level, Mode, Support};

    use super::*;

    struct AllBut(Action);

    impl Capability for AllBut {
        fn support(&self, _: Mode, action: Action) -> Support {
            if action == self.0 {
                Support::No { reason: "it cannot" }
            } else {
                Support::Yes { mechanism: "somehow", level: Level::Unproven }
            }
        }
    }

    #[test]
    fn the_digest_covers_a_scenarios_own_oracles() {
        let digest = |source| Scenario::background("jobs", &[], source).oracle_digest();
        assert_ne!(digest("fn judge() {}"), digest("fn judge() { }"));
    }

    #[test]
    fn every_yes_is_proved_and_every_no_is_refused() {
        for &lacking in Action::ALL {
            let checks: Vec<_> = scenarios(None).iter().flat_map(|it| it.enrolled(&AllBut(lacking), None)).collect();
            let has = |about| checks.iter().any(|check| check.about == about);
            // A run has to be ended before it can be resumed.
            for &action in Action::ALL.iter().filter(|&&it| (lacking, it) != (Action::Terminate, Action::Resume)) {
                let enrolled = (has(About::Action(action)), has(About::Refusal(action)));
                assert_eq!(enrolled, (action != lacking, action == lacking), "{action:?} without {lacking:?}");
            }
        }
    }
}
