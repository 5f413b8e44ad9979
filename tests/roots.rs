//! Further roots: a second profile stays current beside the first.

use longhouse_agent::Machine;
use longhouse_core::{Environment, ProviderId};

use crate::transcript::Transcript;
use crate::world::{World, files_under, fixtures_of, providers};

#[test]
fn a_setting_names_further_roots_for_every_provider() {
    for provider in providers() {
        let case = fixtures_of(&provider).into_iter().max_by_key(|case| case.ends_with("/plain")).unwrap();
        let usual = World::new().with_fixture(&case);
        let files = files_under(usual.home());
        let ids =
            |world: &World| world.sessions().iter().map(|session| session["native_id"].clone()).collect::<Vec<_>>();
        let expected = ids(&usual);
        assert!(!expected.is_empty(), "{provider}");

        let known = longhouse::registry(&usual.environment()).get(&ProviderId::new(&provider)).unwrap().clone();
        let root = known.root().unwrap_or_else(|| panic!("{provider} takes no further roots"));
        let elsewhere = World::new();
        for (path, bytes) in &files {
            if let Ok(within_root) = usual.path(path).strip_prefix(root) {
                elsewhere.write(format!("work/{within_root}"), bytes);
            }
        }
        assert_eq!(elsewhere.sessions().len(), 0, "{provider}");
        elsewhere.configure(&format!("[roots]\n{provider} = [\"~/work\"]\n"));
        assert_eq!(ids(&elsewhere), expected, "{provider}");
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
