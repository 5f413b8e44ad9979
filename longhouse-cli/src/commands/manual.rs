//! Man pages and completions, made from the same declarations as `--help`.

use std::fs;

use camino::Utf8Path;
use clap::CommandFactory;

use super::Cli;
use crate::failure::{Failure, Outcome};
use crate::output;

pub(crate) fn completions(shell: clap_complete::Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "longhouse", &mut script);
    Ok(output::print(&String::from_utf8_lossy(&script))?)
}

pub(crate) fn pages(folder: &Utf8Path) -> Outcome {
    let written = fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(Cli::command(), folder));
    written.map_err(|error| Failure::failed(format!("cannot write the pages into {folder}: {error}")))
}
