//! Dollars and token counts, marked where they are not exact.

use longhouse_archive::Cost;
use longhouse_core::Tier;

use super::units::{self, UNKNOWN};

pub(crate) fn tracked(cost: &Cost) -> String {
    marked(cost.tracked_usd, cost.partial)
}

pub(crate) fn actual(cost: &Cost) -> String {
    marked(cost.actual_usd, cost.actual_partial)
}

/// Both costs, as a phrase.
pub(crate) fn in_words(cost: &Cost) -> String {
    let floor = |usd: f64, partial: bool| format!("{}{}", if partial { "at least " } else { "" }, dollars(usd));
    let tracked = match cost.tracked_usd {
        Some(usd) => format!("{} at list price", floor(usd, cost.partial)),
        None => "no list price".into(),
    };
    match cost.actual_usd {
        Some(usd) if usd > 0.0 => format!("{tracked}; {} billed", floor(usd, cost.actual_partial)),
        Some(_) if !cost.actual_partial => format!("{tracked}; nothing billed"),
        _ => format!("{tracked}; actual cost unknown"),
    }
}

/// A partial sum is a floor, and ends in `+`.
fn marked(usd: Option<f64>, partial: bool) -> String {
    match (usd, partial) {
        (Some(usd), true) => dollars(usd) + "+",
        (Some(usd), false) => dollars(usd),
        (None, true) => "unpriced".into(),
        (None, false) => UNKNOWN.into(),
    }
}

/// A sum that is not zero is never shown as zero.
pub(crate) fn dollars(usd: f64) -> String {
    if usd > 0.0 && usd < 0.005 { "<$0.01".into() } else { format!("${usd:.2}") }
}

pub(crate) fn tokens(count: u64, tier: Option<Tier>) -> String {
    let about = if tier == Some(Tier::Estimated) { "~" } else { "" };
    format!("{about}{}", units::count(count))
}

/// What to say after a count that is not the model's own for each response.
pub(crate) fn tier_note(tier: Option<Tier>) -> &'static str {
    match tier {
        Some(Tier::Estimated) => " (estimated from the number of characters)",
        Some(Tier::TurnEnded) => " (turn_ended: the provider's total for each turn)",
        _ => "",
    }
}
