//! What a launch is given.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::world::{BINARY, World};

/// It keeps the servers that it is given, and quits.
const CLAUDE: &str = r#"#!/bin/sh
case $* in
  --version) echo 2.1.358 ;;
  *auth\ status) ;;
  --mcp-config*) cp "$2" "$HOME/servers" ;;
  *) echo {} >"$HOME/servers" ;;
esac
"#;

#[test]
fn the_server_gets_the_places_and_no_secret_unless_it_is_turned_off() {
    let world = World::new();
    world.write("bin/claude", CLAUDE);
    fs::set_permissions(world.path("bin/claude"), Permissions::from_mode(0o755)).unwrap();
    let given = || {
        let mut launch = world.command(&["claude", "--detach"]);
        launch.env("PATH", format!("{}:/usr/bin:/bin", world.path("bin")));
        launch.env("CODEX_HOME", world.path("bin")).env("SOME_KEY", "/secret").output().unwrap();
        serde_json::from_slice::<Value>(&fs::read(world.path("servers")).unwrap()).unwrap()
    };
    let server = given()["mcpServers"]["longhouse"].take();
    assert_eq!((&server["command"], &server["env"]["CODEX_HOME"]), (&json!(BINARY), &json!(world.path("bin"))));
    assert!(!server.to_string().contains("secret"), "{server:#}");
    world.configure("helm_mcp = false");
    assert_eq!(given(), json!({}));
}
