//! Which project a folder belongs to. A project is a repository, with its worktrees and clones.
//!
//! Each folder has a [`Place`], read from git's files or, once the folder is gone, inferred from its
//! path. Places are grouped into projects and named as a whole, so that two of one name are told apart.

mod git;
mod inference;
mod moves;
mod naming;
mod scope;

use camino::{Utf8Path, Utf8PathBuf};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::git::checked_out_branch;
pub use self::moves::Moves;
pub(crate) use self::naming::names;
pub use self::scope::ProjectScope;

/// Where a folder lies within its project.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Place {
    /// The top of the working tree that holds the folder.
    #[schemars(with = "String")]
    pub(crate) checkout: Utf8PathBuf,
    pub(crate) repository: Repository,
    /// Whether git's files were seen. Otherwise the place is inferred.
    pub(crate) is_observed: bool,
}

/// What is known of a repository.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Repository {
    /// Its main checkout, or the folder itself where there is no repository. `None` if only its name is known.
    #[schemars(with = "Option<String>")]
    pub(crate) root: Option<Utf8PathBuf>,
    pub(crate) name: String,
    /// Its `origin`, as host and path.
    pub(crate) remote: Option<String>,
}

impl Repository {
    fn at(root: &Utf8Path) -> Self {
        let name = root.file_name().unwrap_or(root.as_str()).to_owned();
        Self { root: Some(root.to_owned()), name, remote: None }
    }

    fn named(name: &str) -> Self {
        Self { root: None, name: name.to_owned(), remote: None }
    }
}

impl Place {
    /// The place of a folder of this machine, which may be gone. `branch` was checked out there.
    pub(crate) fn observe(folder: &Utf8Path, branch: Option<&str>) -> Self {
        let inferred = Self::infer(folder);
        let is_gone = folder.is_absolute() && !folder.exists();
        if !is_gone {
            return git::enclosing(folder).unwrap_or(inferred);
        }
        if let Some(worktree) = git::deleted_worktree(folder, branch) {
            return worktree;
        }
        let is_worktree = inferred.repository.root.as_ref() != Some(&inferred.checkout);
        match inferred.repository.root.as_deref().and_then(git::enclosing) {
            Some(enclosing) if is_worktree => Self { checkout: inferred.checkout, ..enclosing },
            Some(enclosing) => enclosing,
            None => inferred,
        }
    }

    /// The place of a folder as far as its path tells.
    pub(crate) fn infer(folder: &Utf8Path) -> Self {
        let folder = with_forward_slashes(folder);
        let repository = inference::repository_of_worktree(&folder).unwrap_or_else(|| Repository::at(&folder));
        Self { checkout: folder, repository, is_observed: false }
    }

    /// An inferred place, corrected by the project name that was seen while the folder was there.
    pub(crate) fn known_as(self, name: Option<&str>) -> Self {
        match name.filter(|name| !self.is_observed && *name != self.repository.name) {
            Some(name) => {
                let root = self.checkout.ancestors().find(|above| above.file_name() == Some(name));
                Self { repository: root.map_or_else(|| Repository::named(name), Repository::at), ..self }
            }
            None => self,
        }
    }

    /// Takes the remote that a transcript recorded, if git's files gave none.
    pub(crate) fn with_recorded_remote(mut self, url: Option<&str>) -> Self {
        if self.repository.remote.is_none() && !self.is_observed {
            self.repository.remote = url.and_then(git::remote_identity);
        }
        self
    }

    /// The main checkout if it is known, or else this one.
    pub(crate) fn root(&self) -> &Utf8Path {
        self.repository.root.as_ref().unwrap_or(&self.checkout)
    }
}

/// What a filter's project is compared with: for a folder in a repository of this machine, its main checkout.
pub(crate) fn resolve_filter(name_or_folder: &str) -> String {
    let folder = Utf8Path::new(name_or_folder);
    let place = (folder.is_absolute() && folder.exists()).then(|| git::enclosing(folder)).flatten();
    place.map_or_else(|| name_or_folder.to_owned(), |place| place.root().to_string())
}

/// The `origin` of the repository that holds a folder of this machine.
pub(crate) fn origin_of(folder: &Utf8Path) -> Option<String> {
    (folder.is_absolute() && folder.exists()).then(|| git::enclosing(folder))??.repository.remote
}

/// Whether a filter's text names a project. `api` names both `north/api` and `south/api`.
pub(crate) fn is_named(project: &str, wanted: &str) -> bool {
    let project = project.to_lowercase();
    let wanted = wanted.to_lowercase();
    project.strip_suffix(&wanted).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
}

/// History that was copied from Windows has paths such as `c:\Users\dev`.
fn with_forward_slashes(folder: &Utf8Path) -> Utf8PathBuf {
    if folder.is_absolute() { folder.components().collect() } else { folder.as_str().replace('\\', "/").into() }
}
