//! From a matching event to the text of its passage.

use longhouse_core::{Event, EventKind};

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
    timeline: &[Event],
    screened: impl Fn(&Event) -> Option<Event>,
    holds_words: impl Fn(&Event) -> bool,
) -> Option<usize> {
    let same_text = |other: &Event| {
        other.kind == event.kind && screened(other).is_some_and(|other| other.text.trim() == event.text.trim())
    };
    let place = timeline.iter().position(|other| other.locator == event.locator && holds_words(other));
    place.or_else(|| timeline.iter().position(same_text)).or_else(|| timeline.iter().position(holds_words))
}

/// The nearest turns before and after an event, in order. A turn is a prompt, or the reply that ends its work.
pub(super) fn neighbours(timeline: &[Event], place: usize, turns: usize) -> [Vec<&Event>; 2] {
    let is_spoken = |event: &Event| matches!(event.kind, EventKind::Prompt | EventKind::Reply);
    let on_thread = |event: &Event| event.live || !timeline[place].live;
    let mut spoken = timeline.iter().enumerate().filter(|(_, event)| is_spoken(event) && on_thread(event)).peekable();
    let mut before = Vec::new();
    let mut after = Vec::new();
    while let Some((at, event)) = spoken.next() {
        let goes_on =
            event.kind == EventKind::Reply && spoken.peek().is_some_and(|(_, next)| next.kind == EventKind::Reply);
        if !goes_on && at != place {
            let side = if at < place { &mut before } else { &mut after };
            side.push(event);
        }
    }
    after.truncate(turns);
    [before.split_off(before.len().saturating_sub(turns)), after]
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
