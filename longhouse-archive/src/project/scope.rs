//! Exactly one project, for a reader who may see no other.

use std::collections::BTreeSet;

use camino::Utf8Path;
use longhouse_core::MachineId;

use super::Place;
use crate::error::Result;
use crate::{Archive, Session};

/// One project and nothing else: not another of its name, nor one whose folder lies inside its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProjectScope {
    root: String,
    machine: Option<MachineId>,
    /// `None` while the archive has no session of it.
    pub(crate) name: Option<String>,
    /// The machines and main checkouts of its sessions in the archive.
    known_roots: BTreeSet<(MachineId, Option<String>)>,
}

impl ProjectScope {
    /// The main checkout of the repository that holds a folder of this machine, or else the folder.
    pub fn root_of(folder: &Utf8Path) -> String {
        Place::observe(folder, None).root().to_string()
    }

    /// Whether a session belongs to it.
    pub fn holds(&self, session: &Session) -> bool {
        let is_on_machine = self.machine.as_ref().is_none_or(|machine| *machine == session.machine_id);
        let is_at_root = is_on_machine && session.project_folder.as_ref() == Some(&self.root);
        // Names are made distinct on import, so a session that is not imported can have another project's.
        let root = (session.machine_id.clone(), session.project_folder.clone());
        is_at_root || (session.project == self.name && self.known_roots.contains(&root))
    }
}

impl Archive {
    /// The project with this [root](ProjectScope::root_of) on `machine`, or on any machine.
    pub fn project_scope(&self, root: &str, machine: Option<&MachineId>) -> Result<ProjectScope> {
        self.catalog.snapshot(|| {
            let is_here = machine.is_none() || machine == self.catalog.local_machine()?.as_ref();
            let name = match self.catalog.known_clone(root)?.filter(|_| is_here) {
                Some(clone) => self.catalog.project_with_root(&clone, None)?,
                None => self.catalog.project_with_root(root, machine)?,
            };
            let known_roots = match &name {
                Some(name) => self.catalog.project_roots(name)?,
                None => BTreeSet::new(),
            };
            Ok(ProjectScope { root: root.to_owned(), machine: machine.cloned(), name, known_roots })
        })
    }
}
