use serde::{Deserialize, Serialize};

use crate::{Event, Locator, ToolInput};

/// An event in a form that serialises all of it, with what its own JSON leaves out or rewrites.
///
/// The form may change with any release, so it suits only what can be rendered again.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredEvent {
    event: Event,
    input: Option<String>,
    searchable: bool,
    tentative: bool,
    first_locator: Locator,
    replaced: Vec<StoredEvent>,
}

impl From<&Event> for StoredEvent {
    fn from(event: &Event) -> Self {
        let mut copy = event.clone();
        Self {
            input: copy.input.take().map(ToolInput::into_text),
            event: copy,
            searchable: event.searchable,
            tentative: event.tentative,
            first_locator: event.first_locator(),
            replaced: event.replaced().iter().map(Self::from).collect(),
        }
    }
}

impl From<StoredEvent> for Event {
    fn from(stored: StoredEvent) -> Self {
        let StoredEvent { event, input, searchable, tentative, first_locator, replaced } = stored;
        let mut event = Event { input: input.map(ToolInput::new), searchable, tentative, ..event };
        event.set_rewrites(first_locator, replaced.into_iter().map(Event::from).collect());
        event
    }
}
