//! A project is a repository, with its worktrees and clones.

use std::fs;

use crate::transcript::Transcript;
use crate::world::{World, list, text};

/// Lays out what git keeps for a repository, with an `origin` if one is given.
fn repository(world: &World, folder: &str, origin: Option<&str>) {
    let remote = origin.map(|url| format!("[remote \"origin\"]\n\turl = {url}\n")).unwrap_or_default();
    world.write(format!("{folder}/.git/config"), format!("[core]\n\tbare = false\n{remote}"));
}

fn worktree(world: &World, repository: &str, folder: &str) {
    let record = format!("{repository}/.git/worktrees/{}", folder.replace('/', "-"));
    world.write(format!("{record}/commondir"), "../..\n");
    world.write(format!("{record}/gitdir"), format!("{}/.git\n", world.path(folder)));
    world.write(format!("{folder}/.git"), format!("gitdir: {}\n", world.path(record)));
}

/// A session that ran in `folder`, and edited `cart.py` there.
fn session(world: &World, id: &str, folder: &str) -> Transcript {
    let folder = world.path(folder);
    let edited = folder.join("cart.py");
    Transcript::new(id).in_folder(folder.as_str()).prompt("Mend the cart.").file_tool("Edit", edited.as_str())
}

/// Each session's id and project.
fn projects(world: &World, args: &[&str]) -> Vec<String> {
    let describe = |row: serde_json::Value| {
        let session = row.get("session").unwrap_or(&row);
        format!("{} {}", text(&session["native_id"]), text(&session["project"]))
    };
    let mut found: Vec<_> = list(world.json(args)).into_iter().map(describe).collect();
    found.sort();
    found
}

#[test]
fn repositories_that_share_a_name_stay_apart_and_are_told_apart() {
    let world = World::new();
    repository(&world, "north/api", None);
    repository(&world, "south/api", None);
    session(&world, "a", "north/api").save(&world);
    assert_eq!(projects(&world, &["sessions"]), ["a api"]);

    session(&world, "b", "south/api").save(&world);
    assert_eq!(projects(&world, &["sessions", "--project", "api"]), ["a north/api", "b south/api"]);
    assert_eq!(projects(&world, &["sessions", "--project", "south/api"]), ["b south/api"]);
    assert_eq!(projects(&world, &["files", "north/api/cart.py"]), ["a north/api"]);
    assert_eq!(list(world.json(&["usage", "--by", "project"])["rows"].take()).len(), 2);

    world.run(&["forget", "b", "--yes"]);
    assert_eq!(projects(&world, &["sessions"]), ["a api"]);
}

#[test]
fn worktrees_and_clones_belong_to_their_repository_in_filters_and_files() {
    let world = World::new();
    repository(&world, "shop", Some("git@example.com:dev/shop.git"));
    repository(&world, "copy", Some("https://example.com/dev/shop"));
    repository(&world, "fresh-clone", Some("ssh://git@example.com/dev/shop.git"));
    repository(&world, "fork", Some("https://example.com/dev/shop-fork"));
    repository(&world, "shop-next-door", None);
    worktree(&world, "shop", "sale");
    worktree(&world, "shop", "unused");
    for (id, folder) in [("a", "shop"), ("b", "sale"), ("c", "copy"), ("d", "shop-next-door")] {
        session(&world, id, folder).save(&world);
    }
    let shop = ["a shop", "b shop", "c shop"];
    for folder in ["./shop", "./sale", "./unused", "./fresh-clone"] {
        assert_eq!(projects(&world, &["sessions", "--project", folder]), shop);
        assert_eq!(projects(&world, &["files", &format!("{folder}/cart.py")]), shop);
    }
    assert_eq!(projects(&world, &["sessions", "--project", "./fork"]), [""; 0]);

    fs::remove_dir_all(world.path("sale")).unwrap();
    fs::remove_dir_all(world.path("shop/.git/worktrees")).unwrap();
    world.run(&["rebuild"]);
    assert_eq!(projects(&world, &["files", "shop/cart.py"]), shop);
}

#[test]
fn a_worktree_that_was_deleted_before_the_first_import_is_still_its_repositorys() {
    let world = World::new();
    repository(&world, "shop", None);
    worktree(&world, "shop", "unpruned");
    fs::remove_dir_all(world.path("unpruned")).unwrap();
    world.write("shop/.git/refs/heads/sale", "");
    session(&world, "a", "unpruned").save(&world);
    session(&world, "b", "shop/.worktrees/3").save(&world);
    session(&world, "c", ".tool/worktrees/shop/rebate").save(&world);
    session(&world, "d", "shop-sale").amend("gitBranch", "sale".into()).save(&world);
    session(&world, "e", "shop-other").amend("gitBranch", "other".into()).save(&world);
    session(&world, "f", "mill/.worktrees/1").save(&world);

    assert_eq!(projects(&world, &["files", "shop/cart.py"]), ["a shop", "b shop", "c shop", "d shop"]);
    assert_eq!(projects(&world, &["sessions"])[4..], ["e shop-other", "f mill"]);
}

#[test]
fn a_setting_maps_a_moved_folder_to_its_new_place() {
    let world = World::new();
    repository(&world, "code/store", None);
    session(&world, "a", "old/shop").save(&world);
    assert_eq!(projects(&world, &["sessions"]), ["a shop"]);

    world.configure("[moved]\n\"~/old/shop\" = \"~/code/store\"\n");
    assert_eq!(projects(&world, &["sessions", "--project", "./code/store"]), ["a store"]);
    assert_eq!(projects(&world, &["sessions", "--project", "./code"]), ["a store"]);
    assert_eq!(projects(&world, &["files", "code/store/cart.py"]), ["a store"]);

    world.configure("");
    assert_eq!(projects(&world, &["sessions"]), ["a shop"]);
}

#[test]
fn a_fifo_among_gits_files_costs_only_itself() {
    let world = World::new();
    fs::create_dir_all(world.path("shop")).unwrap();
    fs::create_dir_all(world.path("mill/.git")).unwrap();
    for fifo in ["shop/.git", "mill/.git/config", "mill/.git/commondir"] {
        assert!(world.program("/usr/bin/mkfifo").arg(fifo).status().unwrap().success());
    }
    session(&world, "a", "shop").save(&world);
    session(&world, "b", "mill").save(&world);
    assert_eq!(projects(&world, &["sessions"]), ["a shop", "b mill"]);
}
