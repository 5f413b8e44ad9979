//! Where and how a session goes on: its folder, its profile and its restrictions.

use camino::Utf8PathBuf;
use jiff::SignedDuration;
use longhouse_archive::{Archive, Session};
use longhouse_control::{Control, KeptSettings, WithDriver};
use longhouse_core::control::Binding;
use longhouse_core::{LastRun, Restorer};

use super::RestoreError;
use crate::service::Result;

/// A provider may stamp its last records a little after we have seen its run end.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_secs(2);

/// What a session's next run starts from, by Longhouse's record of it and by the provider's own files.
#[derive(Default)]
pub(crate) struct Continuation {
    /// Its folder is where the latest run was, whether Longhouse or the provider's own command started that.
    pub(crate) kept: KeptSettings,
    /// Whether anything may keep its agent from running whatever it likes.
    pub(crate) restricted: bool,
    /// The restorer for the session's profile, if that is not the one that the environment selects.
    pub(super) restorer: Option<Box<dyn Restorer>>,
}

impl Continuation {
    /// Works it out. Of another machine's session only the evidence is known. It blocks.
    pub(crate) fn of(archive: &Archive, control: &Control, session: &Session) -> Result<Self> {
        let summary = &session.summary;
        let binding = Binding::new(&session.machine_id, summary.provider.clone(), summary.native_id.clone());
        let last_run = match archive.registry().get(&summary.provider).and_then(|provider| provider.restorer()) {
            Some(restorer) => archive.with_originals(session, |kept| restorer.last_run(&summary.native_id, kept))?,
            None => Ok(LastRun::default()),
        };
        let LastRun { folder, arguments, restricted, profile, .. } = last_run.map_err(RestoreError::from)?;

        // The person may have run it with the provider's own command since.
        let our_last_entry = control.journal(&binding).pop().map(|entry| entry.at);
        let is_latest = |ours| summary.last_activity_at.is_none_or(|at| at.duration_since(ours) <= CLOCK_SLACK);
        let we_ran_it_last = match our_last_entry {
            Some(at) => is_latest(at),
            None => control.contract(&binding.id)?.is_some(),
        };

        let mut kept = control.kept_settings(&binding, if we_ran_it_last { Vec::new() } else { arguments })?;
        let recorded = kept.folder.take();
        kept.folder = if we_ran_it_last { recorded.or(folder) } else { folder.or(recorded) };
        kept.folder = kept.folder.or_else(|| summary.cwd.as_deref().map(Utf8PathBuf::from));
        let moves = archive.moves()?;
        kept.folder = kept.folder.map(|folder| moves.current(&folder));

        let is_gone = |value: &String| value.starts_with('/') && !std::path::Path::new(value).is_dir();
        if !we_ran_it_last || kept.variables.values().flatten().any(is_gone) {
            kept.variables.clear();
        }
        let driver = archive.registry().get(&summary.provider).and_then(WithDriver::driver);
        let restricted = restricted || driver.is_none_or(|driver| driver.restricts(&kept));
        let Some(profile) = profile else { return Ok(Self { kept, restricted, restorer: None }) };
        kept.variables.entry(profile.variable.to_owned()).or_insert(profile.value);
        Ok(Self { kept, restricted, restorer: Some(profile.restorer) })
    }
}
