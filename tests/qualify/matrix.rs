//! What a build says of itself.

use std::fs;

use crate::world::{BINARY, World, project_root};

/// The columns of the table of actions in some Markdown, each with its heading first.
fn columns(markdown: &str) -> Vec<Vec<&str>> {
    let lines = markdown.lines().skip_while(|line| !line.starts_with("|  |")).take_while(|line| line.starts_with('|'));
    let rows: Vec<Vec<_>> = lines.map(|line| line.trim_matches('|').split('|').map(str::trim).collect()).collect();
    (0..rows[0].len()).map(|column| rows.iter().map(|row| row[column]).collect()).collect()
}

/// A provider that is only read needs no column, so that adding one leaves the matrix alone.
#[test]
fn the_manual_holds_the_matrix_that_a_machine_without_proofs_prints() {
    let printed = World::new().run(&["providers", "--markdown"]).stdout;
    let manual = fs::read_to_string(project_root().join("docs/providers/README.md")).unwrap();
    let (mut wanted, shown) = (columns(&printed), columns(&manual));
    assert!(wanted[0].contains(&"steer"), "{printed}");
    let has_control = |column: &[&str]| column[1..].iter().any(|cell| !matches!(*cell, "" | "-" | "---"));
    wanted.retain(|column| has_control(column) || shown.iter().any(|shown| shown[0] == column[0]));
    assert_eq!(shown, wanted, "the manual's matrix should be:\n\n{printed}");
}

#[test]
fn only_a_build_with_the_feature_holds_the_fault_seam() {
    let holds = |text: &str| {
        let status = World::new().program("/bin/grep").args(["-qaF", text, BINARY]).status().unwrap();
        status.code().filter(|code| *code <= 1).unwrap() == 0
    };
    for sign in ["LONGHOUSE_QA_FAULT", "background_writer_disabled", "negative-control"] {
        assert_eq!(holds(sign), cfg!(feature = "qa-fault-injection"), "{sign}");
    }
}
