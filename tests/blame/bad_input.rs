use super::{BY_HAND, CART, Shop, TAX};
use crate::world::Ran;

#[test]
fn each_mistake_is_named() {
    let shop = Shop::new();
    shop.write("logo.png", b"\x89PNG\0\0");
    shop.world.write("notes.txt", "outside\n");
    for (args, status, cause) in [
        (&["../notes.txt"][..], 2, "is not in a git repository"),
        (&["logo.png"], 2, "is a binary file"),
        (&["cart.py:3"], 2, "line 3 is past the end of cart.py, which has 2 lines"),
        (&["cart.py:0"], 2, "counted from 1"),
        (&["cart.py:2-1"], 2, "from its first line to its last"),
        (&["."], 2, "is a folder"),
        (&["gone.py"], 1, "there is no file gone.py"),
        (&["gone.py", "--rev", "HEAD"], 1, "has no file gone.py"),
        (&["--commit", "HEAD~9"], 1, "names no commit"),
        (&["--commit", "HEAD^{tree}"], 1, "names no commit"),
        (&["--commit", "--output=made"], 1, "names no commit"),
        (&["cart.py", "--rev", "--contents=logo.png"], 1, "names no commit"),
    ] {
        let ran = shop.attempt(args);
        assert!(ran.code == Some(status) && ran.stderr.contains(cause), "{args:?}: {ran:?}");
    }
    assert!(!shop.world.path("shop/made").exists());

    let mut without_git = shop.world.command(&["blame", "shop/cart.py"]);
    let ran = Ran::from(without_git.env("PATH", shop.world.home()).output().unwrap());
    assert!(ran.stderr.contains("needs the `git` program"), "{ran:?}");
}

#[test]
fn odd_names_and_contents_are_files_like_any_other() {
    let shop = Shop::new();
    for (name, content) in
        [("--help", &b"one\n"[..]), ("a:1", b"one\ntwo\n"), ("*.py", b"caf\xe9\r\n\r\nend"), ("empty", b"")]
    {
        shop.write(name, content);
    }
    for is_committed in [false, true] {
        for (name, length) in [("--help", 1), ("a:1", 2), ("*.py", 3), ("empty", 0)] {
            let lines = shop.blame(&["--", name]);
            assert_eq!(lines.len(), length, "{name}");
            assert!(lines.iter().all(|line| line["commit"].is_string() == is_committed), "{lines:?}");
        }
        shop.git(&["add", "--all"]);
        shop.git(&["commit", "--allow-empty", "-m", "Odd files"]);
    }
}

#[test]
fn a_shallow_clone_says_what_it_lacks_and_guesses_nothing() {
    let shop = Shop::new();
    shop.adding_tax("tax").save(&shop.world);
    shop.commit("Tax", "2026-03-01T12:00:00Z");
    shop.write("cart.py", [CART, TAX, BY_HAND].concat());
    shop.commit("Limit", "2026-03-01T13:00:00Z");
    shop.git(&["clone", "--depth=1", &format!("file://{}", shop.path("")), "../shallow"]);

    let ran = shop.attempt(&["../shallow/cart.py"]);
    assert!(ran.stderr.contains("shallow clone lacks the history of 7 of the lines"), "{ran:?}");
    assert!(
        shop.blame(&["../shallow/cart.py"]).iter().all(|line| line["commit"].is_null() && line["session"].is_null())
    );
    let mut in_clone = shop.world.command(&["blame", "--json", "--commit", "HEAD"]);
    let ran = Ran::from(in_clone.current_dir(shop.world.path("shallow")).output().unwrap());
    assert!(ran.stdout == "[]\n" && ran.stderr.contains("git fetch --unshallow"), "{ran:?}");
}
