//! Man pages, made from the same declarations as `--help`.

use std::fs;

use camino::Utf8Path;

use crate::failure::{Failure, Outcome};

pub(crate) fn pages(declaration: clap::Command, folder: &Utf8Path) -> Outcome {
    let written = fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(declaration, folder));
    written.map_err(|error| Failure::failed(format!("cannot write the pages into {folder}: {error}")))
}
