use camino::Utf8PathBuf;
use longhouse_core::Summary;

use super::show::{Shown, View};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::{self, events, sessions};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// A transcript or database, which is recognised by its content
    path: Utf8PathBuf,
    #[command(flatten)]
    view: View,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let parsed = context
        .machine
        .registry()
        .parse(&args.path)
        .map_err(|error| Failure::failed(format!("{} {error}", args.path)))?;
    let shown =
        parsed.into_iter().map(|parsed| Shown { session: parsed.summary, events: args.view.choose(parsed.events) });
    let shown: Vec<Shown<Summary>> = shown.collect();
    if context.json {
        return Ok(output::json(&shown)?);
    }
    if shown.is_empty() {
        output::note("the file holds no session");
    }
    let text =
        |shown: &Shown<_>| sessions::heading(&shown.session, None) + &events::transcript(&shown.events, args.view.full);
    Ok(output::page(&shown.iter().map(text).collect::<Vec<_>>().join("\n"))?)
}
