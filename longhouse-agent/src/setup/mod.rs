//! Setting a machine up in one step, and taking that back.
//!
//! [`run`] with [`Mode::Plan`] says what would change, and with [`Mode::Apply`] the same code changes it. Each edit
//! is recorded before it is made, so that [`undo`] removes that edit and nothing else.

mod alias;
mod change;
mod document;
mod files;
mod json;
mod record;
mod risk;
mod service;
mod shell;
mod toml;
mod wanted;

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use longhouse_archive::Billing;
use longhouse_core::ProviderId;
use serde::Serialize;

pub use self::alias::{ALIAS_COMMAND, helm_provider, is_refusal_before_start};
use self::files::Files;
use self::record::{Entry, FileEdit, Record, Reversal};
pub use self::risk::history_at_risk;
use self::wanted::Wanted;
pub use self::wanted::{READ_ONLY_TOOLS, installed_providers};
use crate::Machine;
use crate::notification::Webhook;

/// What a person wants set up. What they leave out stays as it is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Choices {
    /// Whether a user service keeps the archive current.
    pub service: bool,
    /// Whether that service also gives the web page.
    pub page: bool,
    /// Whether each installed provider gets our MCP server.
    pub mcp: bool,
    /// Whether a status line reports the subscription's quota to us.
    pub status_line: bool,
    /// Whether a provider's plain command becomes a Helm launch.
    pub aliases: bool,
    /// Whether notifications are shown on the desktop, unless the settings already say.
    pub desktop: bool,
    /// Where notifications are posted.
    pub webhook: Option<Webhook>,
    /// How providers are paid for.
    pub billing: BTreeMap<ProviderId, Billing>,
}

impl Choices {
    /// All that needs no knowledge of the person: no billing is guessed, and no port is opened.
    pub fn recommended(machine: &Machine) -> Self {
        Self {
            service: true,
            page: service::has_page(machine),
            mcp: true,
            status_line: true,
            aliases: true,
            desktop: !machine.config().notify.is_on()
                && machine.find_on_path(&crate::notification::desktop_program()).is_some(),
            webhook: None,
            billing: BTreeMap::new(),
        }
    }
}

/// Whether anything is changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Nothing is written or started.
    Plan,
    /// The steps are carried out.
    Apply,
}

/// What a [`Step`] is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Part {
    /// The background service.
    Service,
    /// The MCP server.
    Mcp,
    /// A provider's status line.
    StatusLine,
    /// The shell aliases.
    Aliases,
    /// Notifications.
    Notifications,
    /// How a provider is paid for.
    Billing,
}

/// What became of a [`Step`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// It would be carried out.
    Planned,
    /// It was carried out.
    Done,
    /// It was so already.
    Unchanged,
    /// It cannot safely be done here, and nothing was changed.
    LeftAlone,
    /// It was tried, and the system refused.
    Failed,
}

/// One change to one file. Its texts can quote the person's settings, and never a webhook's URL.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// What it is for.
    pub part: Part,
    /// The provider that it is for.
    pub provider: Option<ProviderId>,
    /// The file.
    pub file: Utf8PathBuf,
    /// What is set, or with [`undo`] taken back.
    pub change: String,
    /// What became of it.
    pub state: State,
    /// Why it is left alone or failed, with the way out; or else what a person should know.
    pub note: Option<String>,
}

impl Step {
    fn new(part: Part, provider: Option<ProviderId>, file: Utf8PathBuf, change: String) -> Self {
        Self { part, provider, file, change, state: State::Unchanged, note: None }
    }

    /// `outcome` says whether anything had to change.
    fn ending(self, outcome: Result<bool, Obstacle>, mode: Mode) -> Self {
        match outcome {
            Ok(false) => Self { state: State::Unchanged, ..self },
            Ok(true) if mode == Mode::Plan => Self { state: State::Planned, ..self },
            Ok(true) => Self { state: State::Done, ..self },
            Err(Obstacle::Theirs(why) | Obstacle::Unusable(why)) => {
                Self { state: State::LeftAlone, note: Some(why), ..self }
            }
            Err(Obstacle::Failed(why)) => Self { state: State::Failed, note: Some(why), ..self },
        }
    }
}

/// Why one step is not carried out. The others go on.
#[derive(Debug)]
enum Obstacle {
    /// The person has made the entry their own.
    Theirs(String),
    /// The file or the service manager cannot be used as it is.
    Unusable(String),
    Failed(String),
}

/// Why nothing can be set up or taken back.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// The [`Machine`] was given no program.
    #[error("this program's own path is unknown, or is not UTF-8")]
    NoProgram,
    /// The list of earlier edits cannot be used, so none could be taken back.
    #[error("cannot use {0}, which lists what `setup` has changed: {1}; mend it, or move it away to start a new list")]
    Record(Utf8PathBuf, #[source] std::io::Error),
}

/// Sets up what `choices` names. A second run changes nothing.
pub fn run(machine: &Machine, choices: &Choices, mode: Mode) -> Result<Vec<Step>, SetupError> {
    let program = machine.program().ok_or(SetupError::NoProgram)?;
    let mut record = Record::open(&machine.data_folder(), mode)?;
    let mut files = Files::new(mode);
    let mut steps = Vec::new();
    for wanted in wanted::list(machine, program, choices) {
        let mut step = Step::new(wanted.part, wanted.provider.clone(), wanted.file.clone(), wanted.goal.describe());
        step.note = wanted.note.clone();
        let outcome = edit(&wanted, &mut step, &mut files, &mut record);
        steps.push(step.ending(outcome, mode));
    }
    // Last, so that it starts with the new settings.
    if choices.service {
        steps.push(service::install(machine, program, choices.page, &mut record, mode));
    }
    Ok(steps)
}

fn edit(wanted: &Wanted, step: &mut Step, files: &mut Files, record: &mut Record) -> Result<bool, Obstacle> {
    let before = files.read(&wanted.file)?;
    let text = before.as_deref().unwrap_or_default();
    let Some((after, change)) = change::apply(&wanted.goal, text, &record.changes_to(&wanted.file))? else {
        return Ok(false);
    };
    files.require_writable(&wanted.file)?;
    if wanted.part == Part::StatusLine {
        step.change = change.describe();
    }
    let edit = FileEdit {
        part: wanted.part,
        provider: wanted.provider.clone(),
        file: wanted.file.clone(),
        description: step.change.clone(),
        is_new_file: before.is_none(),
        new_folders: files::missing_folders(&wanted.file),
        reversal: Reversal::between(text, &after),
        change,
    };
    record.add(Entry::File(Box::new(edit)), || files.write(&wanted.file, &after))?;
    Ok(true)
}

/// Takes back what earlier runs did, newest first. An entry that has been changed since is left alone.
///
/// It needs only the data folder, so it works while the settings are invalid.
pub fn undo(data_folder: &camino::Utf8Path, mode: Mode) -> Result<Vec<Step>, SetupError> {
    if !Record::exists(data_folder) {
        return Ok(Vec::new());
    }
    let mut record = Record::open(data_folder, mode)?;
    let mut files = Files::new(mode);
    let mut steps = Vec::new();
    for (index, entry) in record.entries().to_vec().iter().enumerate().rev() {
        let (step, outcome) = match entry {
            Entry::File(edit) => {
                let step = Step::new(edit.part, edit.provider.clone(), edit.file.clone(), edit.description.clone());
                (step, undo_edit(edit, &mut files))
            }
            Entry::Service(installed) => service::undo(installed, &mut files),
        };
        // Once the obstacle is gone, another run can take it back.
        if !matches!(outcome, Err(Obstacle::Unusable(_) | Obstacle::Failed(_))) {
            record.remove(index)?;
        }
        steps.push(step.ending(outcome, mode));
    }
    Ok(steps)
}

fn undo_edit(edit: &FileEdit, files: &mut Files) -> Result<bool, Obstacle> {
    let Some(text) = files.read(&edit.file)? else { return Ok(false) };
    let earlier = match edit.reversal.apply(&text) {
        Some(exact) => exact,
        None => match edit.change.revert(&text)? {
            Some(reverted) => reverted,
            None => return Ok(false),
        },
    };
    files.require_writable(&edit.file)?;
    let is_empty = matches!(earlier.split_whitespace().collect::<String>().as_str(), "" | "{}");
    if edit.is_new_file && is_empty && !edit.file.is_symlink() {
        files.remove(&edit.file, &edit.new_folders)?;
    } else {
        files.write(&edit.file, &earlier)?;
    }
    Ok(true)
}
