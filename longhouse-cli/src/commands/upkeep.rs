//! `verify`, `salvage`, `rebuild` and `backup`.

use camino::Utf8PathBuf;
use longhouse::{Rebuild, Verify};
use longhouse_agent::log_problems;
use longhouse_archive::{Archive, Damage, Error, Verification};
use serde_json::json;

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::units::{self, several};
use crate::output::{self, text};

#[derive(clap::Args, Debug)]
pub(crate) struct CopyArgs {
    /// The folder. To use the copy, set LONGHOUSE_HOME to it
    path: Utf8PathBuf,
}

pub(crate) fn verify(context: &Context) -> Outcome {
    report(context, &context.longhouse.verify(Verify {})?)
}

pub(super) fn report(context: &Context, found: &Verification) -> Outcome {
    if context.json {
        output::json(&found)?;
    } else if found.damage.is_empty() {
        output::print(&format!("All {} of evidence match their hashes.\n", units::bytes(found.bytes)))?;
    } else {
        output::print(&described(&found.damage))?;
    }
    match found.damage.len() {
        0 => Ok(()),
        count => Err(Failure::failed(format!("the archive is damaged in {}", several(count, "place")))
            .hint("`longhouse salvage FOLDER` copies all that is sound into a new archive")),
    }
}

pub(crate) fn salvage(context: &Context, args: &CopyArgs) -> Outcome {
    let (machine, damaged) = (&context.machine, context.machine.data_folder());
    let salvage = Archive::salvage(&damaged, &args.path, machine.registry()).map_err(|error| match error {
        Error::Damaged(_) => Failure::failed(format!("nothing can be salvaged: {error}")).hint(format!(
            "move archive.db* out of {damaged}, put a backup there if you have one, and sync; \
             SQLite's own `.recover` may still read the old file"
        )),
        other => other.into(),
    })?;
    if context.json {
        return Ok(output::json(&salvage)?);
    }
    let (bytes, file) = (units::bytes(salvage.bytes), &salvage.file);
    let way_on = format!(
        "Salvaged {bytes} of evidence into {file}.\nTo use it, stop `longhouse watch` and `serve`, move archive.db* out \
         of {damaged}, and move it there.\nThe next sync reads again whatever your agents still have.\n"
    );
    Ok(output::print(&(described(&salvage.lost) + &text::harmless(&way_on)))?)
}

fn described(damage: &[Damage]) -> String {
    let line = |Damage { session, source, message, .. }: &Damage| match session.as_ref().zip(source.as_ref()) {
        Some((session, source)) => format!("session {session}, from {source}: {message}\n"),
        None => format!("{message}\n"),
    };
    text::harmless(&damage.iter().map(line).collect::<String>())
}

pub(crate) fn rebuild(context: &Context) -> Outcome {
    let report = context.longhouse.rebuild(Rebuild {})?;
    log_problems(&report.problems);
    if context.json {
        return Ok(output::json(&report)?);
    }
    Ok(output::print(&format!("Rebuilt {} from the evidence.\n", several(report.sessions, "session")))?)
}

pub(crate) fn backup(context: &Context, args: &CopyArgs) -> Outcome {
    let file = context.local("backup")?.backup(&args.path)?;
    if context.json {
        return Ok(output::json(&json!({ "file": file }))?);
    }
    Ok(output::print(&text::harmless(&format!("Copied the archive to {file}.\n")))?)
}
