//! The person's own files come through whole.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::{
    CLAUDE_SETTINGS, CODEX_SETTINGS, OWN_SETTINGS, assert_all, contents, left_alone, read, read_json, setup, world,
};
use crate::world::World;

const OPENCODE_SETTINGS: &str = ".config/opencode/opencode.jsonc";

/// Files with comments, odd spacing, other line ends, a byte order mark and no last line end.
fn lived_in() -> World {
    let world = world();
    world.write(".claude.json", "\u{feff}{\"z\":1.50,\t\"primaryApiKey\": \"canary-\\u00e9\", \"mcpServers\":{}}");
    world.write(
        CLAUDE_SETTINGS,
        "{\r\n\t\"permissions\": {\"allow\": [\"Bash(ls)\", \"mcp__longhouse__tail\"]}\r\n}\r\n",
    );
    world.write(
        CODEX_SETTINGS,
        "# my model\r\nmodel = 'o'  # cheap\r\nmcp_servers.db = { command = \"db\" }\r\n# the end",
    );
    world.write(
        OPENCODE_SETTINGS,
        "// mine\n{\n  \"mcp\": {\n    /* é */ \"db\": {\"type\": \"remote\"}, // kept\n  },\n}",
    );
    world.write(OWN_SETTINGS, "billing = { codex = 'subscription' } # flat\n\n[tripwires]\nday_usd = 5\n");
    world.write(".bashrc", "alias ll='ls -l'");
    world
}

#[test]
fn comments_and_layout_stay_and_undo_restores_every_byte() {
    let world = lived_in();
    fs::set_permissions(world.path(CODEX_SETTINGS), Permissions::from_mode(0o640)).unwrap();
    let before = contents(&world);

    assert_all(&setup(&world, &["--yes", "--billing", "codex=api"]), "done");

    for (file, pieces) in [
        (".claude.json", &["\u{feff}{", "\"z\":1.50", "\"canary-\\u00e9\"", "\"longhouse\""][..]),
        (
            CLAUDE_SETTINGS,
            &["\"Bash(ls)\", \"mcp__longhouse__tail\"", "mcp__longhouse__recall", "\r\n\t\"statusLine\""],
        ),
        (CODEX_SETTINGS, &["# my model\r\nmodel = 'o'  # cheap\r\n", "# the end", "[mcp_servers.longhouse]\r\n"]),
        (OPENCODE_SETTINGS, &["// mine\n", "/* é */ \"db\": {\"type\": \"remote\"}, // kept\n", "\"longhouse\""]),
        (OWN_SETTINGS, &["billing = { codex = \"api\" } # flat\n", "desktop = true"]),
        (".bashrc", &["alias ll='ls -l'\n# >>>"]),
    ] {
        let text = read(&world, file);
        assert!(pieces.iter().all(|piece| text.contains(piece)), "{text}");
    }
    assert_eq!(read(&world, CLAUDE_SETTINGS).matches("mcp__longhouse__tail").count(), 1);
    assert_eq!(world.path(CODEX_SETTINGS).metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert!(!read(&world, ".local/share/longhouse/setup.json").contains("canary"));

    assert_all(&setup(&world, &["--undo"]), "done");
    assert_eq!(contents(&world), before);
}

#[test]
fn undo_keeps_what_was_added_since() {
    let world = lived_in();
    setup(&world, &["--yes", "--billing", "codex=api"]);
    let amend = |file, old: &str, new: &str| world.write(file, read(&world, file).replacen(old, new, 1));
    amend(CLAUDE_SETTINGS, "\"mcp__longhouse__recall\"", "\"mcp__longhouse__recall\", \"Read\"");
    amend(CODEX_SETTINGS, "[mcp_servers.longhouse]", "# added since\r\n[mcp_servers.longhouse]");
    amend(OPENCODE_SETTINGS, "// mine", "// still mine");
    amend(OWN_SETTINGS, "day_usd = 5", "day_usd = 6");
    world.append(".bashrc", "export EDITOR=vi\n");

    assert_all(&setup(&world, &["--undo"]), "done");

    let allowed = json!({ "permissions": { "allow": ["Bash(ls)", "mcp__longhouse__tail", "Read"] } });
    assert_eq!(read_json(&world, CLAUDE_SETTINGS), allowed);
    let codex = read(&world, CODEX_SETTINGS);
    assert!(
        !codex.contains("longhouse") && codex.contains("mcp_servers.db") && codex.contains("# added since"),
        "{codex}"
    );
    assert_eq!(
        read(&world, OPENCODE_SETTINGS),
        "// still mine\n{\n  \"mcp\": {\n    /* é */ \"db\": {\"type\": \"remote\"}, // kept\n  },\n}"
    );
    assert_eq!(
        read(&world, OWN_SETTINGS),
        "billing = { codex = \"subscription\" } # flat\n\n[tripwires]\nday_usd = 6\n"
    );
    assert_eq!(read(&world, ".bashrc"), "alias ll='ls -l'\nexport EDITOR=vi\n");
}

#[test]
fn a_new_file_that_has_gained_other_keys_stays() {
    let world = world();
    setup(&world, &["--yes"]);
    let mut state = read_json(&world, ".claude.json");
    state["theme"] = "dark".into();
    world.write(".claude.json", state.to_string());
    world.append(CODEX_SETTINGS, "\n[projects.shop]\ntrust_level = \"trusted\"\n");
    assert_all(&setup(&world, &["--undo"]), "done");
    assert_eq!(read_json(&world, ".claude.json"), json!({ "theme": "dark" }));
    assert_eq!(read(&world, CODEX_SETTINGS).trim(), "[projects.shop]\ntrust_level = \"trusted\"");
}

#[test]
fn an_entry_that_they_wrote_or_changed_is_theirs() {
    let world = world();
    let theirs = "[mcp_servers.longhouse]\ncommand = 'longhouse'\nargs = ['mcp', '--all-projects']\n";
    world.write(CODEX_SETTINGS, theirs);
    assert!(left_alone(&setup(&world, &["--yes"]), CODEX_SETTINGS)[0].contains("of your own"));
    let changed = [(".claude.json", "\"mcp\"", "\"mcp\", \"--all-projects\""), (".bashrc", "__alias codex", "codex")];
    let changed = changed.map(|(file, old, new)| (file, read(&world, file).replace(old, new)));
    changed.iter().for_each(|(file, text)| world.write(file, text));

    for args in ["--yes", "--undo"] {
        let steps = setup(&world, &[args]);
        for (file, text) in &changed {
            assert_eq!((left_alone(&steps, file).len(), &read(&world, file)), (1, text), "{args}");
        }
    }
    assert_eq!(read(&world, CODEX_SETTINGS), theirs);
}

#[test]
fn a_link_stays_a_link() {
    let world = world();
    world.write("dotfiles/codex.toml", "model = 'o'\n");
    fs::create_dir(world.path(".codex")).unwrap();
    symlink("../dotfiles/codex.toml", world.path(CODEX_SETTINGS)).unwrap();
    symlink("dotfiles/gone", world.path(".bashrc")).unwrap();

    assert!(left_alone(&setup(&world, &["--yes"]), ".bashrc")[0].contains("a link to a file that does not exist"));
    assert!(world.path(CODEX_SETTINGS).is_symlink() && read(&world, "dotfiles/codex.toml").contains("longhouse"));

    setup(&world, &["--undo"]);
    assert!(world.path(CODEX_SETTINGS).is_symlink() && world.path(".bashrc").is_symlink());
    assert_eq!(read(&world, "dotfiles/codex.toml"), "model = 'o'\n");
}

#[test]
fn a_file_that_cannot_be_edited_is_left_alone_with_the_cause() {
    for (file, content, cause) in [
        (".claude.json", &b"{\"a\": 1,}"[..], "syntax error"),
        (".claude.json", b"// a comment\n{}", "syntax error"),
        (".claude.json", b"[]", "not an object"),
        (".claude.json", b"{\"mcpServers\": 3}", "`mcpServers` is not an object"),
        (".claude.json", b"{\"mcpServers\": {}, \"mcpServers\": {\"a\": 1}}", "cannot be edited safely"),
        (CLAUDE_SETTINGS, b"{\"permissions\": {\"allow\": 1}, \"statusLine\": 1}", "is not a list"),
        (CODEX_SETTINGS, b"\ntoken = canary", "on line 2"),
        (OPENCODE_SETTINGS, b"{\"mcp\": ", "syntax error"),
        (".bashrc", b"# caf\xe9", "cannot be read"),
        (".bashrc", b"# >>> longhouse setup >>>\necho mine\n", "lost its end"),
    ] {
        let world = world();
        world.write(file, content);
        let steps = setup(&world, &["--yes"]);
        let notes = left_alone(&steps, file);
        assert!(notes.iter().any(|note| note.contains(cause) && !note.contains("canary")), "{cause}: {steps:#?}");
        assert!(steps.iter().any(|step| step["state"] == "done"));
        assert_eq!(fs::read(world.path(file)).unwrap(), content);
    }
    let world = world();
    world.write(".bashrc", "");
    fs::set_permissions(world.path(".bashrc"), Permissions::from_mode(0o444)).unwrap();
    assert!(left_alone(&setup(&world, &["--yes"]), ".bashrc")[0].contains("read-only"));
}

#[test]
fn an_undo_that_meets_a_syntax_error_can_be_finished_later() {
    let world = world();
    setup(&world, &["--yes"]);
    let sound = read(&world, OWN_SETTINGS);
    world.append(OWN_SETTINGS, "[oops");
    assert!(left_alone(&setup(&world, &["--undo"]), OWN_SETTINGS)[0].contains("syntax error"));
    world.write(OWN_SETTINGS, sound);
    assert_all(&setup(&world, &["--undo"]), "done");
    assert!(!world.path(OWN_SETTINGS).exists());
}
