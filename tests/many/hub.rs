//! A host that machines connect to, and that can be killed and started again at the same address.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::host::served::{Caller, Served};
use crate::world::{Ran, World, list, text};

pub(crate) struct Hub {
    pub(super) world: World,
    pub(super) url: String,
    /// What says where its stores are.
    variables: Vec<(&'static str, String)>,
    owner_token: String,
    served: Option<Served>,
}

impl Hub {
    pub(crate) fn on_sqlite() -> Self {
        Self::start(World::new(), Vec::new())
    }

    pub(super) fn start(world: World, variables: Vec<(&'static str, String)>) -> Self {
        let mut hub =
            Self { world, url: "http://127.0.0.1:0".into(), variables, owner_token: String::new(), served: None };
        hub.restart();
        hub.owner_token = hub.token("local", "owner");
        hub
    }

    pub(super) fn kill(&mut self) {
        self.served = None;
    }

    pub(super) fn restart(&mut self) {
        self.kill();
        let served =
            Served::run(&mut self.command(&["serve", "--json", "--listen", self.url.strip_prefix("http://").unwrap()]));
        (self.url, self.served) = (served.url.clone(), Some(served));
    }

    #[cfg(all(feature = "postgres", feature = "s3"))]
    pub(super) fn restart_with(self, variables: Vec<(&'static str, String)>) -> Self {
        let mut moved = Self { variables, ..self };
        moved.restart();
        moved
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.world.command(args);
        command.envs(self.variables.iter().cloned());
        command
    }

    /// A command of whoever runs the host.
    #[track_caller]
    pub(super) fn administer(&self, args: &[&str]) -> Value {
        answer(&self.command(args).arg("--json").output().unwrap().into())
    }

    /// Flags may follow the kind.
    pub(super) fn token(&self, owner: &str, kind: &str) -> String {
        let words: Vec<_> =
            ["token", "create", "--owner", owner, "--kind"].into_iter().chain(kind.split(' ')).collect();
        text(&self.administer(&words)["token"])
    }

    pub(super) fn caller(&self, token: &str) -> Caller {
        self.served.as_ref().unwrap().caller(token)
    }

    pub(super) fn owner(&self) -> Caller {
        self.caller(&self.owner_token)
    }

    /// A command with `--host`, as the first owner.
    pub(super) fn attempt(&self, args: &[&str]) -> Ran {
        let mut command = self.world.command(&["--json", "--host", &self.url]);
        command.args(args).env("LONGHOUSE_TOKEN", &self.owner_token).output().unwrap().into()
    }

    #[track_caller]
    pub(crate) fn json(&self, args: &[&str]) -> Value {
        answer(&self.attempt(args))
    }

    /// The machine and the native id of each hit.
    pub(super) fn found(&self, query: &str) -> Vec<String> {
        let name = |hit: &Value| format!("{} {}", text(&hit["session"]["machine"]), text(&hit["session"]["native_id"]));
        let mut found: Vec<_> = list(self.json(&["search", query])).iter().map(name).collect();
        found.sort();
        found
    }

    /// The row of `machines` with this name.
    pub(super) fn machine(&self, name: &str) -> Value {
        list(self.json(&["machines"])).into_iter().find(|machine| machine["name"] == name).unwrap()
    }

    /// A new home, connected as one of the first owner's machines.
    pub(crate) fn enrolled(&self, name: &str) -> World {
        self.enrolled_with(name, "machine")
    }

    pub(super) fn enrolled_with(&self, name: &str, kind: &str) -> World {
        let world = World::new();
        answer(&connect(world.command(&[]), &self.url, &self.token("local", kind), &["--name", name]));
        world
    }
}

/// `longhouse` is the binary, in the machine's home.
pub(super) fn connect(mut longhouse: Command, url: &str, token: &str, flags: &[&str]) -> Ran {
    longhouse.args(["--json", "connect", url]).args(flags);
    let mut child = longhouse.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // It may be refused before it reads.
    let _ = write!(child.stdin.take().unwrap(), "{token}\r\n");
    child.wait_with_output().unwrap().into()
}

#[track_caller]
pub(super) fn answer(ran: &Ran) -> Value {
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    serde_json::from_str(&ran.stdout).unwrap()
}
