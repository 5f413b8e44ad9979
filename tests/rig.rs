//! A provider in a world of its own, controlled through the library, with `longhouse` as its supervisor.

use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fs, thread};

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_control::{
    Acted, Attachment, AttachmentEvent, Control, LaunchOptions, ProcessIdentity, Result, RunStatus, Size,
    TerminalState, Until,
};
use longhouse_core::MachineId;
use longhouse_core::control::{Command, Receipt, Wait};
use longhouse_qualify::model::{Request, Script, Speaker};
use longhouse_qualify::{Profile, World, WorldBuilder, pinned_clis};
use serde_json::Value;
use tokio::sync::mpsc;

pub(crate) const LONGHOUSE: &str = env!("CARGO_BIN_EXE_longhouse");
const TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) struct Rig {
    pub(crate) world: World,
    pub(crate) control: Control,
    _stand_in: Option<tempfile::TempDir>,
}

pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

#[track_caller]
pub(crate) fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < TIMEOUT, "timed out waiting for {what}");
        thread::sleep(Duration::from_millis(30));
    }
}

#[track_caller]
pub(crate) fn refusal<T: std::fmt::Debug>(result: Result<T>) -> String {
    let error = result.unwrap_err();
    error.code().unwrap_or_else(|| panic!("it failed: {error}")).to_string()
}

/// The texts of a request's new input that came from `role`.
pub(crate) fn said(request: &Request, role: Speaker) -> Vec<&str> {
    request.new_input().iter().filter(|message| message.role == role).map(|message| message.text.as_str()).collect()
}

impl Drop for Rig {
    fn drop(&mut self) {
        for request in self.world.model().requests().iter().rev().take(3).rev().filter(|_| thread::panicking()) {
            request.new_input().last().inspect(|it| eprintln!("The model was told: {:.600}", it.text));
        }
    }
}

impl Rig {
    pub(crate) fn real(profile: &'static dyn Profile) -> Self {
        Self::real_with(profile, |world| world)
    }

    pub(crate) fn real_with(profile: &'static dyn Profile, choose: impl FnOnce(WorldBuilder) -> WorldBuilder) -> Self {
        Self::around(choose(World::builder(profile, pinned_clis())), None)
    }

    /// A world whose CLI is this script.
    pub(crate) fn stand_in(profile: &'static dyn Profile, script: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let clis = Utf8Path::from_path(folder.path()).unwrap().to_owned();
        fs::write(clis.join(profile.program()), script).unwrap();
        fs::set_permissions(clis.join(profile.program()), fs::Permissions::from_mode(0o755)).unwrap();
        Self::around(World::builder(profile, clis), Some(folder))
    }

    fn around(world: WorldBuilder, stand_in: Option<tempfile::TempDir>) -> Self {
        let world = world.timeout(TIMEOUT).build().unwrap();
        let control = Control::new(
            world.home().join("state"),
            MachineId::new("machine"),
            &longhouse::registry(&longhouse::Environment::new(world.home())),
        )
        .unwrap();
        Self { world, control: control.with_helper(LONGHOUSE), _stand_in: stand_in }
    }

    pub(crate) fn launch(&self) -> LaunchOptions {
        LaunchOptions::new(self.world.profile().provider(), self.world.workspace()).environment(self.world.variables())
    }

    pub(crate) fn start(&self, launch: LaunchOptions) -> Result<RunStatus> {
        block_on(async { self.control.launch(launch).await?.ready().await })
    }

    /// Launches with a person at the terminal from its first byte.
    pub(crate) fn start_in_terminal(&self, launch: LaunchOptions) -> (Result<RunStatus>, Person) {
        let launched = Arc::new(block_on(self.control.launch(launch.in_terminal(Size::DEFAULT))).unwrap());
        let shown = launched.clone();
        let person = Person::at(async move { shown.attach(Size::DEFAULT).await });
        (block_on(launched.ready()), person)
    }

    #[track_caller]
    pub(crate) fn session(&self, args: &[&str]) -> Session<'_> {
        self.join(self.start(self.launch().args(args.iter().copied())).unwrap())
    }

    pub(crate) fn join(&self, first: RunStatus) -> Session<'_> {
        Session { rig: self, first }
    }

    pub(crate) fn on(&self, marker: &str, script: Script) {
        self.world.model().on(marker, script);
    }

    #[track_caller]
    pub(crate) fn heard(&self, text: &str) -> Request {
        self.world.model().wait_for(text).unwrap()
    }

    pub(crate) fn file(&self, name: &str) -> Utf8PathBuf {
        self.world.workspace().join(name)
    }

    #[track_caller]
    pub(crate) fn kill(&self, process: &ProcessIdentity) {
        assert!(self.world.processes().unwrap().contains(&process.pid.cast_signed()));
        let killed = self.world.command("/bin/sh").args(["-c", &format!("kill -9 {}", process.pid)]).status();
        assert!(killed.unwrap().success());
    }

    #[track_caller]
    pub(crate) fn no_process_is_left(&self) {
        eventually("every process to end", || self.world.processes().unwrap().is_empty().then_some(()));
    }
}

pub(crate) struct Session<'a> {
    rig: &'a Rig,
    /// Its status when it was joined.
    pub(crate) first: RunStatus,
}

impl Session<'_> {
    pub(crate) fn status(&self) -> RunStatus {
        block_on(self.rig.control.status(&self.first.session.id)).unwrap().unwrap()
    }

    #[track_caller]
    pub(crate) fn status_when(&self, what: &str, holds: impl Fn(&RunStatus) -> bool) -> RunStatus {
        eventually(what, || Some(self.status()).filter(&holds))
    }

    #[track_caller]
    pub(crate) fn wait(&self, until: Until) -> RunStatus {
        let waited = block_on(self.rig.control.wait(&self.first.session.id, &[until], Some(TIMEOUT)));
        waited.unwrap_or_else(|error| panic!("{until:?}: {error}: {:?}", self.status()))
    }

    pub(crate) fn act(&self, command: Command) -> Result<Acted> {
        block_on(self.rig.control.act(&self.first.session.id, command, None))
    }

    #[track_caller]
    pub(crate) fn deliver(&self, command: Command) -> Acted {
        let acted = self.act(command.clone()).unwrap();
        assert_eq!(acted.state, Receipt::Delivered, "{command:.80?}");
        acted
    }

    #[track_caller]
    pub(crate) fn send(&self, text: &str) -> Acted {
        self.deliver(Command::Send(text.into()))
    }

    /// Sends, and waits for the end of the turn.
    #[track_caller]
    pub(crate) fn turn(&self, text: &str) -> Acted {
        let acted = self.send(text);
        self.wait(Until::Idle);
        acted
    }

    #[track_caller]
    pub(crate) fn pause(&self) -> Wait {
        self.status_when("a wait", |status| !status.waits.is_empty()).waits.remove(0)
    }

    pub(crate) fn journal(&self, kind: &str) -> Vec<Value> {
        let session = &self.first.session;
        let path = self.rig.world.home().join(format!("state/journals/{}/{}.jsonl", session.provider, session.id));
        let entries = fs::read_to_string(path).unwrap();
        let entries = entries.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        entries.filter(|entry| entry["type"] == kind).collect()
    }

    #[track_caller]
    pub(crate) fn outcome(&self, wait: &Wait) -> Value {
        let settled = || self.journal("settled").into_iter().find(|entry| entry["wait"] == *wait.id);
        eventually("the wait to be settled", settled)["outcome"].take()
    }

    pub(crate) fn attach(&self) -> Person {
        let (control, id) = (self.rig.control.clone(), self.first.session.id.clone());
        let person = Person::at(async move { control.attach(&id, Size::DEFAULT).await });
        self.status_when("the terminal to attach", |status| status.terminal == TerminalState::Attached);
        person
    }
}

/// Someone at the session's terminal. The screen tells them when to go on; it never judges a test.
pub(crate) struct Person {
    keys: mpsc::UnboundedSender<String>,
    screen: Arc<Mutex<vt100::Parser>>,
}

impl Person {
    fn at(attaching: impl Future<Output = Result<Attachment>> + Send + 'static) -> Self {
        let (keys, mut typed) = mpsc::unbounded_channel::<String>();
        let Size { rows, columns } = Size::DEFAULT;
        let screen = Arc::new(Mutex::new(vt100::Parser::new(rows.try_into().unwrap(), columns.try_into().unwrap(), 0)));
        let drawn = screen.clone();
        let relay = async move {
            let mut attachment = attaching.await.unwrap();
            loop {
                tokio::select! {
                    AttachmentEvent::Output(output) = attachment.next() => drawn.lock().unwrap().process(&output),
                    keys = typed.recv() => match keys {
                        Some(keys) => attachment.write(keys.as_bytes()).await.unwrap(),
                        None => return,
                    },
                }
            }
        };
        thread::spawn(|| block_on(relay));
        Self { keys, screen }
    }

    pub(crate) fn presses(&self, keys: &str) {
        self.keys.send(keys.into()).unwrap();
    }

    #[track_caller]
    pub(crate) fn types(&self, text: &str) {
        self.presses(text);
        self.sees(text);
    }

    #[track_caller]
    pub(crate) fn enters(&self, line: &str) {
        self.types(line);
        self.presses("\r");
    }

    #[track_caller]
    pub(crate) fn sees(&self, text: &str) {
        eventually(text, || self.screen().contains(text).then_some(()));
    }

    /// A dialog ignores keys in its first moments, so a person presses again.
    #[track_caller]
    pub(crate) fn chooses(&self, key: &str, in_dialog: &str) {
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

    pub(crate) fn screen(&self) -> String {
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
