use anstyle::Style;
use longhouse::{Search, ShortIds};
use longhouse_archive::{Hit, Query};
use unicode_width::UnicodeWidthStr;

use crate::context::Context;
use crate::failure::Outcome;
use crate::filter::FilterArgs;
use crate::output::style::{self, paint};
use crate::output::text::fit;
use crate::output::{self, sessions, units};

#[derive(clap::Args, Debug)]
#[command(after_help = "Every word must occur in the session: in prose, tool input or output, or its title.\n\
    Quotes that reach Longhouse make a phrase: '\"pool leak\"'. A final * matches any ending.\n\
    Put -- before a word that starts with a dash.")]
pub(crate) struct Args {
    /// The words to find
    #[arg(required = true, allow_negative_numbers = true)]
    query: Vec<String>,
    #[command(flatten)]
    filter: FilterArgs,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let words = args.query.join(" ");
    let hits = context.longhouse.search(Search { filters: args.filter.filters(), ..Search::new(&words) })?;
    if context.json {
        output::json(&hits)?;
    } else if hits.is_empty() {
        output::note("no session matches");
    } else {
        let (ids, query) = (context.short_ids(hits.iter().map(|found| &found.hit.session)), Query::new(&words));
        let entries: Vec<_> = hits.iter().map(|found| entry(&ids, &query, &found.hit)).collect();
        output::page(&entries.join("\n"))?;
    }
    Ok(())
}

fn entry(ids: &ShortIds, query: &Query, hit: &Hit) -> String {
    let (session, width) = (&hit.session, output::width());
    let id = ids.of(session);
    let project = session.project.as_deref().map(|project| fit(project, 24));
    let facts =
        [Some(session.summary.provider.to_string()), project, Some(units::age(session.summary.last_activity_at))];
    let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(" · ");
    let title = fit(&sessions::title(session), width.saturating_sub(id.len() + facts.width() + 4).max(20));

    let mut text =
        format!("{}  {}  {}\n", paint(style::ID, id), marked(query, &title, style::STRONG), paint(style::FAINT, facts));
    if let Some(snippet) = &hit.snippet {
        text += &format!("  {}\n", marked(query, &fit(snippet, width.saturating_sub(2).max(20)), style::PLAIN));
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
