use longhouse::{ListPrices, UpdatePrices};
use longhouse_archive::{PriceSource, Prices};

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, text};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// Print the shipped table, as the start of one of your own
    #[arg(long, conflicts_with = "update")]
    table: bool,
    /// Load the current prices from models.dev
    #[arg(long)]
    update: bool,
    /// Load them from this copy of models.dev's api.json instead
    #[arg(long, value_name = "URL|FILE", requires = "update")]
    from: Option<String>,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    if args.table {
        return Ok(output::print(Prices::shipped_json())?);
    }
    let sources = match &args.from {
        Some(source) => context.local("`prices --from`")?.update_prices_from(source)?,
        None if args.update => context.longhouse.update_prices(UpdatePrices {})?,
        None => context.longhouse.prices(ListPrices {})?,
    };
    if context.json {
        return Ok(output::json(&sources)?);
    }
    let mut lines: Vec<_> = sources
        .iter()
        .map(|PriceSource { as_of, source, .. }| format!("Prices as of {as_of}, from {source}\n"))
        .collect();
    if !args.update {
        lines.extend(sources.iter().filter_map(|source| Some(format!("\n{}\n", source.notice.as_ref()?))));
        lines.dedup();
    }
    Ok(output::print(&text::harmless(&lines.concat()))?)
}
