//! Putting a session back, through OpenCode's importer. Longhouse never writes to the database itself.

use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::control::Level;
use longhouse_core::{
    Environment, Installation, Invocation, NativeId, Original, Originals, RestoreStep, Restorer, RestorerError, Role,
    Summary,
};

use super::document::Document;
use super::document_v2::DocumentV2;
use super::flavour::{Flavour, OPENCODE};
use super::release;
use super::rows::{DATABASE_PREFIX, Table};
use crate::common::installation::OnPath;
use crate::common::last_run::transcripts;
use crate::common::{process, sqlite};

const IMPORT_TIMEOUT: Duration = Duration::from_secs(300);

pub(super) struct Restore {
    flavour: Flavour,
    root: Utf8PathBuf,
    program: OnPath,
    environment: Environment,
    is_v2: OnceLock<bool>,
}

impl Restore {
    pub(super) fn new(flavour: Flavour, environment: &Environment) -> Self {
        let (root, program) = (flavour.root(environment), OnPath::new(flavour.name, environment));
        Self { flavour, root, program, environment: environment.clone(), is_v2: OnceLock::new() }
    }

    /// A fork has version numbers of its own.
    fn is_v2(&self) -> bool {
        self.flavour == OPENCODE && *self.is_v2.get_or_init(|| release::installed_v2(&self.program).is_some())
    }

    /// Whether the installed release would find the session in this database.
    fn finds(&self, database: &Utf8Path, session: &NativeId) -> Result<bool, RestorerError> {
        Ok(match [listed(database, Table::Session, session)?, listed(database, Table::SessionV2, session)?] {
            // OpenCode 2 copies the old tables when it first opens a database.
            [in_v1, None] => in_v1 == Some(true),
            [in_v1, Some(in_v2)] if self.program.program().is_none() => in_v2 || in_v1 == Some(true),
            [_, Some(in_v2)] if self.is_v2() => in_v2,
            [in_v1, _] => in_v1 == Some(true),
        })
    }

    /// The file in which the installed OpenCode would find the session, if there is one.
    ///
    /// A copy in a backup does not count, and nor do old JSON files once there is a database.
    fn current_location(&self, session: &NativeId, copies: &[Original]) -> Result<Option<Utf8PathBuf>, RestorerError> {
        let named = self.environment.variable(&self.flavour.variable("DB"));
        let database = self.root.join(named.unwrap_or(&format!("{}.db", self.flavour.name)));
        if !database.exists() {
            // A release from before the database, or from another channel, which names it otherwise.
            let is_in_use =
                |origin: &&Utf8PathBuf| named.is_none() && origin.starts_with(&self.root) && origin.exists();
            for origin in copies.iter().map(|copy| &copy.origin).filter(is_in_use) {
                if origin.extension() == Some("json") || self.finds(origin, session)? {
                    return Ok(Some(origin.clone()));
                }
            }
            return Ok(None);
        }
        Ok(self.finds(&database, session)?.then_some(database))
    }

    /// The importer gives a session the folder that it is run in. Without `--standalone`, OpenCode 2
    /// would start a background service, and use that service's database.
    fn import_command(&self, program: &Utf8Path, file: &std::path::Path, folder: &Utf8Path) -> Command {
        let mut command = Command::new(program);
        command.args(if self.is_v2() { &["session", "import", "--standalone"][..] } else { &["import"] });
        command.arg(file).current_dir(folder).env_clear().envs(self.environment.variables());
        command.env("HOME", self.environment.home()).env("PWD", folder).env("NO_COLOR", "1");
        command
    }
}

/// Whether a table of sessions has this one, or `None` if the database has no such table.
pub(super) fn listed(database: &Utf8Path, table: Table, session: &NativeId) -> Result<Option<bool>, RestorerError> {
    let found = sqlite::read(database, |connection| {
        let sql = format!("SELECT EXISTS (SELECT 1 FROM {} WHERE id = ?)", table.name());
        let has_table = sqlite::has_columns(connection, table.name(), &["id"])?;
        has_table.then(|| connection.query_row(&sql, [session.as_str()], |row| row.get(0))).transpose()
    });
    found.map_err(|error| RestorerError::Failed(format!("{database} {error}")))
}

const DAMAGE: &str = "they are not JSON, or their message is missing";

fn document_v2(copies: &[Original], kept: &dyn Originals) -> Result<Option<DocumentV2>, RestorerError> {
    let mut documents = Vec::new();
    for Original { part, .. } in copies {
        documents.extend(DocumentV2::of(kept.rows(part)?.values().map(|row| &**row)));
    }
    Ok(documents.into_iter().max_by_key(|document| document.newest))
}

fn import_steps_v2(document: &DocumentV2) -> Vec<RestoreStep> {
    let losses = [
        (document.unfinished_rows, "that are queued or unfinished", "`opencode session import` cannot load them"),
        (document.damaged_rows, "that are damaged", DAMAGE),
    ];
    import_with_losses(document, &losses)
}

/// Each loss is a count of rows, which rows they are, and why they are left out.
fn import_with_losses(document: &impl serde::Serialize, losses: &[(usize, &str, &str)]) -> Vec<RestoreStep> {
    let mut steps = vec![RestoreStep::Import(serde_json::to_vec(document).expect("a document serialises to JSON"))];
    for (count, which, why) in losses.iter().filter(|(count, ..)| *count > 0) {
        steps.push(RestoreStep::omit(format!("rows {which} ({count})"), *why));
    }
    steps
}

/// The steps for the copy that the archive shows as the thread: the database that goes furthest.
fn import_steps_v1(copies: &[Original], kept: &dyn Originals) -> Result<Vec<RestoreStep>, RestorerError> {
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

    let losses = [
        (document.api_rows, "made through the /api routes", "`opencode import` cannot load them"),
        (document.damaged_rows, "that are damaged", DAMAGE),
    ];
    Ok(import_with_losses(&document, &losses))
}

/// Neither release imports the other's document.
fn other_release(release: &str, package: &str) -> RestorerError {
    RestorerError::Failed(format!(
        "{release} wrote it last, and only that release can import it; put its `opencode` (npm: {package}) first on PATH"
    ))
}

impl Restorer for Restore {
    fn level(&self) -> Level {
        Level::Verified
    }

    fn steps(&self, session: &NativeId, kept: &dyn Originals) -> Result<Vec<RestoreStep>, RestorerError> {
        let (copies, full_outputs): (Vec<_>, Vec<_>) =
            kept.parts(session)?.into_iter().partition(|original| original.part.role == Role::Transcript);
        let mut steps = match self.current_location(session, &copies)? {
            Some(file) => vec![RestoreStep::InPlace(file)],
            None => match document_v2(&copies, kept)? {
                Some(document) if self.is_v2() => import_steps_v2(&document),
                Some(_) => return Err(other_release("OpenCode 2", "@opencode/cli")),
                None if self.is_v2() => return Err(other_release("OpenCode 1.x", "opencode-ai")),
                None => import_steps_v1(&copies, kept)?,
            },
        };
        steps.extend(full_outputs.into_iter().map(|output| RestoreStep::put_back(output.part, &self.root)));
        Ok(steps)
    }

    /// In 1.19.5 an import is not a transaction, and a row that it refuses would leave half a session. So
    /// it is first tried on an empty database. OpenCode 2 needs no trial, and a subagent would fail one
    /// for lack of its parent.
    fn import(&self, document: &[u8], folder: &Utf8Path) -> Result<(), RestorerError> {
        let name = self.flavour.name;
        let program = self.program.program().ok_or_else(|| {
            RestorerError::Failed(format!("it goes back through `{name} import`, and there is no `{name}` on PATH"))
        })?;
        let unwritable = |error| RestorerError::Failed(format!("a temporary file cannot be written: {error}"));
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let scratch = tempfile::Builder::new().permissions(private).tempdir().map_err(unwritable)?;
        let file = scratch.path().join("session.json");
        std::fs::write(&file, document).map_err(unwritable)?;

        if !self.is_v2() {
            let mut command = self.import_command(&program, &file, folder);
            command.env(self.flavour.variable("DB"), scratch.path().join("rehearsal.db"));
            process::output(&mut command, IMPORT_TIMEOUT).map_err(|error| {
                RestorerError::Failed(format!("a trial of `{name} import` on an empty database {error}"))
            })?;
        }
        process::output(&mut self.import_command(&program, &file, folder), IMPORT_TIMEOUT)
            .map(drop)
            .map_err(|error| RestorerError::Failed(format!("`{name} import` {error}")))
    }

    fn resume(&self, session: &Summary, folder: &Utf8Path, kept: &dyn Originals) -> Result<Invocation, RestorerError> {
        // Wherever it is started, OpenCode works in the folder that it has on record. Only an import sets that.
        let real = |folder: &Utf8Path| folder.canonicalize_utf8().ok();
        if let Some(own) = session.cwd.as_deref()
            && real(own.as_ref()) != real(folder)
            && self.current_location(&session.native_id, &transcripts(&session.native_id, kept)?)?.is_some()
        {
            return Err(RestorerError::Impossible(format!(
                "{} runs a session that it still has only in its own folder; make {own} a link to {folder}",
                self.flavour.title
            )));
        }
        Ok(Invocation::new(["--session", session.native_id.as_str()]))
    }
}
