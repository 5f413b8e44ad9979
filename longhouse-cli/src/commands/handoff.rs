use serde_json::json;

use super::export::{Format, Shared, save};
use crate::context::Context;
use crate::failure::Outcome;
use crate::output;

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    #[command(flatten)]
    shared: Shared,
    /// The most bytes to write; from 2000 to 100000, which still fits in one argument of a command
    #[arg(long, value_name = "BYTES", default_value_t = 12_000, value_parser = clap::value_parser!(u32).range(2_000..=100_000))]
    budget: u32,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let export = args.shared.load(context)?;
    let brief = export.handoff(args.budget as usize);
    match &args.shared.out {
        Some(path) => {
            save(context, path, brief.as_bytes())?;
            if path.extension().is_some_and(|ending| Format::of_ending(ending) != Some(Format::Md)) {
                output::warn(&format!("a brief is Markdown, whatever the ending of {path} says"));
            }
            Ok(())
        }
        None if context.json => Ok(output::json(&json!({ "session": export.session(), "brief": brief }))?),
        None => Ok(output::print(&brief)?),
    }
}
