//! What a driver reports of the folder and the permissions that its session has come to have.

use camino::Utf8Path;

use super::{Run, State};
use crate::kept::Options;
use crate::logging;
use crate::store::Durability;

impl Run {
    /// Reports the folder that the provider works in. A resume goes on there.
    pub fn report_folder(&self, folder: &Utf8Path) {
        if folder.is_absolute() {
            self.change_kept(|state| state.kept.folder = Some(folder.to_owned()));
        }
    }

    /// Reports the value that a [level](crate::KeptOption::level), such as the permission mode, has
    /// now. The session keeps the narrower of that and the value that this run began with.
    pub fn report_level(&self, option: &str, value: &str) {
        let options = Options(self.driver().kept_options());
        self.change_kept(|State { kept, first_levels, .. }| {
            let given = Options::value_in(&kept.args, option).unwrap_or(value).to_owned();
            let first = first_levels.entry(option.to_owned()).or_insert(given);

            options.keep_narrowest(&mut kept.args, option, [first, value]);
        });
    }

    fn change_kept(&self, change: impl FnOnce(&mut State)) {
        let state = &mut *self.state();
        change(state);
        let Some(session) = &mut state.session else { return };
        let contract = &mut session.owner.record.contract;
        if contract.kept != state.kept {
            contract.kept = state.kept.clone();
            if let Some(folder) = &state.kept.folder {
                contract.cwd.clone_from(folder);
            }
            session.owner.save(Durability::Cached).unwrap_or_else(logging::warn);
        }
    }
}
