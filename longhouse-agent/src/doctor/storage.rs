//! The archive, its folder, and the sources that it could not import.

use std::os::unix::fs::PermissionsExt;

use camino::Utf8Path;
use jiff::tz::TimeZone;
use longhouse_archive::{Archive, Error, Filter, Grouping, SyncReport};
use longhouse_core::Problem;

use super::Finding;
use crate::Machine;

const TOPIC: &str = "archive";
const MIN_FREE_MB: u64 = 200;
const MAX_LISTED_SOURCES: usize = 20;

/// Returns the archive, if it can be opened.
pub(super) fn examine(
    machine: &Machine,
    catch_up: impl FnOnce(&mut Archive) -> Result<SyncReport, Error>,
    findings: &mut Vec<Finding>,
) -> Option<Archive> {
    let folder = machine.data_folder();
    let mut archive = match machine.archive() {
        Ok(archive) => archive,
        Err(error) => {
            findings.push(archive_failure(&error, &folder));
            return None;
        }
    };
    match catch_up(&mut archive)
        .and_then(|report| Ok([examine_contents(&archive, &folder)?, unreadable_sources(&archive, &report)?].concat()))
    {
        Ok(found) => findings.extend(found),
        Err(error) => findings.push(archive_failure(&error, &folder)),
    }
    findings.extend(
        [examine_model(machine), examine_permissions(&folder), examine_free_space(&folder)].into_iter().flatten(),
    );
    Some(archive)
}

fn archive_failure(error: &Error, folder: &Utf8Path) -> Finding {
    let way_out = match error {
        Error::Newer { .. } => "upgrade Longhouse, or set LONGHOUSE_HOME to another folder".into(),
        Error::Damaged(_) => format!("keep a copy of {folder}, then run `longhouse verify` to see how far it goes"),
        _ => format!("make {folder} a folder that you can write to, with room in it, or set LONGHOUSE_HOME to one"),
    };
    Finding::failure(TOPIC, error, way_out)
}

fn examine_contents(archive: &Archive, folder: &Utf8Path) -> Result<Vec<Finding>, Error> {
    let mut findings = vec![match archive.revisions()?.len() {
        0 => Finding::note(
            TOPIC,
            format!("no session is in {folder} yet"),
            "use a coding agent as you always do; meanwhile `longhouse demo` shows a made-up history",
        ),
        1 => Finding::ok(TOPIC, format!("1 session in {folder}")),
        count => Finding::ok(TOPIC, format!("{count} sessions in {folder}")),
    }];
    let unpriced = archive.usage(Grouping::Provider, &Filter::default(), &TimeZone::UTC)?.unpriced_models;
    let models: Vec<_> = unpriced.into_iter().flatten().collect();
    if !models.is_empty() {
        let message = format!("costs leave out tokens of {}", models.join(", "));
        findings.push(Finding::note(
            "prices",
            message,
            "run `longhouse prices --update`, or name a table of your own as `prices` in the settings",
        ));
    }
    Ok(findings)
}

/// They are read from the archive, since on a host it is the watcher that imports, and `report` is then empty.
fn unreadable_sources(archive: &Archive, report: &SyncReport) -> Result<Vec<Finding>, Error> {
    let mut stored = archive.unreadable_sources()?;
    stored.retain(|(provider, _)| archive.registry().get(provider).is_some());
    let others = report.problems.iter().filter(|problem| stored.iter().all(|(_, known)| known != *problem));
    let of_providers = stored.iter().map(|(provider, problem)| (Some(provider.clone()), problem));
    let mut problems = of_providers.chain(others.map(|problem| (None, problem)));
    let way_out = "make it readable; it is tried again when it changes, or by `longhouse sync --full`";
    let finding = |(provider, problem): (_, &Problem)| Finding {
        provider,
        ..Finding::warning("sources", format!("{}: {}", problem.path, problem.message), way_out)
    };
    let mut findings: Vec<_> = problems.by_ref().take(MAX_LISTED_SOURCES).map(finding).collect();
    if let more @ 1.. = problems.count() {
        findings.push(Finding::warning("sources", format!("and {more} more"), "`longhouse sync --json` lists them"));
    }
    Ok(findings)
}

fn examine_model(machine: &Machine) -> Option<Finding> {
    let model = machine.model();
    model.is_on().then(|| match model.check() {
        Ok(()) => Finding::ok("recall", "it finds by meaning as well as by words"),
        Err(error) => Finding::warning("recall", error, "`longhouse embed` fetches the model again"),
    })
}

fn examine_permissions(folder: &Utf8Path) -> Option<Finding> {
    let mode = folder.metadata().ok()?.permissions().mode() & 0o777;
    let message = format!("other users can look into {folder} (mode {mode:o})");
    (mode & 0o077 != 0).then(|| Finding::warning(TOPIC, message, "give it mode 700 with `chmod`"))
}

fn examine_free_space(folder: &Utf8Path) -> Option<Finding> {
    let disk = rustix::fs::statvfs(folder.as_std_path()).ok().filter(|disk| disk.f_blocks > 0)?;
    let free = disk.f_bavail.saturating_mul(disk.f_frsize) / 1_000_000;
    let way_out = "free some space: nothing new is kept once the disk is full";
    (free < MIN_FREE_MB).then(|| Finding::warning(TOPIC, format!("only {free} MB are free for {folder}"), way_out))
}
