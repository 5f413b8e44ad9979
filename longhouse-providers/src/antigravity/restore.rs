//! Going on with a conversation that `agy` still has. One that it has lost cannot be put back.

use camino::Utf8Path;
use longhouse_core::control::Level;
use longhouse_core::{Invocation, NativeId, Original, Originals, RestoreStep, Restorer, RestorerError, Summary};

use super::layout::{APPS, Kind};

pub(super) struct Restore;

/// The file that a conversation is resumed from, if it is still there.
fn state(session: &NativeId, kept: &dyn Originals) -> Result<Original, RestorerError> {
    let is_state = |original: &Original| matches!(Kind::of(&original.part), Some(Kind::Database | Kind::Encrypted));
    let state = kept.parts(session)?.into_iter().find(|original| is_state(original) && original.origin.is_file());
    state.ok_or_else(|| {
        RestorerError::Impossible(
            "Antigravity resumes from a database whose layout is unpublished, and the archive keeps only some of \
             its tables"
                .into(),
        )
    })
}

impl Restorer for Restore {
    fn level(&self) -> Level {
        Level::Unproven
    }

    fn steps(&self, session: &NativeId, kept: &dyn Originals) -> Result<Vec<RestoreStep>, RestorerError> {
        Ok(vec![RestoreStep::InPlace(state(session, kept)?.origin)])
    }

    fn resume(&self, session: &Summary, _: &Utf8Path, kept: &dyn Originals) -> Result<Invocation, RestorerError> {
        if !state(&session.native_id, kept)?.part.path.starts_with(APPS[0]) {
            return Err(RestorerError::Impossible("it belongs to the desktop app or the IDE, and not to `agy`".into()));
        }
        Ok(Invocation::new(["--conversation", session.native_id.as_str()]))
    }
}
