use longhouse::{Recall, ShortIds};
use longhouse_archive::Passage;

use super::search::show_command;
use crate::context::Context;
use crate::failure::Outcome;
use crate::filter::FilterArgs;
use crate::output::style::{self, paint};
use crate::output::text::{fit, harmless};
use crate::output::{self, sessions, units};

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
    let found = context.longhouse.recall(Recall {
        question: args.query.join(" "),
        budget: Some(args.budget as usize),
        context: Some(args.context),
        filters: args.filter.filters(),
    })?;
    for word in &found.corrections {
        output::note(&format!("no session has \"{}\", so \"{}\" was used", word.typed, word.nearest));
    }
    if let Some(warning) = &found.warning {
        output::warn(warning);
    }
    let passages = &found.passages;
    if context.json {
        output::json(&found)?;
    } else if passages.is_empty() {
        let other_way = if found.by_meaning { "" } else { ", and `longhouse embed` lets recall find by meaning" };
        output::note(&format!(
            "no passage matches enough of the question; `search --any` finds any of its words{other_way}"
        ));
    } else {
        let ids = context.short_ids(passages.iter().map(|passage| &passage.session));
        let entries: Vec<_> = passages.iter().map(|passage| entry(&ids, passage)).collect();
        output::page(&entries.join("\n"))?;
    }
    Ok(())
}

fn entry(ids: &ShortIds, passage: &Passage) -> String {
    let session = &passage.session;
    let facts = format!("{} · {}", session.summary.provider, units::age(session.summary.last_activity_at));
    let title = fit(&sessions::title(session), output::width().saturating_sub(facts.len() + 14).max(20));
    let heading = [paint(style::ID, ids.of(session)), paint(style::STRONG, title), paint(style::FAINT, facts)];
    let lines: String =
        harmless(&passage.text).lines().map(|line| format!("  {line}").trim_end().to_owned() + "\n").collect();
    format!("{}\n{lines}{}", heading.join("  "), show_command(ids.of(session), passage.locator))
}
