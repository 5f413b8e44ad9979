//! What a sync by this process would look at. A watcher vouches only to a reader with the same viewpoint.

use std::fs;
use std::os::unix::fs::MetadataExt;

use camino::Utf8PathBuf;

use crate::{Machine, config_file};

pub(super) struct Viewpoint {
    /// The settings file, and each provider's [locations](longhouse_core::ArchiveSource::locations).
    pub(super) locations: Vec<Utf8PathBuf>,
    /// It covers those, the providers, the program, the user, and the file system as this process sees it.
    pub(super) digest: blake3::Hash,
}

impl Viewpoint {
    /// `None` if a provider does not give its locations, or one of them depends on the working folder.
    pub(super) fn of(machine: &Machine) -> Option<Self> {
        let mut hasher = blake3::Hasher::new();
        for path in ["/proc/self/exe", "/proc/self/ns/mnt", "/"] {
            let file = fs::metadata(path).ok()?;
            hasher.update(&file.dev().to_le_bytes()).update(&file.ino().to_le_bytes());
        }
        let user = rustix::process::geteuid().as_raw();
        hasher.update(format!("{user} {} {}\0", machine.build(), machine.data_folder()).as_bytes());

        let mut locations = vec![config_file(machine.environment())];
        add_paths(&mut hasher, &locations);
        for provider in machine.registry().iter() {
            let own = provider.source().map_or(Some(Vec::new()), |source| source.locations())?;
            hasher.update(format!("{} {}\0", provider.id(), provider.render_version()).as_bytes());
            add_paths(&mut hasher, &own);
            locations.extend(own);
        }
        locations.iter().all(|path| path.is_absolute()).then(|| Self { locations, digest: hasher.finalize() })
    }
}

pub(super) fn add_paths(hasher: &mut blake3::Hasher, paths: &[Utf8PathBuf]) {
    hasher.update(&paths.len().to_le_bytes());
    for path in paths {
        hasher.update(path.as_str().as_bytes()).update(b"\0");
    }
}
