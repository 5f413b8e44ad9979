//! Where the two programs keep sessions, and what their file names say.
//!
//! ```text
//! sessions/<project>/<time>_<id>.jsonl             a session
//! sessions/<project>/<time>_<id>/<task>.jsonl      a subagent (omp); its own are a level deeper
//! sessions/<project>/<time>_<id>/<n>.<tool>.log    output that was cut from a result (omp)
//! archive/sessions/<project>/<time>_<id>.jsonl.gz  a session that `omp gc` put away
//! blobs/<sha256>                                   an image (omp)
//! ```

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{Environment, NativeId};

use crate::common::unknown_format;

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
    /// Each folder that holds omp's named profiles, and the path from a profile to its root.
    profiles: Vec<(Utf8PathBuf, &'static str)>,
}

#[derive(Clone)]
pub(super) struct Folder {
    pub(super) path: Utf8PathBuf,
    /// Both programs obey the variable that named it, so only a file's content says whose it is.
    pub(super) shared: bool,
    /// The program's root for these sessions, which also holds their images.
    pub(super) root: Utf8PathBuf,
    /// The name of omp's profile, unless it is the default one.
    pub(super) profile: Option<String>,
}

impl Folder {
    fn all_in(root: &Utf8Path, flavour: Flavour, shared: bool, profile: Option<&str>) -> impl Iterator<Item = Self> {
        let names: &[&str] = if flavour == Flavour::Omp { &["sessions", "archive/sessions"] } else { &["sessions"] };
        names.iter().map(move |name| Self {
            path: root.join(name),
            shared,
            root: root.to_owned(),
            profile: profile.map(str::to_owned),
        })
    }
}

impl Layout {
    pub(super) fn new(flavour: Flavour, environment: &Environment) -> Self {
        let home = environment.home();
        let named = |variable| {
            let folder = Utf8Path::new(environment.variable(variable)?);
            match folder.strip_prefix("~") {
                Ok(rest) => Some(home.join(rest)),
                Err(_) => Some(folder.to_owned()),
            }
        };
        let moved = named("PI_CODING_AGENT_DIR");
        let shared = moved.is_some();
        let (roots, profiles) = match (moved, flavour) {
            (Some(root), _) => (vec![root], Vec::new()),
            (None, Flavour::Pi) => (vec![home.join(".pi/agent")], Vec::new()),
            (None, Flavour::Omp) => {
                let bases = omp_bases(environment);
                let roots = bases.iter().map(|(base, root)| base.join(root)).collect();
                (roots, bases.into_iter().map(|(base, root)| (base.join("profiles"), root)).collect())
            }
        };
        let usual = roots.iter().flat_map(|root| Folder::all_in(root, flavour, shared, None));
        let chosen = named("PI_CODING_AGENT_SESSION_DIR").map(|path| Folder {
            path,
            shared: true,
            root: roots[0].clone(),
            profile: None,
        });
        Self { flavour, folders: chosen.into_iter().chain(usual).collect(), profiles }
    }

    /// The layout of one root, which the other program may use too.
    pub(super) fn at(flavour: Flavour, root: &Utf8Path) -> Self {
        Self { flavour, folders: Folder::all_in(root, flavour, true, None).collect(), profiles: Vec::new() }
    }

    /// The folders in which a new profile can appear.
    pub(super) fn profile_lists(&self) -> impl Iterator<Item = &Utf8Path> {
        self.profiles.iter().map(|(list, _)| list.as_path())
    }

    /// The folders of the profile whose own folder is or holds `path`.
    pub(super) fn folders_of_profile(&self, path: &Utf8Path) -> Vec<Folder> {
        let folders = self.profiles.iter().find_map(|(list, root)| {
            let name = path.strip_prefix(list).ok()?.iter().next()?;
            Some(Folder::all_in(&list.join(name).join(root), self.flavour, false, Some(name)).collect())
        });
        folders.unwrap_or_default()
    }

    /// The first folder that holds `path`, and the rest of the path from there.
    pub(super) fn locate<'a>(&self, path: &'a Utf8Path) -> Option<(Folder, &'a Utf8Path)> {
        let of_profile = self.folders_of_profile(path);
        let mut folders = self.folders.iter().chain(&of_profile);
        folders.find_map(|folder| path.strip_prefix(&folder.path).ok().map(|rest| (folder.clone(), rest)))
    }

    pub(super) fn can_read(&self, relative: &Utf8Path) -> bool {
        let name = relative.as_str();
        name.ends_with(".jsonl")
            || name.ends_with(".jsonl.gz")
            || self.flavour == Flavour::Omp && artifact(relative).is_some()
    }

    /// Whether a file is read, or is reported because it is named as a session but has another format.
    pub(super) fn wants(&self, relative: &Utf8Path) -> bool {
        let is_named_as_session = || relative.file_name().and_then(id_in).is_some() && owner(relative).is_none();
        self.can_read(relative) || is_named_as_session() && !unknown_format::is_auxiliary(relative)
    }
}

/// omp's own folders, each with the path from there to a root. omp 18 moves to the XDG folder once that exists.
fn omp_bases(environment: &Environment) -> Vec<(Utf8PathBuf, &'static str)> {
    let config = environment.variable("PI_CONFIG_DIR").unwrap_or(".omp");
    // omp joins even an absolute value to the home folder.
    let config = environment.home().join(config.trim_start_matches('/'));
    let xdg = environment.variable("XDG_DATA_HOME").map(|data| (Utf8Path::new(data).join("omp"), ""));
    std::iter::once((config, "agent")).chain(xdg).collect()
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
pub(super) fn parent_session_id(parent_session: &str) -> Option<NativeId> {
    match parent_session.rsplit(['/', '\\']).next()? {
        "" => None,
        name if name.ends_with(".jsonl") => id_in(name),
        id => Some(NativeId::new(id)),
    }
}

/// The owner and number of an artifact: a file that holds the whole of an output that was cut short.
pub(super) fn artifact(path: &Utf8Path) -> Option<(NativeId, u64)> {
    let (number, _tool) = path.file_name()?.strip_suffix(".log")?.split_once('.')?;
    Some((owner(path)?, number.parse().ok()?))
}
