//! What rewrites of its record did to an event. A follower needs this to tell it from a new one.

use crate::{Event, Locator, Outline};

/// It depends on which versions the imports saw, so it is no part of an event's value: any two are equal.
#[derive(Clone, Debug, Default, Eq)]
pub(crate) struct Rewrites(Option<Box<Earlier>>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Earlier {
    first_locator: Locator,
    replaced: Vec<Event>,
}

impl PartialEq for Rewrites {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Event {
    /// Its locator when it was first seen. Unlike [`locator`](Self::locator), a rewrite leaves that as it is.
    pub fn first_locator(&self) -> Locator {
        self.rewrites.0.as_ref().map_or(self.locator, |earlier| earlier.first_locator)
    }

    /// Whether this is its locator, or its first.
    pub fn has_locator(&self, locator: Locator) -> bool {
        self.locator == locator || self.first_locator() == locator
    }

    /// Points it at other evidence, such as the file that has all of its text. To a follower it stays the same event.
    pub fn relocate(&mut self, locator: Locator) {
        self.earlier();
        self.locator = locator;
    }

    /// Says that it is shown in place of an event that the timeline no longer has. A follower then has that one
    /// taken back.
    pub fn replaces(&mut self, mut other: Event) {
        other.live = false;
        let before_that = std::mem::take(&mut other.earlier().replaced);
        self.earlier().replaced.extend(before_that.into_iter().chain([other]));
    }

    /// Gives each event of a timeline its first locator, by which a follower knows it.
    pub fn use_first_locators(timeline: &mut [Event]) {
        Outline::default().use_first_locators(timeline);
    }

    /// Says that it is the same event as one from before a rewrite.
    pub(crate) fn repeats(&mut self, mut other: Event) {
        // A file can go back to what an earlier generation held.
        let is_older = other.first_locator().file() <= self.first_locator().file();
        let replaced = std::mem::take(&mut other.earlier().replaced);
        self.earlier().replaced.extend(replaced);
        if is_older {
            self.earlier().first_locator = other.first_locator();
        }
    }

    /// The events that it [replaces](Self::replaces), oldest first.
    pub(crate) fn replaced(&self) -> &[Event] {
        self.rewrites.0.as_ref().map_or(&[], |earlier| &earlier.replaced)
    }

    pub(crate) fn set_rewrites(&mut self, first_locator: Locator, replaced: Vec<Event>) {
        let has_any = first_locator != self.locator || !replaced.is_empty();
        self.rewrites = Rewrites(has_any.then(|| Box::new(Earlier { first_locator, replaced })));
    }

    fn earlier(&mut self) -> &mut Earlier {
        let first_locator = self.locator;
        self.rewrites.0.get_or_insert_with(|| Box::new(Earlier { first_locator, replaced: Vec::new() }))
    }
}
