//! The folders of VS Code, and of editors that are built on it.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::Environment;

use super::json::text;
use super::uri::file_path;

/// Under an editor's data folder, where each workspace has a folder of its own.
pub const WORKSPACES: &str = "User/workspaceStorage";

/// The data folder of the editor of this name: on this system, and then on the other of Linux and macOS.
pub fn data_folders(environment: &Environment, name: &str) -> [Utf8PathBuf; 2] {
    let linux = environment.folder("XDG_CONFIG_HOME", ".config").join(name);
    let macos = environment.home().join("Library/Application Support").join(name);
    if cfg!(target_os = "macos") { [macos, linux] } else { [linux, macos] }
}

/// The storage folder of each workspace, in the order of their names.
pub fn workspaces(data_folder: &Utf8Path) -> Vec<Utf8PathBuf> {
    let entries = data_folder.join(WORKSPACES).read_dir_utf8().into_iter().flatten().flatten();
    let mut folders: Vec<_> = entries.map(|entry| entry.into_path()).collect();
    folders.sort();
    folders
}

/// The local folder that a workspace's storage belongs to. For several, it is that of their `.code-workspace` file.
pub fn workspace_folder(storage: &Utf8Path) -> Option<String> {
    let about: serde_json::Value = serde_json::from_slice(&std::fs::read(storage.join("workspace.json")).ok()?).ok()?;
    let of_file = || Some(Utf8Path::new(&file_path(text(&about["workspace"]))?).parent()?.to_string());
    file_path(text(&about["folder"])).or_else(of_file)
}
