//! Further roots: a second profile stays current beside the first.

use longhouse_agent::Machine;
use longhouse_core::{Environment, ProviderId};

use crate::transcript::Transcript;
use crate::world::{World, files_under, project_root};

#[test]
fn a_setting_names_further_roots_for_every_provider() {
    let roots = [
        ("claude", ".claude"),
        ("codex", ".codex"),
        ("opencode", ".local/share/opencode"),
        ("cursor", ".cursor"),
        ("antigravity", ".gemini"),
        ("omp", ".omp/agent"),
        ("pi", ".pi/agent"),
    ];
    for (provider, root) in roots {
        let case = crate::world::fixtures().into_iter().find(|case| {
            case.starts_with(&format!("{provider}/"))
                && project_root().join("tests/fixtures").join(case).join("home").join(root).is_dir()
        });
        let files = files_under(&project_root().join("tests/fixtures").join(case.unwrap()).join("home").join(root));
        let (usual, elsewhere) = (World::new(), World::new());
        for (path, bytes) in &files {
            usual.write(format!("{root}/{path}"), bytes);
            elsewhere.write(format!("work/{path}"), bytes);
        }
        assert_eq!(elsewhere.sessions().len(), 0, "{provider}");

        elsewhere.configure(&format!("[roots]\n{provider} = [\"~/work\"]\n"));
        let ids =
            |world: &World| world.sessions().iter().map(|session| session["native_id"].clone()).collect::<Vec<_>>();
        assert!(!ids(&usual).is_empty(), "{provider}");
        assert_eq!(ids(&elsewhere), ids(&usual), "{provider}");
    }
}

#[test]
fn a_root_that_was_remembered_is_read_without_its_variable() {
    let world = World::new();
    let session = Transcript::new("a").prompt("narwhal");
    world.write(session.path().replace(".claude", "work"), session.text());
    assert_eq!(world.found("narwhal"), [""; 0]);

    let launcher = Environment::new(world.home()).with("CLAUDE_CONFIG_DIR", world.path("work"));
    let machine = Machine::new(launcher.clone(), longhouse_providers::registry(&launcher)).unwrap();
    machine.remember_root(&ProviderId::new("claude")).unwrap();
    assert_eq!(world.found("narwhal"), ["a"]);
}

#[test]
fn a_mistaken_root_is_reported() {
    let world = World::new();
    world.configure("[roots]\nclaude = [\"~/wrok\"]\n");
    assert!(world.run(&["sync"]).stderr.contains("wrok: is named in `roots.claude`"));
    world.configure("[roots]\nclod = [\"~/work\"]\n");
    assert!(world.attempt(&["sync"]).stderr.contains("`roots.clod` names no provider"));
}
