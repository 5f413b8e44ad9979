//! Which sessions touched a file.

use serde_json::Value;

use crate::transcript::Transcript;
use crate::world::{World, list, text};

fn touched(world: &World, path: &str) -> Vec<(String, bool, bool)> {
    let hit = |hit: &Value| (text(&hit["session"]["native_id"]), hit["changed"] == true, hit["read"] == true);
    list(world.json(&["files", path])).iter().map(hit).collect()
}

#[test]
fn every_spelling_of_a_path_is_one_file() {
    let world = World::new();
    let shop = world.home().canonicalize_utf8().unwrap().join("shop");
    world.write("shop/src/cart.py", "");
    std::os::unix::fs::symlink(&shop, world.path("link")).unwrap();
    let session =
        |id, day, folder: &str| Transcript::new(id).on(day).in_folder(shop.join(folder).as_str()).prompt("go");
    session("s1", "2026-03-03", "").file_tool("Edit", shop.join("src/cart.py").as_str()).save(&world);
    session("s2", "2026-03-02", "docs").file_tool("Read", "../src/./cart.py").save(&world);
    session("s3", "2026-03-01", "src").file_tool("Read", "cart.pyc").file_tool("Write", "deep/new.py").save(&world);
    session("s4", "2026-03-01", "src2").file_tool("Edit", "cart.py").save(&world);

    let file = [("s1".into(), true, false), ("s2".into(), false, true)];
    for spelling in
        [shop.join("src/cart.py").as_str(), "shop/src/cart.py", "./shop/gone/../src/cart.py", "link/src/cart.py"]
    {
        assert_eq!(touched(&world, spelling), file, "{spelling}");
    }
    assert_eq!(touched(&world, "shop/src/"), [&file[..], &[("s3".into(), true, true)]].concat());
    assert_eq!(touched(&world, ".").len(), 4);
    assert_eq!(touched(&world, "/elsewhere/cart.py"), []);
    // There is no such file here, so it is taken for the end of a path, by whole names.
    assert_eq!(touched(&world, "cart.py"), [&file[..], &[("s4".into(), true, false)]].concat());
    assert_eq!(touched(&world, "src/cart.py"), file);
    assert_eq!(touched(&world, "art.py"), []);
    assert_eq!(touched(&world, "./cart.py"), [("s4".into(), true, false)]);
    assert!(world.run(&["files", "shop/src", "--until", "2026-03-01"]).stdout.contains("changed, read  2 files  go"));
}

#[test]
fn the_files_that_real_clis_changed_are_found() {
    for provider in ["claude", "codex", "opencode", "omp", "pi"] {
        let world = World::new().with_fixture(&format!("{provider}/tools"));
        assert!(touched(&world, "/home/dev/shop").iter().any(|(_, changed, _)| *changed), "{provider}");
    }
}
