use longhouse_archive::{PriceSource, Prices};

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, text};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// Print the shipped table, as the start of one of your own
    #[arg(long)]
    table: bool,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    if args.table {
        return Ok(output::print(Prices::shipped_json())?);
    }
    let sources = match &context.host {
        Some(host) => host.get("/api/prices", &[])?,
        None => context.machine.pricing().prices.sources(),
    };
    if context.json {
        return Ok(output::json(&sources)?);
    }
    let paragraph = |PriceSource { as_of, source, notice, .. }: &PriceSource| {
        let notice = notice.as_ref().map(|notice| format!("\n{notice}\n")).unwrap_or_default();
        format!("Prices as of {as_of}, from {source}\n{notice}")
    };
    Ok(output::print(&text::harmless(&sources.iter().map(paragraph).collect::<String>()))?)
}
