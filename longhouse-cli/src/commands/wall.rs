use std::io::{self, IsTerminal};
use std::thread;
use std::time::Duration;

use longhouse::{Status, Wall};
use longhouse_agent::service::DEFAULT_WALL_ROWS;

use crate::cockpit;
use crate::context::Context;
use crate::failure::Outcome;
use crate::filter::FilterArgs;
use crate::limit::Limit;
use crate::output::{self, status};

const REFRESH: Duration = Duration::from_millis(500);

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// Open the cockpit, to watch and steer every session by keys; with --json or in a pipe, print it again at each change
    #[arg(long, short = 'f', visible_alias = "follow", alias = "watch")]
    live: bool,
    #[command(flatten)]
    filter: FilterArgs,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let request = Wall { filters: args.filter.filters() };
    if args.live && cockpit::has_terminal() && io::stdout().is_terminal() && !context.json {
        return cockpit::run(context, request);
    }
    let limit = Limit::new(&request.filters, DEFAULT_WALL_ROWS);
    let request = Wall { filters: limit.plus_one(request.filters) };
    let mut shown = None;
    loop {
        let mut rows = context.longhouse.wall(request.clone())?;
        let has_more = limit.cut(&mut rows);
        if shown.as_ref() != Some(&rows) {
            context.print(&rows, || text(context, &rows))?;
        }
        if !args.live {
            if rows.is_empty() && !context.json {
                output::note("`longhouse sessions` lists older sessions, and `longhouse wall --live` can start one");
            }
            limit.note_if(has_more && !context.json);
            return Ok(());
        }
        shown = Some(rows);
        thread::sleep(REFRESH);
    }
}

fn text(context: &Context, rows: &[Status]) -> String {
    if rows.is_empty() {
        return "Nothing waits, runs or ran lately.\n".into();
    }
    status::wall(&context.short_ids(rows.iter().map(|row| &row.session)), rows)
}
