//! Prefers how a matter ended to an earlier attempt at it.

use longhouse_core::{EventKind, EventStub};

use super::Match;
use crate::Timeline;
use crate::error::Result;

/// An outcome seldom repeats all the words of the task, so this share of the best score is enough for it.
const OUTCOME_SHARE: f64 = 0.6;

/// `matches` are best first, and `timeline` is that of the first. If its session has a match that is a better
/// outcome, the two change places, and each takes the other's score. The order of sessions stays as it is.
pub(super) fn put_first(matches: &mut [Match], timeline: &Timeline<'_>) -> Result<()> {
    if let Some(outcome) = position(matches, timeline)? {
        let scores = (matches[0].score, matches[outcome].score);
        matches.swap(0, outcome);
        (matches[0].score, matches[outcome].score) = scores;
    }
    Ok(())
}

/// The last reply that ends a turn after the best match. Failing that, a live match in place of an abandoned one.
fn position(matches: &[Match], timeline: &Timeline<'_>) -> Result<Option<usize>> {
    let outline = timeline.outline();
    let place_of = |found: &Match| match outline.iter().position(|event| event.locator == found.event.locator) {
        Some(place) => Ok(Some(place)),
        None => {
            let of_its_kind = timeline.positions(|event| event.kind == found.event.kind);
            timeline.find(of_its_kind.rev(), |event| event.text == found.event.text)
        }
    };
    let best = &matches[0];
    let Some(best_place) = place_of(best)? else { return Ok(None) };
    let is_abandoned = !outline[best_place].live;
    let mut live_rivals: Vec<(usize, usize)> = Vec::new();
    for (index, other) in matches.iter().enumerate().skip(1) {
        if other.key == best.key && other.merit >= best.merit * OUTCOME_SHARE {
            live_rivals.extend(place_of(other)?.filter(|place| outline[*place].live).map(|place| (index, place)));
        }
    }
    let endings =
        live_rivals.iter().filter(|(_, place)| (is_abandoned || *place > best_place) && ends_a_turn(outline, *place));
    let chosen = endings.max_by_key(|(_, place)| *place).or(live_rivals.first().filter(|_| is_abandoned));
    Ok(chosen.map(|(index, _)| *index))
}

fn ends_a_turn(outline: &[EventStub], place: usize) -> bool {
    let is_spoken = |event: &&EventStub| event.live && matches!(event.kind, EventKind::Prompt | EventKind::Reply);
    let next = outline[place + 1..].iter().find(is_spoken);
    outline[place].kind == EventKind::Reply && next.is_none_or(|next| next.kind == EventKind::Prompt)
}
