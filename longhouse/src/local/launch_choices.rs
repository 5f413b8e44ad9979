//! Where and with what this machine can start a session.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_archive::{Archive, Filter, Project};
use longhouse_core::Provider;
use longhouse_core::control::{Action, Level, Mode};

use super::Local;
use crate::order::Order;
use crate::{FolderChoice, GetLaunchChoices, LaunchChoices, Perform, ProviderChoice, Result};

/// If a project's latest folder is gone, this many of its sessions are searched for one that is left.
const SESSIONS_SEARCHED: usize = 20;

impl Perform<GetLaunchChoices> for Local {
    fn perform(&self, request: GetLaunchChoices) -> Result<LaunchChoices> {
        let here = || {
            Ok(LaunchChoices {
                home: self.machine.environment().home().to_owned(),
                folders: self.read(project_folders)?,
                providers: self.machine.registry().iter().filter_map(provider_choice).collect(),
            })
        };
        self.on_named_machine(request.machine.as_deref(), here, &Order::LaunchChoices)
    }
}

impl LaunchChoices {
    /// Adds those of these folders that exist and are not yet among the choices.
    #[cfg_attr(not(feature = "remote"), expect(dead_code, reason = "only a link has folders of its own"))]
    pub(crate) fn offer(&mut self, folders: Vec<Utf8PathBuf>) {
        for path in folders {
            if is_folder(&path) && self.folders.iter().all(|known| known.path != path) {
                self.folders.push(FolderChoice { path, project: None });
            }
        }
    }
}

fn project_folders(archive: &mut Archive) -> Result<Vec<FolderChoice>> {
    let mut folders = Vec::new();
    for project in archive.projects()? {
        if let Some(path) = folder_of(&project, archive)? {
            folders.push(FolderChoice { path, project: Some(project.name) });
        }
    }
    Ok(folders)
}

/// Where the project's latest session on this machine ran. If that is gone, as a worktree often is, it is the main
/// checkout or an earlier session's folder.
fn folder_of(project: &Project, archive: &Archive) -> Result<Option<Utf8PathBuf>> {
    let Some(latest) = project.folder.as_deref().map(Utf8Path::new) else { return Ok(None) };
    if is_folder(latest) {
        return Ok(Some(latest.to_owned()));
    }
    let mut filter = Filter::default();
    filter.project = Some(project.name.clone());
    filter.machine = Some(archive.machine_id()?.to_string());
    filter.limit = Some(SESSIONS_SEARCHED);
    let sessions = archive.sessions(&filter)?.into_iter().filter(|session| session.project == filter.project);
    let folders = sessions.flat_map(|session| [session.project_folder, session.summary.cwd]).flatten();
    Ok(folders.map(Utf8PathBuf::from).find(|folder| is_folder(folder)))
}

fn is_folder(path: &Utf8Path) -> bool {
    path.is_absolute() && path.is_dir()
}

fn provider_choice(provider: &Provider) -> Option<ProviderChoice> {
    let level = |mode, action| provider.capability().support(mode, action).level();
    let (detached_launch, console) = (level(Mode::Helm, Action::DetachedLaunch), level(Mode::Console, Action::Console));
    (detached_launch != Level::Unsupported || console != Level::Unsupported).then(|| ProviderChoice {
        provider: provider.id().clone(),
        installed: provider.program().is_some(),
        detached_launch,
        answer: level(Mode::Helm, Action::Answer),
        console,
    })
}
