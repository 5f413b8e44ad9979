//! The first run, on a home that the real CLIs have just written.

use std::process::Command;

use camino::Utf8Path;

use crate::world::{BINARY, Ran, World, project_root};

/// Runs a script in the lab, where there is no network but loopback and the home is the world's.
pub(crate) fn sealed(world: &World, script: &str) -> String {
    let mut sealed = Command::new(project_root().join("lab/sealed"));
    sealed.env("SEALED_BIN", Utf8Path::new(BINARY).parent().unwrap()).arg(world.home()).args(["bash", "-ec", script]);
    let ran = Ran::from(sealed.stdin(std::process::Stdio::null()).output().unwrap());
    assert_eq!(ran.code, Some(0), "{ran:?}");
    ran.stdout
}

#[test]
#[ignore = "needs Claude Code, Codex and bubblewrap"]
fn the_first_run_lists_what_the_real_clis_wrote_and_search_finds_it() {
    let world = World::new();
    // The commands print words that no prompt holds.
    let scripts = serde_json::json!({
        "ocelot": [{"calls": [{"name": "Bash", "input": {"command": "echo nolemretaw | rev"}}]}],
        "tapir": [{"calls": [{"name": "exec", "input": "text(await tools.exec_command({cmd: `echo etanargemop | rev`}))"}]}],
    });
    world.write("lab/script.json", scripts.to_string());
    sealed(&world, r#". /opt/lab/claude/prepare; claude -p 'Feed the ocelot' --allowedTools Bash"#);
    sealed(&world, r#"/opt/lab/codex/prepare; cd shop; codex exec -s danger-full-access 'Walk the tapir'"#);

    let listing = sealed(&world, "longhouse");
    assert!(listing.lines().count() == 3 && listing.contains("claude") && listing.contains("codex"), "{listing}");
    for (word, provider) in
        [("ocelot", "claude"), ("watermelon", "claude"), ("tapir", "codex"), ("pomegranate", "codex")]
    {
        let hits = sealed(&world, &format!("longhouse search {word}"));
        assert!(hits.lines().count() == 3 && hits.contains(provider) && hits.contains(word), "{word}: {hits}");
        assert!(hits.lines().last().unwrap().contains("longhouse show"), "{word}: {hits}");
    }
}
