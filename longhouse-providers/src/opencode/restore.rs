//! Putting a session back, through `opencode import`. Longhouse never writes to the database itself.

use std::process::Command;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::control::Level;
use longhouse_core::{
    Environment, Installation, Invocation, NativeId, Original, Originals, RestoreStep, Restorer, RestorerError, Role,
    Summary,
};

use super::document::Document;
use super::rows::DATABASE_PREFIX;
use crate::common::installation::OnPath;
use crate::common::{process, sqlite};

const IMPORT_DEADLINE: Duration = Duration::from_secs(300);

pub(super) struct Restore {
    root: Utf8PathBuf,
    program: OnPath,
    environment: Environment,
}

impl Restore {
    pub(super) fn new(program: OnPath, environment: &Environment) -> Self {
        let root = super::root(environment);
        Self { root, program, environment: environment.clone() }
    }

    /// The file in which the installed OpenCode would find the session, if there is one.
    ///
    /// A copy in a backup does not count, and nor do old JSON files once there is a database.
    fn holder(&self, session: &NativeId, copies: &[Original]) -> Result<Option<Utf8PathBuf>, RestorerError> {
        let named = self.environment.variable("OPENCODE_DB");
        let database = self.root.join(named.unwrap_or("opencode.db"));
        if !database.exists() {
            // A release from before the database, or from another channel, which names it otherwise.
            let is_in_use =
                |origin: &&Utf8PathBuf| named.is_none() && origin.starts_with(&self.root) && origin.exists();
            for origin in copies.iter().map(|copy| &copy.origin).filter(is_in_use) {
                if origin.extension() == Some("json") || holds(origin, session)? {
                    return Ok(Some(origin.clone()));
                }
            }
            return Ok(None);
        }
        Ok(holds(&database, session)?.then_some(database))
    }

    /// `opencode import` gives a session the folder that it is run in.
    fn import_command(&self, program: &Utf8Path, file: &std::path::Path, folder: &Utf8Path) -> Command {
        let mut command = Command::new(program);
        command.arg("import").arg(file).current_dir(folder).env_clear().envs(self.environment.variables());
        command.env("HOME", self.environment.home()).env("PWD", folder).env("NO_COLOR", "1");
        command
    }
}

/// The copies of a session's rows, and its spilled outputs.
fn split(originals: Vec<Original>) -> (Vec<Original>, Vec<Original>) {
    originals.into_iter().partition(|original| original.part.role == Role::Transcript)
}

pub(super) fn holds(database: &Utf8Path, session: &NativeId) -> Result<bool, RestorerError> {
    let found = sqlite::read(database, |connection| {
        let sql = "SELECT EXISTS (SELECT 1 FROM session WHERE id = ?)";
        Ok(sqlite::has_columns(connection, "session", &["id"])?
            && connection.query_row(sql, [session.as_str()], |row| row.get(0))?)
    });
    found.map_err(|error| RestorerError::Failed(format!("{database} {error}")))
}

/// The steps for the copy that the archive shows as the thread: the database that goes furthest.
fn import_steps(copies: &[Original], kept: &dyn Originals) -> Result<Vec<RestoreStep>, RestorerError> {
    let mut documents = Vec::new();
    for Original { part, .. } in copies {
        let document = Document::of(kept.rows(part)?.values().map(|row| &**row));
        documents.extend(document.map(|document| (part.name.starts_with(DATABASE_PREFIX), document)));
    }
    let best = documents.into_iter().max_by_key(|(from_database, document)| (*from_database, document.newest()));
    let (_, document) = best.ok_or_else(|| RestorerError::Impossible("its session row was never kept".into()))?;
    if document.is_empty() && document.api_rows > 0 {
        return Err(RestorerError::Impossible(
            "all its turns were made through OpenCode's /api routes, which `opencode import` cannot load".into(),
        ));
    }

    let mut steps = vec![RestoreStep::Import(serde_json::to_vec(&document).expect("a document serialises to JSON"))];
    let losses = [
        (document.api_rows, "made through the /api routes", "`opencode import` cannot load them"),
        (document.damaged_rows, "that are damaged", "they are not JSON, or their message is missing"),
    ];
    for (count, which, why) in losses.into_iter().filter(|(count, ..)| *count > 0) {
        steps.push(RestoreStep::omit(format!("rows {which} ({count})"), why));
    }
    Ok(steps)
}

impl Restorer for Restore {
    fn level(&self) -> Level {
        Level::Verified
    }

    fn steps(&self, session: &NativeId, kept: &dyn Originals) -> Result<Vec<RestoreStep>, RestorerError> {
        let (copies, spills) = split(kept.parts(session)?);
        let mut steps = match self.holder(session, &copies)? {
            Some(holder) => vec![RestoreStep::InPlace(holder)],
            None => import_steps(&copies, kept)?,
        };
        steps.extend(spills.into_iter().map(|spill| RestoreStep::put_back(spill.part, &self.root)));
        Ok(steps)
    }

    /// The import is rehearsed on an empty database. It is no transaction in 1.19.5, so a row that
    /// it refuses would leave half a session in the real one.
    fn import(&self, document: &[u8], folder: &Utf8Path) -> Result<(), RestorerError> {
        let program = self.program.program().ok_or_else(|| {
            RestorerError::Failed("it goes back through `opencode import`, and there is no `opencode` on PATH".into())
        })?;
        let unwritable = |error| RestorerError::Failed(format!("a temporary file cannot be written: {error}"));
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let scratch = tempfile::Builder::new().permissions(private).tempdir().map_err(unwritable)?;
        let file = scratch.path().join("session.json");
        std::fs::write(&file, document).map_err(unwritable)?;

        let mut command = self.import_command(&program, &file, folder);
        process::output(command.env("OPENCODE_DB", scratch.path().join("rehearsal.db")), IMPORT_DEADLINE).map_err(
            |error| RestorerError::Failed(format!("a trial of `opencode import` on an empty database {error}")),
        )?;
        process::output(&mut self.import_command(&program, &file, folder), IMPORT_DEADLINE)
            .map(drop)
            .map_err(|error| RestorerError::Failed(format!("`opencode import` {error}")))
    }

    fn resume(&self, session: &Summary, folder: &Utf8Path, kept: &dyn Originals) -> Result<Invocation, RestorerError> {
        // Wherever it is started, OpenCode works in the folder that it has on record. Only an import sets that.
        let real = |folder: &Utf8Path| folder.canonicalize_utf8().ok();
        if let Some(own) = session.cwd.as_deref().filter(|own| real(own.as_ref()) != real(folder))
            && self.holder(&session.native_id, &split(kept.parts(&session.native_id)?).0)?.is_some()
        {
            return Err(RestorerError::Impossible(format!(
                "OpenCode runs a session that it still has only in its own folder; make {own} a link to {folder}"
            )));
        }
        Ok(Invocation::new(["--session", session.native_id.as_str()]))
    }
}
