//! The settings that a session keeps from one run to the next, so that a resume never gives it more
//! permissions or another profile.

mod options;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::Environment;
use longhouse_core::control::{Binding, Mode};
use serde::{Deserialize, Serialize};

pub use self::options::KeptOption;
pub(crate) use self::options::Options;
use crate::{Control, Driver, Result, console, driver};

/// The settings that a session's next run starts with, whether it is a resume or a Console turn.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct KeptSettings {
    /// The folder that it last ran in, if a resume chose it or the provider reported it.
    #[schemars(with = "Option<String>")]
    pub folder: Option<Utf8PathBuf>,
    /// Its restrictions and its permission mode, as arguments for the provider's CLI.
    pub args: Vec<String>,
    /// The variables that chose its profile. One that was unset is `None`.
    pub variables: BTreeMap<String, Option<String>>,
}

impl KeptSettings {
    /// The full argument list of a run: the kept arguments that `args` does not replace, then `args`.
    /// `agent` holds the arguments for the agent that an earlier Console turn chose.
    fn args_for(&self, options: Options, mode: Mode, agent: &[String], args: &[String], cwd: &Utf8Path) -> Vec<String> {
        let mut kept = options.not_replaced(&self.args, agent, cwd);
        // A Console turn's own command already has its agent.
        if mode != Mode::Console {
            kept.extend_from_slice(agent);
        }
        kept.retain(|word| options.applies(word, mode));
        [&options.not_replaced(&kept, args, cwd), args].concat()
    }

    /// Stores those of a run's arguments that later runs inherit.
    fn keep(&mut self, options: Options, mode: Mode, args: &[String], cwd: &Utf8Path) {
        let inherited = options.inherited(args, cwd, mode);
        if mode == Mode::Console {
            options.narrow(&mut self.args, inherited);
        } else {
            self.args = [options.not_replaced(&self.args, args, cwd), inherited].concat();
        }
    }

    /// Returns the full argument list of a run that is given `args`, and updates these settings for the next run.
    pub(crate) fn begin_run(
        &mut self,
        driver: &dyn Driver,
        mode: Mode,
        agent: Option<&str>,
        args: &[String],
        cwd: &Utf8Path,
    ) -> Vec<String> {
        let options = Options(driver.kept_options());
        let agent = match (driver.console(), agent) {
            (Some(console), Some(agent)) => console.agent_args(agent),
            _ => Vec::new(),
        };
        let whole = self.args_for(options, mode, &agent, args, cwd);
        self.keep(options, mode, args, cwd);
        whole
    }

    /// Notes the profile of a run that has this environment, and starts in `cwd`.
    pub(crate) fn note_profile(&mut self, driver: &dyn Driver, environment: &Environment, cwd: &Utf8Path) {
        for &name in driver.profile_variables() {
            // A relative folder would name another place from the next run's folder.
            let is_folder = name.ends_with("_DIR") || name.ends_with("_HOME");
            let value = environment.variable(name).map(|value| {
                if is_folder && !value.starts_with('~') { cwd.join(value).into_string() } else { value.to_owned() }
            });
            self.variables.insert(name.to_owned(), value);
        }
    }

    /// Gives a helper, and so the provider, the session's profile.
    pub(crate) fn apply_profile(&self, command: &mut tokio::process::Command) {
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }

    /// `environment`, with the session's profile in place of its own.
    pub fn environment(&self, environment: &Environment) -> Environment {
        let mut environment = environment.clone();
        for (name, value) in &self.variables {
            // An empty variable counts as unset.
            environment = environment.with(name, value.as_deref().unwrap_or_default());
        }
        environment
    }
}

impl Control {
    /// What a session's next run starts with. `restrictions` are further arguments that it was seen
    /// to run under, which can only narrow it.
    pub fn kept_settings(&self, session: &Binding, restrictions: Vec<String>) -> Result<KeptSettings> {
        let mut kept = self.contract(&session.id)?.map(|contract| contract.kept).unwrap_or_default();
        if let Ok(driver) = driver::find(&self.registry, &session.provider) {
            let options = Options(driver.kept_options());
            options.narrow(&mut kept.args, options.inherited(&restrictions, "/".into(), Mode::Console));
        }
        Ok(kept)
    }

    /// The arguments with which the provider's own command goes on in `cwd`, when a person adds `args`.
    pub fn resume_args(
        &self,
        session: &Binding,
        kept: &KeptSettings,
        args: &[String],
        cwd: &Utf8Path,
    ) -> Result<Vec<String>> {
        let Ok(driver) = driver::find(&self.registry, &session.provider) else { return Ok(args.to_vec()) };
        let agent = console::chosen_agent(&self.store, &session.id)?;
        Ok(kept.clone().begin_run(&*driver, Mode::Helm, agent.as_deref(), args, cwd))
    }
}
