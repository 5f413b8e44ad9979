//! Unpacking the exact files that a host sends.

use std::fs::{DirBuilder, File};
use std::io::{self, Read, Seek};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use longhouse_archive as archive;

use crate::{Error, Result};

/// Writes a tar's files into `folder`, for their owner alone. If any exists already, nothing is written.
pub(super) fn unpack(mut download: impl Read, folder: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
    let broken = |error: io::Error| Error::failed(format!("cannot fetch the files: {error}"));
    let mut spool = tempfile::tempfile().map_err(broken)?;
    io::copy(&mut download, &mut spool).map_err(broken)?;
    let paths = each_file(&spool, folder, |_, _| Ok(())).map_err(broken)?;
    if let Some(taken) = paths.iter().find(|path| path.symlink_metadata().is_ok()) {
        return Err(archive::Error::Exists(taken.clone()).into());
    }
    each_file(&spool, folder, write).map_err(|source| archive::Error::Io { path: folder.to_owned(), source }.into())
}

fn each_file(
    mut spool: &File,
    folder: &Utf8Path,
    visit: impl Fn(&Utf8Path, &mut dyn Read) -> io::Result<()>,
) -> io::Result<Vec<Utf8PathBuf>> {
    spool.rewind()?;
    let visit = |entry: io::Result<tar::Entry<&File>>| {
        let mut entry = entry?;
        let name = Utf8PathBuf::from(String::from_utf8_lossy(&entry.path_bytes()).into_owned());
        if !name.components().all(|step| matches!(step, Utf8Component::Normal(_))) {
            return Err(io::Error::other(format!("{name:?} would lead out of the folder")));
        }
        let path = folder.join(name);
        visit(&path, &mut entry).map(|()| path)
    };
    tar::Archive::new(spool).entries()?.map(visit).collect()
}

fn write(path: &Utf8Path, content: &mut dyn Read) -> io::Result<()> {
    path.parent().map_or(Ok(()), |folder| DirBuilder::new().recursive(true).mode(0o700).create(folder))?;
    io::copy(content, &mut File::options().write(true).create_new(true).mode(0o600).open(path)?).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_leads_out_of_the_folder_stops_everything() {
        let mut tar = tar::Builder::new(Vec::new());
        for name in ["fine", "../outside"] {
            let mut header = tar::Header::new_old();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_size(0);
            header.set_cksum();
            tar.append(&header, io::empty()).unwrap();
        }
        let root = tempfile::tempdir().unwrap();
        let folder = Utf8Path::from_path(root.path()).unwrap().join("out");
        assert!(unpack(&tar.into_inner().unwrap()[..], &folder).is_err());
        assert_eq!(root.path().read_dir().unwrap().count(), 0);
    }
}
