//! What Longhouse can do with Cursor's CLI.

use std::sync::Arc;

use camino::Utf8PathBuf;
use longhouse_control::console::Console;
use longhouse_control::{Driver, Error, Result, Run, async_trait};
use longhouse_core::control::{Action, Capability, ControlSurface, Mode, Refusal, Support};
use longhouse_core::{ArchiveSource, Environment, NativeId, ProviderId};

use super::console::Print;
use super::layout::{Kind, Place};
use super::source::Chats;

const ONLY_CONSOLE: &str = "Cursor runs only Console turns";

/// The driver of Cursor.
#[derive(Clone, Copy, Debug)]
pub struct Helm;

impl Capability for Helm {
    fn support(&self, _: Mode, action: Action) -> Support {
        if action == Action::Console { Print.support() } else { Support::No { reason: ONLY_CONSOLE } }
    }
}

#[async_trait]
impl Driver for Helm {
    fn provider(&self) -> ProviderId {
        ProviderId::new("cursor")
    }

    async fn start(&self, _: Run) -> Result<Arc<dyn ControlSurface>> {
        Err(Error::from(Refusal::Unsupported(ONLY_CONSOLE)))
    }

    fn console(&self) -> Option<&'static dyn Console> {
        Some(&Print)
    }

    fn native_state(&self, environment: &Environment, session: &NativeId) -> Option<Utf8PathBuf> {
        let is_its_store = |place: Place<'_>| place.kind == Kind::Store && place.chat == session.as_str();
        let mut paths = Chats::new(environment).discover().sources.into_iter().map(|source| source.path);
        paths.find(|path| Place::of(path).is_some_and(is_its_store))
    }
}
