//! `verify`, `rebuild` and `backup`.

use camino::Utf8PathBuf;
use longhouse_archive::Verification;
use serde_json::json;

use crate::context::{self, Context};
use crate::failure::{Failure, Outcome};
use crate::output::units::{self, several};
use crate::output::{self, Bar, text};

#[derive(clap::Args, Debug)]
pub(crate) struct BackupArgs {
    /// The folder. To use the copy, set LONGHOUSE_HOME to it
    path: Utf8PathBuf,
}

pub(crate) fn verify(context: &Context) -> Outcome {
    let found = match &context.host {
        Some(host) => host.post("/api/verify", &json!({}))?,
        None => context.open()?.verify()?,
    };
    report(context, &found)
}

pub(super) fn report(context: &Context, found: &Verification) -> Outcome {
    if context.json {
        output::json(&found)?;
    } else if found.damage.is_empty() {
        output::print(&format!("All {} of evidence match their hashes.\n", units::bytes(found.bytes)))?;
    } else {
        for damage in &found.damage {
            let place = damage
                .session
                .iter()
                .zip(&damage.source)
                .map(|(session, source)| format!("session {session}, from {source}: "));
            output::print(&(text::harmless(&(place.collect::<String>() + &damage.message)) + "\n"))?;
        }
    }
    match found.damage.len() {
        0 => Ok(()),
        count => Err(Failure::failed(format!("the archive is damaged in {}", several(count, "place")))
            .hint("go back to a backup and sync; sessions that are not named above can still be read and exported")),
    }
}

pub(crate) fn rebuild(context: &Context) -> Outcome {
    let mut bar = Bar::new("Rebuilding");
    let report = match &context.host {
        Some(host) => host.post("/api/rebuild", &json!({}))?,
        None => context.open()?.rebuild(|progress| bar.show(progress))?,
    };
    drop(bar);
    context::warn_of(&report.problems);
    if context.json {
        return Ok(output::json(&report)?);
    }
    Ok(output::print(&format!("Rebuilt {} from the evidence.\n", several(report.sessions, "session")))?)
}

pub(crate) fn backup(context: &Context, args: &BackupArgs) -> Outcome {
    let file = context.archive()?.backup(&args.path)?;
    if context.json {
        return Ok(output::json(&json!({ "file": file }))?);
    }
    Ok(output::print(&text::harmless(&format!("Copied the archive to {file}.\n")))?)
}
