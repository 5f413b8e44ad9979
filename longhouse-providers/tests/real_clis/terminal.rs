//! Each real terminal UI starts in a world with no onboarding, and pauses where it is scripted to.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use longhouse_qualify::model::{Script, Speaker};
use longhouse_qualify::{Permissions, Profile, World, pinned_clis};
use pty_process::Size;
use pty_process::blocking::{Command, open};

/// Starts the UI on a prompt that plays `script`, takes the first choice of the dialog that
/// `shows` a word, and returns the tool result that the model then receives.
fn first_choice(profile: Arc<dyn Profile>, script: Script, shows: &str) -> String {
    let prompt_flag = profile.terminal_ui().unwrap().prompt_flag;
    let world = World::builder(profile, pinned_clis()).permissions(Permissions::Asked).build().unwrap();
    world.model().on("Count the pears", script);
    let (terminal, device) = open().unwrap();
    terminal.resize(Size::new(40, 120)).unwrap();
    let command = Command::new(world.program()).args([prompt_flag, "Count the pears."]).current_dir(world.workspace());
    let mut cli = command.env_clear().envs(world.variables()).spawn(device).unwrap();
    let terminal = Arc::new(terminal);
    let screen = Arc::new(Mutex::new(String::new()));
    thread::spawn({
        let terminal = Arc::clone(&terminal);
        let screen = Arc::clone(&screen);
        move || {
            let mut bytes = [0; 8192];
            while let Ok(length @ 1..) = (&*terminal).read(&mut bytes) {
                screen.lock().unwrap().push_str(&String::from_utf8_lossy(&bytes[..length]));
            }
        }
    });

    // No key has been pressed, so nothing stood between the launch and the prompt.
    world.model().wait_for("Count the pears").unwrap_or_else(|error| panic!("{error}: {screen:?}"));

    let deadline = Instant::now() + Duration::from_secs(120);
    let result = loop {
        let requests = world.model().requests();
        let inputs = requests.iter().flat_map(|request| request.new_input());
        let result: String =
            inputs.filter(|input| input.role == Speaker::Tool).map(|part| part.text.as_str()).collect();
        if !result.is_empty() {
            break result;
        }
        assert!(Instant::now() < deadline, "{screen:?}");
        // Codex puts a dialog off while keys are coming, and others ignore keys just after one opens.
        if screen.lock().unwrap().contains(shows) {
            (&*terminal).write_all(b"\r").unwrap();
        }
        thread::sleep(Duration::from_millis(300));
    };
    assert!(screen.lock().unwrap().contains(shows), "it never paused: {screen:?}");
    world.close().unwrap();
    cli.wait().unwrap();
    result
}

pub(crate) fn permits(profile: Arc<dyn Profile>) {
    let shows = profile.terminal_ui().unwrap().permission_word;
    let result = first_choice(profile, Script::new().shell("echo $((6*7)) pears"), shows);
    assert!(result.contains("42 pears"), "{result}");
}

pub(crate) fn answers(profile: Arc<dyn Profile>) {
    let result = first_choice(profile, Script::new().ask("Which crate?", &["Teal", "Amber"]), "Amber");
    assert!(result.contains("Teal") && !result.contains("Amber"), "{result}");
}
