//! What a world must know about a provider.

use std::ops::Deref;
use std::sync::Arc;

use longhouse_core::{Provider, ProviderId};

use crate::background::Scenario;
use crate::model::{Dialect, Request};
use crate::{AccountConfig, CliConfig, Permissions, WorldSetup};

/// How to make one provider's CLI start in an empty home, and talk to the scripted model.
///
/// Attach it to its provider with [`WithProfile::with_profile`]. [`support`](crate::support) has what
/// most profiles need.
pub trait Profile: Send + Sync {
    /// The provider.
    fn provider(&self) -> ProviderId;

    /// The CLI's file name.
    fn program(&self) -> &'static str;

    /// The `longhouse` command that launches it.
    fn launcher(&self) -> &'static str {
        self.program()
    }

    /// Whether the program only imitates the CLI. Its proofs then raise no capability's level.
    fn is_stand_in(&self) -> bool {
        false
    }

    /// Whether its driver makes a health check, and so can tell when it has frozen.
    fn has_health_check(&self) -> bool {
        false
    }

    /// Whether a resumed session reports nothing before a prompt is typed at its terminal.
    fn is_silent_until_prompted(&self) -> bool {
        false
    }

    /// Whether a send starts a turn. If not, it is queued until the end of one that the person starts.
    fn send_starts_a_turn(&self) -> bool {
        true
    }

    /// Whether the model can put a question to the person in a Helm session.
    fn asks_questions(&self) -> bool {
        true
    }

    /// The CLI's arguments for a detached launch in which it never asks, if no setting can arrange that.
    fn allowing_arguments(&self) -> &'static [&'static str] {
        &[]
    }

    /// The CLI's own id for the turn that made a request, if it sends one.
    fn turn_of(&self, _request: &Request) -> Option<String> {
        None
    }

    /// How to use a person's own login and model instead, if that can be done.
    fn account(&self) -> Option<AccountConfig> {
        None
    }

    /// The interpreter that some distributions of the CLI look for on `PATH`.
    fn interpreter(&self) -> Option<&'static str> {
        None
    }

    /// The scenario that proves the background work that the provider reports, if it reports any.
    fn background_scenario(&self) -> Option<Scenario> {
        None
    }

    /// How to drive the CLI's own terminal UI, if it has one.
    fn terminal_ui(&self) -> Option<TerminalUi> {
        None
    }

    /// The hosts, as `name:port`, that the CLI tries to reach whatever its settings. A world refuses them.
    fn unavoidable_hosts(&self) -> &[&str] {
        &[]
    }

    /// The files and variables with which the CLI needs no onboarding, login or network.
    fn config(&self, setup: &WorldSetup) -> CliConfig;

    /// The arguments that run `prompt` as one turn, print the reply and exit.
    fn one_shot(&self, prompt: &str) -> Vec<String>;

    /// How the model is to speak to this CLI.
    fn dialect(&self, permissions: Permissions) -> Box<dyn Dialect>;
}

/// What it takes to start a terminal UI on a prompt, and to see that it has opened a dialog.
#[derive(Clone, Copy, Debug)]
pub struct TerminalUi {
    /// The argument that comes before a first prompt.
    pub prompt_flag: &'static str,
    /// A word that its permission dialog shows.
    pub permission_word: &'static str,
    /// Whether the model can ask a question in the mode that the UI starts in.
    pub asks_questions: bool,
}

/// Lets a [`Provider`] carry its [`Profile`].
pub trait WithProfile {
    /// Attaches the profile of the provider's real CLI. Do not attach a stand-in's, which would then be
    /// applied to the real one.
    #[must_use]
    fn with_profile(self, profile: impl Profile + 'static) -> Self;

    /// Its profile, if its CLI can be qualified on this machine.
    fn profile(&self) -> Option<Arc<dyn Profile>>;
}

impl WithProfile for Provider {
    fn with_profile(self, profile: impl Profile + 'static) -> Self {
        debug_assert_eq!(&profile.provider(), self.id(), "the profile is another provider's");
        self.with_extension::<Arc<dyn Profile>>(Arc::new(profile))
    }

    fn profile(&self) -> Option<Arc<dyn Profile>> {
        self.extension().cloned()
    }
}

/// A reference or an `Arc` can be given wherever a profile is asked for.
#[deny(clippy::missing_trait_methods)]
impl<P: Deref<Target: Profile> + Send + Sync> Profile for P {
    fn provider(&self) -> ProviderId {
        self.deref().provider()
    }

    fn program(&self) -> &'static str {
        self.deref().program()
    }

    fn launcher(&self) -> &'static str {
        self.deref().launcher()
    }

    fn is_stand_in(&self) -> bool {
        self.deref().is_stand_in()
    }

    fn has_health_check(&self) -> bool {
        self.deref().has_health_check()
    }

    fn is_silent_until_prompted(&self) -> bool {
        self.deref().is_silent_until_prompted()
    }

    fn send_starts_a_turn(&self) -> bool {
        self.deref().send_starts_a_turn()
    }

    fn asks_questions(&self) -> bool {
        self.deref().asks_questions()
    }

    fn allowing_arguments(&self) -> &'static [&'static str] {
        self.deref().allowing_arguments()
    }

    fn turn_of(&self, request: &Request) -> Option<String> {
        self.deref().turn_of(request)
    }

    fn account(&self) -> Option<AccountConfig> {
        self.deref().account()
    }

    fn interpreter(&self) -> Option<&'static str> {
        self.deref().interpreter()
    }

    fn background_scenario(&self) -> Option<Scenario> {
        self.deref().background_scenario()
    }

    fn terminal_ui(&self) -> Option<TerminalUi> {
        self.deref().terminal_ui()
    }

    fn unavoidable_hosts(&self) -> &[&str] {
        self.deref().unavoidable_hosts()
    }

    fn config(&self, setup: &WorldSetup) -> CliConfig {
        self.deref().config(setup)
    }

    fn one_shot(&self, prompt: &str) -> Vec<String> {
        self.deref().one_shot(prompt)
    }

    fn dialect(&self, permissions: Permissions) -> Box<dyn Dialect> {
        self.deref().dialect(permissions)
    }
}
