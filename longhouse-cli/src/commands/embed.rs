use camino::Utf8PathBuf;
use longhouse::Embed;
use longhouse_archive::EmbedReport;

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::units::{self, several};

#[derive(clap::Args, Debug, Default)]
pub(crate) struct Args {
    /// Take the model from this copy of Xenova/all-MiniLM-L6-v2, and fetch nothing
    #[arg(long, value_name = "FOLDER")]
    model: Option<Utf8PathBuf>,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    if let Some(folder) = &args.model {
        context.local("`embed --model`")?.install_model_from(folder)?;
    }
    let report = context.longhouse.embed(Embed {})?;
    Ok(context.print(&report, || summary(&report))?)
}

fn summary(report: &EmbedReport) -> String {
    let done = match report.pieces {
        0 => "Nothing new to embed.".into(),
        pieces => format!("Embedded {} of {}.", several(pieces, "passage"), several(report.sessions, "session")),
    };
    format!("{done} The vectors take {}, and `longhouse recall` finds by meaning too.\n", units::bytes(report.bytes))
}
