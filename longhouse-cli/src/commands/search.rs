use anstyle::Style;
use longhouse::{Field, Search, SearchHit, ShortIds, Suggest};
use longhouse_archive::Query;
use longhouse_core::Locator;
use unicode_width::UnicodeWidthStr;

use crate::context::Context;
use crate::failure::Outcome;
use crate::filter::FilterArgs;
use crate::limit::Limit;
use crate::output::style::{self, paint};
use crate::output::text::{fit, fit_path};
use crate::output::{self, sessions, units};

const DEFAULT_LIMIT: usize = 20;

#[derive(clap::Args, Debug)]
#[command(after_help = "Every word must occur in the session: in prose, tool input or output, or its title.\n\
    Sessions in which the words stand side by side come first, so a pasted line finds its source.\n\
    Quotes that reach Longhouse make a phrase: '\"pool leak\"'. A final * matches any ending.\n\
    Put -- before a word that starts with a dash.")]
pub(crate) struct Args {
    /// The words to find
    #[arg(required = true, allow_negative_numbers = true)]
    query: Vec<String>,
    /// Look only in these kinds of text
    #[arg(long = "in", value_name = "KINDS", value_delimiter = ',')]
    within: Vec<Kind>,
    /// Let one of the words be enough
    #[arg(long)]
    any: bool,
    /// Leave out the sessions that hold this word or phrase; it can be repeated
    #[arg(long, value_name = "WORD")]
    not: Vec<String>,
    /// Show up to this many hits of each session; 0 for all
    #[arg(long, value_name = "N", default_value_t = 1)]
    hits: usize,
    #[command(flatten)]
    filter: FilterArgs,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug)]
enum Kind {
    Prompts,
    Replies,
    Commands,
    Output,
    Edits,
}

impl Kind {
    fn field(self) -> Field {
        match self {
            Self::Prompts => Field::Prompts,
            Self::Replies => Field::Replies,
            Self::Commands => Field::Commands,
            Self::Output => Field::Output,
            Self::Edits => Field::Edits,
        }
    }
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let words = args.query.join(" ");
    let as_phrase = |text: &String| format!("\"{}\"", text.replace(['"', '“', '”'], " "));
    let filters = args.filter.filters();
    let limit = Limit::new(&filters, DEFAULT_LIMIT);
    let hits = context.longhouse.search(Search {
        within: args.within.iter().map(|kind| kind.field()).collect(),
        any: args.any,
        not: args.not.iter().map(as_phrase).collect(),
        hits: Some(args.hits),
        filters: limit.plus_one(filters),
        ..Search::new(&words)
    })?;
    if hits.is_empty() && !context.json {
        output::note("no session matches");
    }
    if hits.is_empty() || args.any {
        for word in context.longhouse.suggest(Suggest { query: words.clone(), filters: args.filter.filters() })? {
            output::note(&format!("no session has \"{}\"; did you mean \"{}\"?", word.typed, word.nearest));
        }
    }
    let mut sessions: Vec<_> = hits.chunk_by(|a, b| a.hit.session.id == b.hit.session.id).collect();
    let has_more = limit.cut(&mut sessions);
    if context.json {
        output::json(&sessions.concat())?;
    } else if !hits.is_empty() {
        let (ids, query) = (context.short_ids(hits.iter().map(|found| &found.hit.session)), Query::new(&words));
        let entries: Vec<_> = sessions.iter().map(|hits| entry(&ids, &query, hits)).collect();
        output::page(&entries.join("\n"))?;
        limit.note_if(has_more);
    }
    Ok(())
}

/// The line that says how to open a hit.
pub(super) fn show_command(id: &str, locator: Locator) -> String {
    format!("  {}\n", paint(style::FAINT, format!("longhouse show {id} --at {locator}")))
}

/// One session with its hits.
fn entry(ids: &ShortIds, query: &Query, hits: &[SearchHit]) -> String {
    let (session, width) = (&hits[0].hit.session, output::width());
    let id = ids.of(session);
    let project = session.project.as_deref().map(|project| fit_path(project, sessions::PROJECT_WIDTH));
    let facts =
        [Some(session.summary.provider.to_string()), project, Some(units::age(session.summary.last_activity_at))];
    let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(" · ");
    let title = fit(&sessions::title(session), width.saturating_sub(id.len() + facts.width() + 4).max(20));

    let mut text =
        format!("{}  {}  {}\n", paint(style::ID, id), marked(query, &title, style::STRONG), paint(style::FAINT, facts));
    for SearchHit { hit, .. } in hits {
        if let (Some(snippet), Some(locator)) = (&hit.snippet, hit.locator) {
            text += &format!("  {}\n", marked(query, &fit(snippet, width.saturating_sub(2).max(20)), style::PLAIN));
            text += &show_command(id, locator);
        }
    }
    text
}

fn marked(query: &Query, text: &str, plain: Style) -> String {
    let (mut line, mut copied) = (String::new(), 0);
    for found in query.highlights(text) {
        line += &(paint(plain, &text[copied..found.start]) + &paint(style::MATCH, &text[found.clone()]));
        copied = found.end;
    }
    line + &paint(plain, &text[copied..])
}
