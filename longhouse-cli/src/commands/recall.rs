use longhouse_archive::{Passage, RecallOptions};
use serde_json::json;

use crate::context::Context;
use crate::failure::Outcome;
use crate::filter::FilterArgs;
use crate::library::Library;
use crate::output::style::{self, paint};
use crate::output::text::{fit, harmless};
use crate::output::{self, sessions, units};

const DEFAULT_LIMIT: usize = 5;

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// A question in plain words; not every word need match
    #[arg(required = true, allow_negative_numbers = true)]
    query: Vec<String>,
    /// The most bytes of text, in all passages together
    #[arg(long, value_name = "BYTES", default_value_t = 6_000, value_parser = clap::value_parser!(u32).range(200..=1_000_000))]
    budget: u32,
    /// How many prompts or final replies to add on each side of a match
    #[arg(long, short = 'C', value_name = "TURNS", default_value_t = 1)]
    context: usize,
    #[command(flatten)]
    filter: FilterArgs,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let mut filter = args.filter.filter(context.machine.registry(), DEFAULT_LIMIT)?;
    filter.limit.get_or_insert(usize::MAX);
    let mut options = RecallOptions::default();
    (options.budget, options.context_turns) = (args.budget as usize, args.context);
    let library = context.library()?;
    let passages = library.recall(&args.query.join(" "), &filter, &options)?;
    if context.json {
        output::json(&json!({ "passages": passages }))?;
    } else if passages.is_empty() {
        output::note("no passage matches");
    } else {
        let entries = passages.iter().map(|passage| entry(&*library, passage)).collect::<Outcome<Vec<_>>>()?;
        output::page(&entries.join("\n"))?;
    }
    Ok(())
}

fn entry(library: &dyn Library, passage: &Passage) -> Outcome<String> {
    let session = &passage.session;
    let facts = format!("{} · {}", session.summary.provider, units::age(session.summary.last_activity_at));
    let title = fit(&sessions::title(session), output::width().saturating_sub(facts.len() + 14).max(20));
    let heading =
        [paint(style::ID, library.short_id(session)?), paint(style::STRONG, title), paint(style::FAINT, facts)];
    let lines: String =
        harmless(&passage.text).lines().map(|line| format!("  {line}").trim_end().to_owned() + "\n").collect();
    Ok(format!("{}\n{lines}", heading.join("  ")))
}
