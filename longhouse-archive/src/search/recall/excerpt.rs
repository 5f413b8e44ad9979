//! From a matching event to the text of its passage.

use longhouse_core::{Event, EventKind, EventStub};

use crate::Timeline;
use crate::error::Result;

const ELLIPSIS: &str = "…";
const SEPARATOR: &str = "\n\n";
/// A neighbour with less room than this is left out.
const MIN_NEIGHBOUR_BYTES: usize = 60;

/// Where the timeline has an event of the index.
///
/// The index also holds copies that no timeline shows, such as a prompt in a history file. One of
/// those stands for the event with the same text, or else for the first that `holds_words`.
pub(super) fn place_of(
    event: &Event,
    timeline: &Timeline<'_>,
    screened: impl Fn(&Event) -> Option<Event>,
    holds_words: impl Fn(&Event) -> bool,
) -> Result<Option<usize>> {
    let same_text = |other: &Event| screened(other).is_some_and(|other| other.text.trim() == event.text.trim());
    if let Some(place) = timeline.find(timeline.positions(|other| other.locator == event.locator), &holds_words)? {
        return Ok(Some(place));
    }
    match timeline.find(timeline.positions(|other| other.kind == event.kind), same_text)? {
        Some(place) => Ok(Some(place)),
        None => timeline.find(0..timeline.outline().len(), holds_words),
    }
}

/// The positions of the nearest turns before and after an event, in order. A turn is a prompt, or the reply that ends
/// its work.
pub(super) fn neighbours(outline: &[EventStub], place: usize, turns: usize) -> [Vec<usize>; 2] {
    let is_spoken = |at: &usize| {
        matches!(outline[*at].kind, EventKind::Prompt | EventKind::Reply) && (outline[*at].live || !outline[place].live)
    };
    let is_reply = |at: usize| outline[at].kind == EventKind::Reply;
    let goes_on = |at: usize| is_reply(at) && (at + 1..outline.len()).find(is_spoken).is_some_and(is_reply);
    let is_turn = |at: &usize| is_spoken(at) && !goes_on(*at);
    let mut before: Vec<usize> = (0..place).rev().filter(is_turn).take(turns).collect();
    before.reverse();
    [before, (place + 1..outline.len()).filter(is_turn).take(turns).collect()]
}

/// At most `bytes` of text. The match is cut around its `focus`, and gets half of that plus what its neighbours do not need.
pub(super) fn write(before: &[Event], (centre, focus): (&Event, usize), after: &[Event], bytes: usize) -> String {
    let share = bytes / 2 / (before.len() + after.len()).max(1);
    let fits = |event: &Event, share: usize| {
        (share >= MIN_NEIGHBOUR_BYTES).then(|| paragraph(event, 0, share - SEPARATOR.len()))
    };
    let reserved: usize = before
        .iter()
        .chain(after)
        .filter_map(|event| fits(event, share))
        .map(|text| text.len() + SEPARATOR.len())
        .sum();
    let centre = paragraph(centre, focus, bytes - reserved);

    // What one neighbour leaves goes to the next, and last to the answer that follows the match.
    let mut room = bytes - centre.len();
    let mut paragraphs = Vec::new();
    for (done, event) in before.iter().chain(after).enumerate() {
        let text = fits(event, room / (before.len() + after.len() - done));
        room -= text.as_ref().map_or(0, |text| text.len() + SEPARATOR.len());
        paragraphs.push(text);
    }
    paragraphs.insert(before.len(), Some(centre));
    paragraphs.into_iter().flatten().collect::<Vec<_>>().join(SEPARATOR)
}

fn paragraph(event: &Event, focus: usize, bytes: usize) -> String {
    let kind = serde_json::json!(event.kind);
    let label = format!("{}{}: ", kind.as_str().unwrap_or_default(), if event.live { "" } else { " (abandoned)" });
    let text = event.text.trim_end();
    if label.len() + text.len() <= bytes {
        return label + text;
    }
    let Some(room) = bytes.checked_sub(label.len() + 2 * ELLIPSIS.len()) else { return String::new() };
    let start = text.ceil_char_boundary(focus.saturating_sub(room / 4).min(text.len() - room));
    let end = text.floor_char_boundary(start + room);
    let mark = |is_cut| if is_cut { ELLIPSIS } else { "" };
    format!("{label}{}{}{}", mark(start > 0), &text[start..end], mark(end < text.len()))
}
