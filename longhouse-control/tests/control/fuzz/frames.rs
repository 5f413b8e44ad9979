//! Whatever a client sends, the supervisor lets go of it afterwards, and serves the next.
//!
//! The stand-in writes each key back, so keys also reach the supervisor's model of the screen.

use std::fs::{self, File};
use std::os::fd::AsRawFd;

use longhouse_control::{AttachmentEvent, RunStatus, Size};
use longhouse_core::control::{Command, MAX_TEXT_BYTES, Receipt, RunState};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::time::timeout;

use super::damage::{Damage, any_damage};
use super::{cap, fuzz};
use crate::stand_in::ROLE;
use crate::world::{TIMEOUT, World, state};

crate::trials![
    any_frames_leave_the_session_usable,
    an_oversized_request_is_refused_unread,
    the_longest_text_fits_however_it_is_escaped,
    a_flood_of_keys_costs_only_its_connection,
];

const KEYS: &[&str] = &[
    "a",
    "\r\n",
    "\t",
    "\x08",
    "漢字",
    "🛒",
    "e\u{301}",
    "\x1b",
    "\x1b[",
    "\x1b]",
    "\x1bM",
    "\x1b7",
    "\x1b8",
    "\x1bc",
    "\x1b[200~",
    "\x1b[201~",
    "\x1b[6n",
    "\x1b[?1049h",
    "\x1b[?1049l",
    "\x1b[?6h",
    "\x1b[2;9r",
    "\x1b[999;999H",
    "\x1b[9@",
    "\x1b[9P",
    "\x1b[9L",
    "\x1b[9M",
    "\x1b[9X",
    "\x1b[1K",
    "\x1b[J",
    "\x1b[92;5u",
    "\x1b[99999999999;0u",
];

#[derive(Clone, Debug)]
enum Piece {
    Request(Index, Option<Damage>),
    Attach(Size),
    Resize(Size, Option<Damage>),
    /// One frame, with the text so many times.
    Keys(String, usize),
    /// So many frames with nothing in them.
    Empty(usize),
    /// A header with no body.
    Header(u8, u32),
    Noise(Vec<u8>),
}

impl Piece {
    fn bytes(&self, session: &RunStatus) -> Vec<u8> {
        let message = |value: &Value, damage: &Option<Damage>| {
            frame(b'm', &damage.as_ref().map_or_else(|| value.to_string().into(), |damage| damage.applied_to(value)))
        };
        let id = &session.session.id;
        let act = |command| json!({"type": "act", "session": id, "request": "r", "command": command});
        let attach = |size| json!({"type": "attach", "session": id, "size": size});
        match self {
            Self::Request(which, damage) => {
                let requests = [
                    json!({"type": "started"}),
                    json!({"type": "own"}),
                    json!({"type": "status", "session": id}),
                    json!({"type": "hook", "provider": ROLE, "args": ["1"]}),
                    attach(&Size::DEFAULT),
                    act(Command::Send("hello".into())),
                    act(Command::Interrupt),
                    act(Command::Answer { wait: "w".into(), answers: vec!["a".into()] }),
                ];
                message(which.get(&requests), damage)
            }
            Self::Attach(size) => message(&attach(size), &None),
            Self::Resize(size, damage) => message(&json!({"resize": size}), damage),
            Self::Keys(text, times) => frame(b'b', text.repeat(*times).as_bytes()),
            Self::Empty(frames) => frame(b'b', b"").repeat(*frames),
            Self::Header(kind, length) => [&[*kind][..], &length.to_be_bytes()].concat(),
            Self::Noise(bytes) => bytes.clone(),
        }
    }
}

fn frame(kind: u8, body: &[u8]) -> Vec<u8> {
    [&[kind][..], &u32::try_from(body.len()).unwrap().to_be_bytes(), body].concat()
}

/// What one client sends.
fn any_connection() -> impl Strategy<Value = Vec<Piece>> {
    let length = || prop_oneof![0..12_u16, Just(80), Just(u16::MAX)];
    let size = || (length(), length()).prop_map(|(rows, columns)| Size { rows, columns });
    let damage = |odds| prop::option::weighted(odds, any_damage());
    let broken = || {
        prop_oneof![
            (select(&b"mbx"[..]), any::<u32>(), 0..32).prop_map(|(kind, n, shift)| Piece::Header(kind, n >> shift)),
            vec(any::<u8>(), 0..20).prop_map(Piece::Noise),
        ]
    };
    let first = prop_oneof![
        4 => (any::<Index>(), damage(0.8)).prop_map(|(which, damage)| Piece::Request(which, damage)),
        3 => size().prop_map(Piece::Attach),
        1 => broken(),
    ];
    let later = prop_oneof![
        16 => (vec(select(KEYS), 0..12), 1..8_usize).prop_map(|(keys, times)| Piece::Keys(keys.concat(), times)),
        8 => (size(), damage(0.2)).prop_map(|(size, damage)| Piece::Resize(size, damage)),
        2 => broken(),
        1 => select(&[8 << 10, 31 << 20][..]).prop_map(|times| Piece::Keys("k".into(), times)),
        1 => (0..5000_usize).prop_map(Piece::Empty),
    ];
    (first, vec(later, 0..8)).prop_map(|(first, later)| [vec![first], later].concat())
}

/// A session whose supervisor is capped.
struct Target<'a> {
    world: &'a World,
    session: RunStatus,
}

impl<'a> Target<'a> {
    async fn start(world: &'a World) -> Self {
        let session = world.started(&["--mirror"]).await;
        cap(Some(session.supervisor.pid));
        Self { world, session }
    }

    fn folder(&self) -> camino::Utf8PathBuf {
        state(&self.world.home).join(format!("runs/{}", self.session.run_id))
    }

    /// Sends the pieces, and returns all that came back before the supervisor hung up.
    async fn exchange(&self, pieces: &[Piece]) -> String {
        let folder = File::open(self.folder()).unwrap();
        let stream = UnixStream::connect(format!("/proc/self/fd/{}/control.sock", folder.as_raw_fd())).await;
        let (mut from, mut to) = stream.unwrap_or_else(|error| panic!("{error}: {}", self.log())).into_split();
        let send = async move {
            for piece in pieces {
                to.write_all(&piece.bytes(&self.session)).await?;
            }
            to.shutdown().await
        };
        let mut reply = Vec::new();
        // Either may fail, since the supervisor can hang up before it has read everything.
        let both = async { drop(tokio::join!(send, from.read_to_end(&mut reply))) };
        timeout(TIMEOUT, both).await.expect("the supervisor never hung up");
        String::from_utf8_lossy(&reply).into_owned()
    }

    /// The supervisor's log, without its lines on routine events.
    fn log(&self) -> String {
        let log = fs::read_to_string(self.folder().join("log")).unwrap();
        let is_routine = |line: &str| line.starts_with("[longhouse] ") && line.split(' ').nth(2) == Some("INFO");
        log.split_inclusive('\n').filter(|line| !is_routine(line)).collect()
    }

    /// It has not panicked, and still carries a person's keys to the provider and its output back.
    async fn assert_usable(&self) {
        assert_eq!((self.log(), self.world.status(&self.session).await.run), (String::new(), RunState::Running));
        let mut terminal = self.world.control.attach(&self.session.session.id, Size::DEFAULT).await.unwrap();
        terminal.write(b"\x18still-here").await.unwrap();
        let mut seen = Vec::new();
        while !String::from_utf8_lossy(&seen).contains("still-here") {
            match timeout(TIMEOUT, terminal.next()).await {
                Ok(AttachmentEvent::Output(output)) => seen.extend(output),
                over => panic!("{over:?}: {}", self.log()),
            }
        }
        assert_eq!(self.log(), "");
    }
}

async fn any_frames_leave_the_session_usable(_: &World) {
    let connections = || vec(any_connection(), 1..6);
    fuzz(32, connections, |connections| {
        let world = World::new();
        crate::block_on(async {
            let target = Target::start(&world).await;
            for pieces in &connections {
                target.exchange(pieces).await;
            }
            target.assert_usable().await;
        });
    });
}

async fn an_oversized_request_is_refused_unread(world: &World) {
    let target = Target::start(world).await;
    let request = Damage::Bloat(31 << 20).applied_to(&json!({"type": "own"}));
    let reply = target.exchange(&[Piece::Noise(frame(b'm', &request))]).await;
    target.assert_usable().await;
    assert!(reply.contains("bad_request"), "{reply}");
}

async fn the_longest_text_fits_however_it_is_escaped(world: &World) {
    let target = Target::start(world).await;
    let text = "\x01".repeat(MAX_TEXT_BYTES - 1) + "a";
    assert_eq!(world.act(&target.session, Command::Send(text)).await.unwrap().state, Receipt::Delivered);
}

async fn a_flood_of_keys_costs_only_its_connection(world: &World) {
    let target = Target::start(world).await;
    let shown = target.exchange(&[Piece::Attach(Size::DEFAULT), Piece::Keys("k".into(), 31 << 20)]).await;
    target.assert_usable().await;
    assert!(!shown.contains("kk"), "it reached the provider");
}
