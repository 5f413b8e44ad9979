//! The README's examples run as they are written, and the manual's links lead somewhere.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use longhouse_providers::claude::ClaudeProfile;
use longhouse_qualify::model::Script;
use longhouse_qualify::{World, pinned_clis};
use serde_json::Value;

use crate::watch::Watching;
use crate::world::{BINARY, files_under, project_root, text};

#[test]
#[ignore = "needs Claude Code"]
fn every_example_runs() {
    let world = World::builder(ClaudeProfile, pinned_clis()).build().unwrap();
    for prompt in ["Find the pool leak.", "Add a test.", "Explain the pool."] {
        world.model().on(prompt, Script::new().say("It is done."));
    }
    assert!(world.run(world.one_shot("Find the pool leak.")).unwrap().status.success());
    let listed: Value = serde_json::from_slice(&world.command(BINARY).arg("--json").output().unwrap().stdout).unwrap();
    let id = text(&listed[0]["id"]);

    let readme = fs::read_to_string(project_root().join("README.md")).unwrap();
    let examples: Vec<_> = readme.lines().filter_map(|line| line.strip_prefix("longhouse ")).collect();
    assert!(examples.len() > 5);
    for example in examples {
        // The default port may be taken.
        let arguments = example.replace("7f3a", &id).replace("serve ", "serve --listen 127.0.0.1:0 ");
        let mut shell = world.command("/bin/sh");
        shell.args(["-c", &format!("exec \"$0\" {arguments}"), BINARY]).stdin(Stdio::null());
        if example.starts_with("serve") || example.starts_with("demo") {
            let mut server = Watching(shell.stdout(Stdio::piped()).spawn().unwrap());
            let mut lines = BufReader::new(server.0.stdout.as_mut().unwrap()).lines();
            assert!(lines.any(|line| line.unwrap().contains("/signin?code=")), "{example}");
        } else {
            let finished = world.run(shell).unwrap();
            assert!(finished.status.success() && !finished.stdout.is_empty(), "{example}: {finished:#?}");
        }
    }
    assert!(world.model().wait_for("Add a test.").unwrap().mentions("Find the pool leak."));
}

#[test]
fn every_link_names_a_file_and_the_readme_names_every_page() {
    let (root, readme) = (project_root(), fs::read_to_string(project_root().join("README.md")).unwrap());
    let pages = files_under(&root.join("docs")).into_keys().filter(|page| page.extension() == Some("md"));
    for page in pages.map(|page| format!("docs/{page}")).chain(["README.md".into(), "ARCHITECTURE.md".into()]) {
        assert!(readme.contains(&page) || page.starts_with("docs/providers/"), "{page}");
        let content = fs::read_to_string(root.join(&page)).unwrap();
        let targets = content.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.contains("://")) {
            assert!(root.join(&page).parent().unwrap().join(target).exists(), "{page} links to {target}");
        }
    }
}
