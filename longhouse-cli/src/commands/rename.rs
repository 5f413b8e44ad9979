use longhouse::ChangeSession;

use super::privacy::print_session;
use crate::context::Context;
use crate::failure::Outcome;

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// The session: an id or its start, a title that you gave, or `last`
    id: String,
    /// The title; an empty one brings back the provider's
    #[arg(required = true)]
    title: Vec<String>,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let request = ChangeSession { title: Some(args.title.join(" ")), ..ChangeSession::new(&args.id) };
    print_session(context, context.longhouse.change(request)?)
}
