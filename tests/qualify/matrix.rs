//! What a build says of itself.

use std::fs;

use crate::world::{BINARY, World, project_root};

#[test]
fn the_readme_holds_the_matrix_that_a_machine_without_proofs_prints() {
    let printed = World::new().run(&["providers", "--markdown"]).stdout;
    let readme = fs::read_to_string(project_root().join("README.md")).unwrap();
    assert!(printed.contains("| steer |"), "{printed}");
    assert!(readme.contains(&format!("\n\n{printed}\n")), "the README's matrix should be:\n\n{printed}");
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
