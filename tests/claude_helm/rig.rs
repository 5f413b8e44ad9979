//! Claude Code in a world of its own, controlled through the library, with `longhouse` as its supervisor.

use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fs, thread};

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_control::{Acted, Control, Launch, Result, Shown, Size, Status, TerminalState, Until};
use longhouse_core::control::{Command, Receipt, Wait};
use longhouse_core::{MachineId, ProviderId};
use longhouse_providers::DRIVERS;
use longhouse_qualify::model::{Request, Role, Script};
use longhouse_qualify::{World, WorldBuilder, pinned_clis, profiles};
use serde_json::Value;
use tokio::sync::mpsc;

pub(super) const LONGHOUSE: &str = env!("CARGO_BIN_EXE_longhouse");
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct Rig {
    pub(super) world: World,
    pub(super) control: Control,
    _stand_in: Option<tempfile::TempDir>,
}

pub(super) fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

#[track_caller]
pub(super) fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "timed out waiting for {what}");
        thread::sleep(Duration::from_millis(30));
    }
}

#[track_caller]
pub(super) fn refusal<T: std::fmt::Debug>(result: Result<T>) -> String {
    let error = result.unwrap_err();
    error.code().unwrap_or_else(|| panic!("it failed: {error}")).to_owned()
}

/// The texts of a request's new input that came from `role`.
pub(super) fn said(request: &Request, role: Role) -> Vec<&str> {
    request.new_input().iter().filter(|message| message.role == role).map(|message| message.text.as_str()).collect()
}

impl Rig {
    pub(super) fn real() -> Self {
        Self::real_with(|world| world)
    }

    pub(super) fn real_with(choose: impl FnOnce(WorldBuilder) -> WorldBuilder) -> Self {
        Self::around(choose(World::builder(&profiles::Claude, pinned_clis())), None)
    }

    /// A world whose `claude` is this script.
    pub(super) fn stand_in(script: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let clis = Utf8Path::from_path(folder.path()).unwrap().to_owned();
        fs::write(clis.join("claude"), script).unwrap();
        fs::set_permissions(clis.join("claude"), fs::Permissions::from_mode(0o755)).unwrap();
        Self::around(World::builder(&profiles::Claude, clis), Some(folder))
    }

    fn around(world: WorldBuilder, stand_in: Option<tempfile::TempDir>) -> Self {
        let world = world.patience(PATIENCE).build().unwrap();
        let control = Control::new(world.home().join("state"), MachineId::new("machine"), DRIVERS).unwrap();
        Self { world, control: control.with_helper(LONGHOUSE), _stand_in: stand_in }
    }

    pub(super) fn launch(&self) -> Launch {
        Launch::new(ProviderId::new("claude"), self.world.workspace()).environment(self.world.variables())
    }

    pub(super) fn start(&self, launch: Launch) -> Result<Status> {
        block_on(async { self.control.launch(launch).await?.ready().await })
    }

    #[track_caller]
    pub(super) fn session(&self, args: &[&str]) -> Session<'_> {
        self.join(self.start(self.launch().args(args.iter().copied())).unwrap())
    }

    pub(super) fn join(&self, first: Status) -> Session<'_> {
        Session { rig: self, first }
    }

    pub(super) fn on(&self, marker: &str, script: Script) {
        self.world.model().on(marker, script);
    }

    #[track_caller]
    pub(super) fn heard(&self, text: &str) -> Request {
        self.world.model().wait_for(text).unwrap()
    }

    pub(super) fn file(&self, name: &str) -> Utf8PathBuf {
        self.world.workspace().join(name)
    }

    #[track_caller]
    pub(super) fn no_process_is_left(&self) {
        eventually("every process to end", || self.world.processes().unwrap().is_empty().then_some(()));
    }
}

pub(super) struct Session<'a> {
    rig: &'a Rig,
    /// Its status when it was joined.
    pub(super) first: Status,
}

impl Session<'_> {
    pub(super) fn status(&self) -> Status {
        block_on(self.rig.control.status(&self.first.session.id)).unwrap().unwrap()
    }

    #[track_caller]
    pub(super) fn status_when(&self, what: &str, holds: impl Fn(&Status) -> bool) -> Status {
        eventually(what, || Some(self.status()).filter(&holds))
    }

    #[track_caller]
    pub(super) fn wait(&self, until: Until) -> Status {
        let waited = block_on(self.rig.control.wait(&self.first.session.id, &[until], Some(PATIENCE)));
        waited.unwrap_or_else(|error| panic!("{until:?}: {error}: {:?}", self.status()))
    }

    pub(super) fn act(&self, command: Command) -> Result<Acted> {
        block_on(self.rig.control.act(&self.first.session.id, command, None))
    }

    #[track_caller]
    pub(super) fn deliver(&self, command: Command) -> Acted {
        let acted = self.act(command.clone()).unwrap();
        assert_eq!(acted.state, Receipt::Delivered, "{command:.80?}");
        acted
    }

    #[track_caller]
    pub(super) fn send(&self, text: &str) -> Acted {
        self.deliver(Command::Send(text.into()))
    }

    /// Sends, and waits for the end of the turn.
    #[track_caller]
    pub(super) fn turn(&self, text: &str) -> Acted {
        let acted = self.send(text);
        self.wait(Until::Idle);
        acted
    }

    #[track_caller]
    pub(super) fn pause(&self) -> Wait {
        self.status_when("a wait", |status| !status.waits.is_empty()).waits.remove(0)
    }

    pub(super) fn journal(&self, kind: &str) -> Vec<Value> {
        let path = self.rig.world.home().join(format!("state/journals/claude/{}.jsonl", self.first.session.id));
        let entries = fs::read_to_string(path).unwrap();
        let entries = entries.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        entries.filter(|entry| entry["type"] == kind).collect()
    }

    #[track_caller]
    pub(super) fn outcome(&self, wait: &Wait) -> Value {
        let settled = || self.journal("settled").into_iter().find(|entry| entry["wait"] == *wait.id);
        eventually("the wait to be settled", settled)["outcome"].take()
    }

    pub(super) fn attach(&self) -> Person {
        let (keys, mut typed) = mpsc::unbounded_channel::<String>();
        let Size { rows, columns } = Size::DEFAULT;
        let screen = Arc::new(Mutex::new(vt100::Parser::new(rows.try_into().unwrap(), columns.try_into().unwrap(), 0)));
        let (control, id, drawn) = (self.rig.control.clone(), self.first.session.id.clone(), screen.clone());
        let relay = async move {
            let mut attachment = control.attach(&id, Size::DEFAULT).await.unwrap();
            loop {
                tokio::select! {
                    Shown::Output(output) = attachment.next() => drawn.lock().unwrap().process(&output),
                    keys = typed.recv() => match keys {
                        Some(keys) => attachment.write(keys.as_bytes()).await.unwrap(),
                        None => return,
                    },
                }
            }
        };
        thread::spawn(|| block_on(relay));
        self.status_when("the terminal to attach", |status| status.terminal == TerminalState::Attached);
        Person { keys, screen }
    }
}

/// Someone at the session's terminal. The screen tells them when to go on; it never judges a test.
pub(super) struct Person {
    keys: mpsc::UnboundedSender<String>,
    screen: Arc<Mutex<vt100::Parser>>,
}

impl Person {
    pub(super) fn presses(&self, keys: &str) {
        self.keys.send(keys.into()).unwrap();
    }

    #[track_caller]
    pub(super) fn types(&self, text: &str) {
        self.presses(text);
        self.sees(text);
    }

    #[track_caller]
    pub(super) fn enters(&self, line: &str) {
        self.types(line);
        self.presses("\r");
    }

    #[track_caller]
    pub(super) fn sees(&self, text: &str) {
        eventually(text, || self.screen().contains(text).then_some(()));
    }

    /// A dialog ignores keys in its first moments, so a person presses again.
    #[track_caller]
    pub(super) fn chooses(&self, key: &str, in_dialog: &str) {
        self.sees(in_dialog);
        eventually("the dialog to close", || {
            self.presses(key);
            let pressed = Instant::now();
            eventually("an answer", || {
                let closed = !self.screen().contains(in_dialog);
                (closed || pressed.elapsed() > Duration::from_secs(3)).then_some(closed.then_some(()))
            })
        });
    }

    pub(super) fn screen(&self) -> String {
        self.screen.lock().unwrap().screen().contents()
    }
}

impl Drop for Person {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("The screen was:\n{}", self.screen());
        }
    }
}
