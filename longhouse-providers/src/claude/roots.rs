//! The folders that are laid out as `~/.claude` is.

use std::io::ErrorKind;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{Discovery, Environment, Problem, SourceError};

use super::layout::PROJECTS;

/// The desktop app's data folder, and that of its build for other clouds.
const DESKTOP_APPS: [&str; 2] = ["Claude", "Claude-3p"];
const DESKTOP_SESSIONS: [&str; 2] = ["local-agent-mode-sessions", "claude-code-sessions"];

/// A desktop task's folder is `<account>/<organization>/local_<id>`, or one level below that.
const MAX_TASK_DEPTH: usize = 4;
const TASK_PREFIX: &str = "local_";
const TASK_ROOT: &str = ".claude";

pub(super) struct Roots {
    main: Utf8PathBuf,
    /// Where some 1.0 versions kept their files, unless a variable names the root.
    former: Option<Utf8PathBuf>,
    /// The folders in which the desktop app gives each Cowork task a root of its own.
    desktop: Vec<Utf8PathBuf>,
}

impl Roots {
    pub(super) fn new(environment: &Environment) -> Self {
        let config = environment.folder("XDG_CONFIG_HOME", ".config");
        let systems = [environment.home().join("Library/Application Support"), config.clone()];
        let apps = systems.iter().flat_map(|system| DESKTOP_APPS.map(|app| system.join(app)));
        Self {
            main: super::root(environment),
            former: environment.variable("CLAUDE_CONFIG_DIR").is_none().then(|| config.join("claude")),
            desktop: apps.flat_map(|app| DESKTOP_SESSIONS.map(|sessions| app.join(sessions))).collect(),
        }
    }

    pub(super) fn only(root: &Utf8Path) -> Self {
        Self { main: root.to_owned(), former: None, desktop: Vec::new() }
    }

    /// Every root. The folders that were searched for them, and any problems, go to `found`.
    pub(super) fn list(&self, found: &mut Discovery) -> Vec<Utf8PathBuf> {
        let mut roots = vec![self.main.clone()];
        // People link the former root to the main one.
        let projects = |root: &Utf8Path| root.join(PROJECTS).canonicalize().ok();
        if let Some(former) = &self.former
            && former.is_dir()
            && (projects(former).is_none() || projects(former) != projects(&self.main))
        {
            roots.push(former.clone());
        }
        for folder in self.desktop.iter().filter(|folder| folder.is_dir()) {
            find_task_roots(folder, MAX_TASK_DEPTH, &mut roots, found);
        }
        roots
    }

    /// The folders that decide what [`list`](Self::list) gives.
    pub(super) fn locations(&self) -> Vec<Utf8PathBuf> {
        let projects = std::iter::once(&self.main).chain(&self.former).map(|root| root.join(PROJECTS));
        projects.chain(self.desktop.iter().cloned()).collect()
    }

    /// The path of a file from the root that it lies under.
    pub(super) fn relative<'a>(&self, path: &'a Utf8Path) -> Option<&'a Utf8Path> {
        let in_task = self.desktop.iter().find_map(|folder| {
            let mut below = path.strip_prefix(folder).ok()?.components();
            below.by_ref().take(MAX_TASK_DEPTH + 1).find(|name| name.as_str() == TASK_ROOT)?;
            Some(below.as_path())
        });
        in_task
            .or_else(|| std::iter::once(&self.main).chain(&self.former).find_map(|root| path.strip_prefix(root).ok()))
    }
}

/// Adds the root of each task under `folder`. The rest of a task's folder holds the person's files.
fn find_task_roots(folder: &Utf8Path, depth: usize, roots: &mut Vec<Utf8PathBuf>, found: &mut Discovery) {
    found.folders.push(folder.to_owned());
    let root = folder.join(TASK_ROOT);
    let has_root = root.join(PROJECTS).is_dir();
    if has_root || folder.file_name().is_some_and(|name| name.starts_with(TASK_PREFIX)) {
        let audit_log = folder.join("audit.jsonl");
        if !has_root && audit_log.is_file() {
            let message = "is the audit log of a desktop task that has no transcript; audit logs are not read";
            found.problems.push(Problem::new(audit_log, message));
        }
        roots.push(root);
        return;
    }
    if depth == 0 {
        found.folders.push(root.join(PROJECTS));
        return;
    }
    match folder.read_dir_utf8() {
        Ok(entries) => {
            for entry in entries.flatten().filter(|entry| entry.file_name() != "skills-plugin" && entry.path().is_dir())
            {
                find_task_roots(entry.path(), depth - 1, roots, found);
            }
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Err(error) => found.problems.push(Problem::new(folder, SourceError::from(error))),
    }
}
