//! Putting a chat back. Its store is made again from the kept rows. No real Cursor has opened one.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::control::Level;
use longhouse_core::{
    Environment, Invocation, LastRun, NativeId, Original, Originals, Part, ProfileFolder, RestoreStep, Restorer,
    RestorerError, Summary,
};

use super::layout::{CHATS, Kind, PROJECTS, config_root};
use super::store;
use crate::common::last_run::other_root;

pub(super) struct Restore {
    own: Utf8PathBuf,
    config: Utf8PathBuf,
    data: Utf8PathBuf,
}

impl Restore {
    pub(super) fn new(environment: &Environment) -> Self {
        let own = environment.home().join(".cursor");
        let data = environment.folder("CURSOR_DATA_DIR", ".cursor");
        Self { config: config_root(environment), data, own }
    }

    /// Where a Cursor that is started with our variables looks for this part.
    fn root(&self, part: &Part) -> &Utf8Path {
        match part.path.iter().next() {
            Some(CHATS) => &self.config,
            Some(PROJECTS) => &self.data,
            _ => &self.own,
        }
    }

    fn store(&self, part: Part, kept: &dyn Originals) -> Result<RestoreStep, RestorerError> {
        let root = self.root(&part).to_owned();
        let file = root.join(&part.path);
        if file.metadata().is_ok_and(|file| file.len() > 0) {
            return Ok(RestoreStep::InPlace(file));
        }
        // SQLite would play a leftover log into the new file.
        let mut logs = ["-wal", "-journal"].into_iter().map(|suffix| Utf8PathBuf::from(format!("{file}{suffix}")));
        if let Some(log) = logs.find(|log| log.exists()) {
            return Ok(RestoreStep::Blocked(log));
        }
        Ok(RestoreStep::Write { root, bytes: store::rebuild(&kept.rows(&part)?)?, path: part.path })
    }
}

fn is_store(original: &Original) -> bool {
    Kind::of_part(&original.part) == Some(Kind::Store)
}

impl Restorer for Restore {
    fn level(&self) -> Level {
        Level::Unproven
    }

    fn steps(&self, session: &NativeId, kept: &dyn Originals) -> Result<Vec<RestoreStep>, RestorerError> {
        let mut steps = Vec::new();
        for original in kept.parts(session)? {
            if is_store(&original) {
                steps.push(self.store(original.part, kept)?);
            } else {
                let root = self.root(&original.part).to_owned();
                steps.push(RestoreStep::Copy { root, part: original.part });
            }
        }
        Ok(steps)
    }

    fn resume(&self, session: &Summary, folder: &Utf8Path, kept: &dyn Originals) -> Result<Invocation, RestorerError> {
        let originals = kept.parts(&session.native_id)?;
        if !originals.iter().any(|original| is_store(original) && original.part.path.starts_with(CHATS)) {
            return Err(RestorerError::Impossible("the archive has no store of Cursor's CLI for it".into()));
        }
        // A store is filed under a hash of its folder.
        if let Some(own) = session.cwd.as_deref().filter(|own| folder != *own) {
            return Err(RestorerError::Impossible(format!("Cursor finds a chat only from its own folder, {own}")));
        }
        Ok(Invocation::new(["--resume", session.native_id.as_str()]))
    }

    fn last_run(&self, session: &NativeId, kept: &dyn Originals) -> Result<LastRun, RestorerError> {
        let mut last = LastRun::default();
        let store = kept
            .parts(session)?
            .into_iter()
            .find(|original| is_store(original) && original.part.path.starts_with(CHATS));
        last.profile = store.and_then(|store| other_root(&store, &self.config)).map(|config| {
            let value = Some(config.to_string());
            ProfileFolder::new(
                "CURSOR_CONFIG_DIR",
                value,
                Self { config, own: self.own.clone(), data: self.data.clone() },
            )
        });
        Ok(last)
    }
}
