//! Prefers how a matter ended to an earlier attempt at it.

use longhouse_core::{Event, EventKind};

use super::Match;

/// An outcome seldom repeats all the words of the task, so this share of the best score is enough for it.
const OUTCOME_SHARE: f64 = 0.6;

/// `matches` are best first, and `timeline` is that of the first. If its session has a match that is a better
/// outcome, the two change places, and each takes the other's score. The order of sessions stays as it is.
pub(super) fn put_first(matches: &mut [Match], timeline: &[Event]) {
    let Some(outcome) = position(matches, timeline) else { return };
    let scores = (matches[0].score, matches[outcome].score);
    matches.swap(0, outcome);
    (matches[0].score, matches[outcome].score) = scores;
}

/// The last reply that ends a turn after the best match. Failing that, a live match in place of an abandoned one.
fn position(matches: &[Match], timeline: &[Event]) -> Option<usize> {
    let place_of = |found: &Match| {
        let same_text = |event: &Event| event.kind == found.event.kind && event.text == found.event.text;
        let place = timeline.iter().position(|event| event.locator == found.event.locator);
        place.or_else(|| timeline.iter().rposition(same_text))
    };
    let best = matches.first()?;
    let best_place = place_of(best)?;
    let is_abandoned = !timeline[best_place].live;
    let rivals = matches.iter().enumerate().skip(1).filter(|(_, other)| other.merit >= best.merit * OUTCOME_SHARE);
    let live_rivals: Vec<(usize, usize)> = rivals
        .filter(|(_, other)| other.key == best.key)
        .filter_map(|(index, other)| Some((index, place_of(other).filter(|place| timeline[*place].live)?)))
        .collect();
    let endings =
        live_rivals.iter().filter(|(_, place)| (is_abandoned || *place > best_place) && ends_a_turn(timeline, *place));
    let chosen = endings.max_by_key(|(_, place)| *place).or(live_rivals.first().filter(|_| is_abandoned));
    chosen.map(|(index, _)| *index)
}

fn ends_a_turn(timeline: &[Event], place: usize) -> bool {
    let is_spoken = |event: &&Event| event.live && matches!(event.kind, EventKind::Prompt | EventKind::Reply);
    let next = timeline[place + 1..].iter().find(is_spoken);
    timeline[place].kind == EventKind::Reply && next.is_none_or(|next| next.kind == EventKind::Prompt)
}
