//! Prints what each of your sessions is doing, and what each model has cost.
//!
//! ```sh
//! cargo run --example wall_and_cost                 # the last 7 days
//! cargo run --example wall_and_cost -- 2026-03-01   # since a date, or an age such as 30d
//! ```

use longhouse::archive::Cost;
use longhouse::{Environment, Filters, GetUsage, Grouping, Longhouse, Status, Wall};

fn main() -> longhouse::Result<()> {
    let longhouse = Longhouse::open(Environment::from_process()?)?;
    let since = std::env::args().nth(1).unwrap_or("7d".into());
    let filters = Filters { since: Some(since), ..Filters::default() };

    for Status { session, state, .. } in longhouse.wall(Wall { filters: filters.clone() })? {
        let doing = if state.is_waiting() { "Waiting".into() } else { format!("{:?}", state.run) };
        // Transcript text is untrusted. `{:?}` keeps its escape sequences from the terminal.
        println!("{doing:8} {:12} {:?}", session.summary.provider.as_str(), session.summary.title.unwrap_or_default());
    }

    let report = longhouse.usage(GetUsage { by: Grouping::Model, filters })?;
    for row in report.rows {
        println!("{:?}: {}", row.key.unwrap_or("unknown model".into()), dollars(&row.spending.cost));
    }
    println!("total: {}", dollars(&report.total.cost));
    Ok(())
}

/// A missing price is never shown as zero.
fn dollars(cost: &Cost) -> String {
    match cost.tracked_usd {
        Some(usd) if cost.partial => format!("at least ${usd:.4}"),
        Some(usd) => format!("${usd:.4}"),
        None => "no price".into(),
    }
}
