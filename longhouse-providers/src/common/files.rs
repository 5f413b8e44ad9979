//! Finding and opening a provider's files.

use std::fs::{self, DirEntry, File};
use std::io::{self, BufRead, BufReader, Read};

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{Discovery, MAX_RECORD_BYTES, Part, Problem, RecordSink, Source, SourceError, Stamp};

/// Adds to `found` the regular files at most `depth` levels under `root` that `wanted` accepts. `wanted`
/// is given the path relative to `root`, and a depth of 1 means only the files in `root` itself.
///
/// Each folder is added too, so that it is watched, and one that cannot be listed becomes a problem.
/// A root that does not exist is empty. Links are followed, and the depth ends any loop of them.
pub fn walk(root: &Utf8Path, depth: usize, wanted: &dyn Fn(&Utf8Path) -> bool, found: &mut Discovery) {
    Walk { root, wanted, found }.folder(root, depth);
}

/// Adds one file to `found` if it exists, and its folder in any case, so that the file is noticed when it appears.
pub fn add_file(path: Utf8PathBuf, found: &mut Discovery) {
    found.folders.extend(path.parent().map(Utf8Path::to_owned));
    match fs::metadata(&path) {
        Ok(file) if file.is_file() => found.sources.push(Source::new(path, Stamp::from(&file))),
        Ok(_) => {}
        Err(error) => report_unless_absent(&path, error, found),
    }
}

/// The file at `relative` within any of the folders in `parent`.
pub fn in_any_folder(parent: &Utf8Path, relative: &str) -> Option<Utf8PathBuf> {
    parent.read_dir_utf8().ok()?.flatten().map(|folder| folder.path().join(relative)).find(|path| path.is_file())
}

/// Offers a whole file as one part. The archive works out what was appended or rewritten.
pub fn offer(path: &Utf8Path, part: &Part, sink: &mut dyn RecordSink) -> Result<(), SourceError> {
    sink.file(part, &mut File::open(path)?)
}

/// The lines that are not blank, without a BOM or line endings. A line past the record limit comes in pieces.
pub fn lines(reader: impl Read) -> impl Iterator<Item = io::Result<Vec<u8>>> {
    let mut reader = BufReader::new(reader);
    std::iter::from_fn(move || {
        loop {
            let mut line = Vec::new();
            match reader.by_ref().take(MAX_RECORD_BYTES as u64).read_until(b'\n', &mut line) {
                Ok(0) => return None,
                Ok(_) => {}
                Err(error) => return Some(Err(error)),
            }
            let text = line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&line).trim_ascii();
            if !text.is_empty() {
                return Some(Ok(text.to_vec()));
            }
        }
    })
}

struct Walk<'a> {
    root: &'a Utf8Path,
    wanted: &'a dyn Fn(&Utf8Path) -> bool,
    found: &'a mut Discovery,
}

impl Walk<'_> {
    fn folder(&mut self, folder: &Utf8Path, depth: usize) {
        self.found.folders.push(folder.to_owned());
        if let Err(error) = self.entries(folder, depth) {
            report_unless_absent(folder, error, self.found);
        }
    }

    fn entries(&mut self, folder: &Utf8Path, depth: usize) -> io::Result<()> {
        for entry in fs::read_dir(folder)? {
            self.entry(folder, &entry?, depth);
        }
        Ok(())
    }

    fn entry(&mut self, folder: &Utf8Path, entry: &DirEntry, depth: usize) {
        let name = entry.file_name();
        let path = folder.join(&*name.to_string_lossy());
        let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
        let is_folder = if is_link { entry.path().is_dir() } else { entry.file_type().is_ok_and(|kind| kind.is_dir()) };
        let relative = Utf8Path::new(path.as_str()[self.root.as_str().len()..].trim_start_matches('/'));
        let is_wanted = if is_folder { depth > 1 } else { (self.wanted)(relative) };
        if !is_wanted {
            return;
        }
        if name.to_str().is_none() {
            self.found.problems.push(Problem::new(path, "has a name that is not UTF-8; rename it to have it read"));
        } else if is_folder {
            self.folder(&path, depth - 1);
        } else {
            let metadata = if is_link { fs::metadata(&path) } else { entry.metadata() };
            match metadata {
                Ok(file) if file.is_file() => self.found.sources.push(Source::new(path, Stamp::from(&file))),
                Ok(_) => {}
                Err(error) => report_unless_absent(&path, error, self.found),
            }
        }
    }
}

fn report_unless_absent(path: &Utf8Path, error: io::Error, found: &mut Discovery) {
    if !matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) {
        found.problems.push(Problem::new(path, SourceError::from(error)));
    }
}
