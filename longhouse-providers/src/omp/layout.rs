//! Where the two programs keep sessions, and what their file names say.
//!
//! ```text
//! sessions/<project>/<time>_<id>.jsonl             a session
//! sessions/<project>/<time>_<id>/<task>.jsonl      a subagent (omp); its own are a level deeper
//! sessions/<project>/<time>_<id>/<n>.<tool>.log    output that was cut from a result (omp)
//! archive/sessions/<project>/<time>_<id>.jsonl.gz  a session that `omp gc` put away
//! ```

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{Environment, NativeId};

/// Which of the two programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flavour {
    Omp,
    Pi,
}

/// The folders in which one program's sessions are looked for.
#[derive(Clone)]
pub(super) struct Layout {
    pub(super) flavour: Flavour,
    pub(super) folders: Vec<Folder>,
}

#[derive(Clone)]
pub(super) struct Folder {
    pub(super) path: Utf8PathBuf,
    /// Both programs obey the variable that named it, so only a file's content says whose it is.
    pub(super) shared: bool,
}

impl Layout {
    pub(super) fn new(flavour: Flavour, environment: &Environment) -> Self {
        let home = environment.home();
        let named = |variable| {
            let folder = Utf8Path::new(environment.variable(variable)?);
            Some(folder.strip_prefix("~").map_or_else(|_| folder.to_owned(), |rest| home.join(rest)))
        };
        let moved = named("PI_CODING_AGENT_DIR");
        let shared = moved.is_some();
        let roots = match (moved, flavour) {
            (Some(root), _) => vec![root],
            (None, Flavour::Pi) => vec![home.join(".pi/agent")],
            (None, Flavour::Omp) => omp_roots(environment),
        };
        let names: &[&str] = if flavour == Flavour::Omp { &["sessions", "archive/sessions"] } else { &["sessions"] };
        let usual = roots.iter().flat_map(|root| names.iter().map(|name| Folder { path: root.join(name), shared }));
        let chosen = named("PI_CODING_AGENT_SESSION_DIR").map(|path| Folder { path, shared: true });
        Self { flavour, folders: chosen.into_iter().chain(usual).collect() }
    }

    /// The first folder that holds `path`, and the rest of the path from there.
    pub(super) fn locate<'a>(&self, path: &'a Utf8Path) -> Option<(&Folder, &'a Utf8Path)> {
        self.folders.iter().find_map(|folder| Some((folder, path.strip_prefix(&folder.path).ok()?)))
    }

    pub(super) fn wants(&self, relative: &Utf8Path) -> bool {
        let name = relative.as_str();
        name.ends_with(".jsonl")
            || self.flavour == Flavour::Omp && (name.ends_with(".jsonl.gz") || spill(relative).is_some())
    }
}

/// omp 18 moves to the XDG folder once that exists, and keeps each profile apart.
fn omp_roots(environment: &Environment) -> Vec<Utf8PathBuf> {
    let config = environment.variable("PI_CONFIG_DIR").unwrap_or(".omp");
    // omp joins even an absolute value to the home folder.
    let config = environment.home().join(config.trim_start_matches('/'));
    let xdg = environment.variable("XDG_DATA_HOME").map(|data| Utf8Path::new(data).join("omp"));
    let profile = environment.variable("OMP_PROFILE").or_else(|| environment.variable("PI_PROFILE"));
    let profiles = std::iter::once(String::new()).chain(profile.map(|name| format!("profiles/{name}")));
    let roots =
        |profile: String| [Some(config.join(&profile).join("agent")), xdg.as_ref().map(|xdg| xdg.join(profile))];
    profiles.flat_map(roots).flatten().collect()
}

/// The id in a name such as `2026-12-25T17-29-24-632Z_<id>`, with or without `.jsonl`.
pub(super) fn id_in(name: &str) -> Option<NativeId> {
    let (time, id) = name.strip_suffix(".jsonl").unwrap_or(name).split_once("Z_")?;
    let is_time = time.contains('T') && time.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'-' | b'T'));
    (is_time && !id.is_empty()).then(|| NativeId::new(id))
}

/// The session in whose artifacts folder `path` lies, at any depth.
pub(super) fn owner(path: &Utf8Path) -> Option<NativeId> {
    path.parent()?.iter().rev().find_map(id_in)
}

/// The session that a header's `parentSession` names. It is a file's path, but an id in omp's `/fork`.
pub(super) fn referent(parent_session: &str) -> Option<NativeId> {
    match parent_session.rsplit(['/', '\\']).next()? {
        "" => None,
        name if name.ends_with(".jsonl") => id_in(name),
        id => Some(NativeId::new(id)),
    }
}

/// The owner and number of a file of spilled output.
pub(super) fn spill(path: &Utf8Path) -> Option<(NativeId, u64)> {
    let (number, _tool) = path.file_name()?.strip_suffix(".log")?.split_once('.')?;
    Some((owner(path)?, number.parse().ok()?))
}
