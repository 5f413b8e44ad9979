//! Man pages and completions, made from the same declarations as `--help`.

use std::fs;

use camino::Utf8Path;

use crate::failure::{Failure, Outcome};
use crate::output;

pub(crate) fn completions(mut declaration: clap::Command, shell: clap_complete::Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut declaration, "longhouse", &mut script);
    Ok(output::print(&String::from_utf8_lossy(&script))?)
}

pub(crate) fn pages(declaration: clap::Command, folder: &Utf8Path) -> Outcome {
    let written = fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(declaration, folder));
    written.map_err(|error| Failure::failed(format!("cannot write the pages into {folder}: {error}")))
}
