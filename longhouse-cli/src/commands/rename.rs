use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, sessions};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// A Longhouse id, a provider's id, or the start of either
    id: String,
    /// The title; an empty one brings back the provider's
    #[arg(required = true)]
    title: Vec<String>,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let mut library = context.library()?;
    let named = library.session(&args.id)?;
    let session = library.rename(&named, &args.title.join(" "))?;
    if context.json {
        return Ok(output::json(&session)?);
    }
    Ok(output::print(&sessions::listing(&*library, &[session])?)?)
}
