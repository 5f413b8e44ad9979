//! The background service as a step of `setup`.

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::files::{self, Files};
use super::record::{Entry, Record};
use super::{Mode, Obstacle, Part, Step};
use crate::Machine;
use crate::watch::{Manager, Service, ServiceError};

const UNPROVEN: &str = "unproven: tried only with a stand-in for the service manager";

/// A service that we installed.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Installed {
    file: Utf8PathBuf,
    description: String,
    definition: String,
    previous: Option<String>,
    new_folders: Vec<Utf8PathBuf>,
}

pub(super) fn is_installed(machine: &Machine) -> bool {
    Service::file_for(Manager::NATIVE, machine.environment()).exists()
}

pub(super) fn has_page(machine: &Machine) -> bool {
    Service::is_page_installed(Manager::NATIVE, machine.environment())
}

pub(super) fn install(machine: &Machine, program: &Utf8Path, page: bool, record: &mut Record, mode: Mode) -> Step {
    let (service, command) = if page {
        (Service::with_page(Manager::NATIVE, program, machine.environment()), "serve")
    } else {
        (Service::new(Manager::NATIVE, program, machine.environment()), "watch")
    };
    let description = format!("a user service that runs `{program} {command}`, now and at each login");
    let mut step = Step::new(Part::Service, None, service.file().to_owned(), description.clone());
    step.note = Some(UNPROVEN.into());
    let mut install = || {
        let previous = service.installed().map_err(obstacle)?;
        if previous.as_deref().is_some_and(|previous| service.has_command_of(previous)) {
            return Ok(false);
        }
        let new_folders = files::missing_folders(service.file());
        let installed = Installed {
            file: service.file().to_owned(),
            description: description.clone(),
            definition: service.definition().to_owned(),
            previous,
            new_folders: new_folders.clone(),
        };
        let start = || match mode {
            Mode::Plan => Ok(()),
            Mode::Apply => {
                service.install().inspect_err(|_| files::remove_empty(&new_folders)).map_err(|error| match error {
                    ServiceError::Manager { .. } => Obstacle::Unusable(format!(
                        "{error}; without a service manager, keep `longhouse watch` running, or run `longhouse sync` \
                         from cron"
                    )),
                    other => obstacle(other),
                })
            }
        };
        record.add(Entry::Service(installed), start).map(|()| true)
    };
    step.ending(install(), mode)
}

pub(super) fn undo(installed: &Installed, files: &mut Files) -> (Step, Result<bool, Obstacle>) {
    let Installed { file, description, definition, previous, new_folders } = installed;
    let mut undo = || {
        match files.read(file)? {
            None => return Ok(false),
            Some(text) if text == *definition => {}
            Some(_) => {
                let why = "it has been changed since; `longhouse watch --uninstall` removes it";
                return Err(Obstacle::Theirs(why.into()));
            }
        }
        match (files.mode, previous) {
            (Mode::Plan, _) => files.plan(file, previous.as_deref()),
            (Mode::Apply, Some(text)) => Service::defined_by(file.clone(), text.clone()).install().map_err(obstacle)?,
            (Mode::Apply, None) => {
                Service::defined_by(file.clone(), definition.clone()).uninstall().map_err(obstacle)?;
                files::remove_empty(new_folders);
            }
        }
        Ok(true)
    };
    (Step::new(Part::Service, None, file.clone(), description.clone()), undo())
}

fn obstacle(error: ServiceError) -> Obstacle {
    match error {
        ServiceError::Foreign(_) => Obstacle::Theirs("it was not written by Longhouse".into()),
        other => Obstacle::Failed(other.to_string()),
    }
}
