//! A person at a terminal.

use std::process::ExitCode;

use camino::Utf8PathBuf;
use longhouse_control::{Attachment, AttachmentEnd, AttachmentEvent, RunStatus, Size, TerminalState, Until};
use longhouse_core::SessionId;
use longhouse_core::control::{End, Phase, RunState};
use pty_process::Pty;
use rustix::termios::{LocalModes, tcgetattr};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use crate::world::{self, TIMEOUT, World};

pub(crate) const ROLE: &str = "terminal-client";

crate::trials![
    a_person_types_resizes_loses_the_terminal_and_comes_back,
    a_second_terminal_displaces_the_first,
    a_failed_launch_is_shown_in_the_terminal,
    a_lost_ui_is_opened_again_for_the_next_terminal,
];

/// Launches in its own terminal, or attaches to the session that its argument names.
pub(crate) async fn client() -> ExitCode {
    let home = Utf8PathBuf::from(std::env::var("HOME").unwrap());
    let control = world::control(&home);
    let size = Size::of_stdin().unwrap();
    let attachment = match std::env::args().nth(2) {
        Some(id) => control.attach(&SessionId::new(id), size).await,
        None => control.launch(world::launch(&home).in_terminal(size)).await.unwrap().attach(size).await,
    };
    println!("{:?}", attachment.unwrap().relay().await.unwrap());
    ExitCode::SUCCESS
}

struct Person {
    pty: Pty,
    client: tokio::process::Child,
    seen: String,
}

impl Person {
    fn open(world: &World, session: Option<&RunStatus>) -> Self {
        let (pty, pts) = pty_process::open().unwrap();
        pty.resize(pty_process::Size::new(24, 80)).unwrap();
        let command = pty_process::Command::new(std::env::current_exe().unwrap()).kill_on_drop(true).arg(ROLE);
        let command =
            command.args(session.map(|status| status.session.id.as_str())).env_clear().env("HOME", &world.home);
        Self { pty, client: command.spawn(pts).unwrap(), seen: String::new() }
    }

    async fn types(&mut self, keys: &str) {
        self.pty.write_all(keys.as_bytes()).await.unwrap();
    }

    /// Reads up to and including `text`.
    async fn sees(&mut self, text: &str) -> String {
        while !self.seen.contains(text) {
            let mut buffer = [0; 4096];
            match timeout(TIMEOUT, self.pty.read(&mut buffer)).await {
                Ok(Ok(length @ 1..)) => self.seen += &String::from_utf8_lossy(&buffer[..length]),
                _ => panic!("{text:?} never came in {:?}", self.seen),
            }
        }
        let end = self.seen.find(text).unwrap() + text.len();
        self.seen.drain(..end).collect()
    }
}

async fn until_over(attachment: &mut Attachment) -> (String, AttachmentEnd) {
    let mut seen = Vec::new();
    loop {
        match timeout(TIMEOUT, attachment.next()).await.unwrap() {
            AttachmentEvent::Output(output) => seen.extend(output),
            AttachmentEvent::Over(departure) => return (String::from_utf8(seen).unwrap(), departure),
        }
    }
}

async fn a_person_types_resizes_loses_the_terminal_and_comes_back(world: &World) {
    let mut person = Person::open(world, None);
    assert_eq!(person.sees("stand-in is up").await, "stand-in is up", "a launch adds nothing to the output");
    let session = world.control.list().await.remove(0);
    assert_eq!(session.terminal, TerminalState::Attached);
    person.types("first\r").await;
    person.sees("reply to first").await;
    person.pty.resize(pty_process::Size::new(30, 100)).unwrap();
    // The signal and the keys travel apart, so the first report may be the old size.
    for tries in 0.. {
        person.types("size\r").await;
        if person.sees("))").await.contains("(30, 100)") {
            break;
        }
        assert!(tries < 100, "the size never changed");
    }
    person.types("hold\r").await;
    world::eventually("the turn is held", || world.heard(&session).ends_with(&["hold".into()])).await;
    person.client.kill().await.unwrap();
    drop(person);

    let mut person = Person::open(world, Some(&session));
    person.sees("hold").await;
    person.types("second\r").await;
    person.sees("reply to second").await;
    person.types("half\x1c").await;
    person.sees("Detached").await;
    assert!(tcgetattr(&person.pty).unwrap().local_modes.contains(LocalModes::ICANON), "raw mode is undone");
    let left = world.wait(&session, Until::Idle).await;
    assert_eq!((left.terminal, &left.processes), (TerminalState::Detached, &session.processes));

    // Closing the terminal hangs up its client, and nothing else.
    let Person { mut client, .. } = {
        let mut person = Person::open(world, Some(&session));
        person.sees("half").await;
        person
    };
    timeout(TIMEOUT, client.wait()).await.unwrap().unwrap();

    let mut person = Person::open(world, Some(&session));
    person.sees("half").await;
    person.types(" typed\rquit\r").await;
    person.sees("Exited(3)").await;
    assert_eq!(world.wait(&session, Until::Ended).await.end, Some(End::Exited { code: 3 }));
    assert!(world.heard(&session).ends_with(&["second".into(), "half typed".into(), "quit".into()]));
}

async fn a_second_terminal_displaces_the_first(world: &World) {
    let session = world.started(&[]).await;
    let attach = || world.control.attach(&session.session.id, Size::DEFAULT);
    let mut first = attach().await.unwrap();
    let mut second = attach().await.unwrap();
    assert_eq!(until_over(&mut first).await.1, AttachmentEnd::Displaced);
    first.write(b"stray\r").await.ok();
    second.write(b"quit\r").await.unwrap();
    assert_eq!(until_over(&mut second).await.1, AttachmentEnd::Exited(3));
    assert_eq!(world.heard(&session), ["quit"]);
}

async fn a_failed_launch_is_shown_in_the_terminal(world: &World) {
    let launched = world.control.launch(world.launch().args(["--crash"]).in_terminal(Size::DEFAULT)).await.unwrap();
    launched.ready().await.unwrap_err();
    let (seen, departure) = until_over(&mut launched.attach(Size::DEFAULT).await.unwrap()).await;
    assert_eq!((seen.lines().next(), departure), (Some("no such account"), AttachmentEnd::Exited(7)));
}

async fn a_lost_ui_is_opened_again_for_the_next_terminal(world: &World) {
    let session = world.started(&["--server"]).await;
    let attach = || world.control.attach(&session.session.id, Size::DEFAULT);
    let mut first = attach().await.unwrap();
    world::kill(&session.processes[1]).await;
    assert_eq!(until_over(&mut first).await.1, AttachmentEnd::Exited(137));
    let status = world.status(&session).await;
    assert_eq!((status.run, status.phase, status.terminal), (RunState::Running, Phase::Idle, TerminalState::Detached));
    attach().await.unwrap().write(b"again\r").await.unwrap();
    world::eventually("the new UI has the prompt", || world.heard(&session) == ["again"]).await;
}
