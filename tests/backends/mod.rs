//! One behaviour suite for both back ends: `Local`, and `Remote` with a real host.
//!
//! A scenario runs once for each, in homes that start out the same, and the two lists of answers must be equal.

pub(crate) mod archive;
pub(crate) mod control;
mod following;
mod library;
mod recorder;
mod rewinds;

use std::collections::BTreeSet;
use std::process::Command;

use camino::Utf8PathBuf;
use longhouse::{Environment, Local, Longhouse, PlainHttp, Remote};
use serde_json::Value;

use self::recorder::{Exchange, Log, Recorder};
use crate::host::schemas::Schemas;
use crate::host::served::{Caller, SERVE, Served};
use crate::world::{BINARY, Ran, World, text};

/// The routes that are no operation of a back end. `host/answers.rs` covers them. A final `*` matches any ending.
const HOST_ONLY: &[&str] = &[
    "/signin",
    "/api/health",
    "/api/openapi.json",
    "/api/machines*",
    "/api/whoami",
    "/api/devices*",
    "/api/push/*",
    "/api/tokens*",
    "/api/signin-links",
    "/api/signout",
    "/api/sessions/{id}/tokens",
    "/api/sessions/{id}/export",
    "/api/link/*",
    "/api/agents/provider-capabilities",
    "/api/public/provider-certification",
    "/api/internal/provider-capability-proofs",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Side {
    Local,
    Remote,
}

const SIDES: [Side; 2] = [Side::Local, Side::Remote];

/// One home, with a host that serves it and both back ends.
pub(crate) struct Deployment {
    home: Utf8PathBuf,
    local: Local,
    remote: Remote,
    pub(crate) host: Served,
    pub(crate) owner: Caller,
    token: String,
}

impl Deployment {
    /// `command` runs `longhouse` as the person whom `environment` describes.
    fn start(environment: Environment, command: impl Fn() -> Command) -> Self {
        let issued = Ran::from(command().args(["--json", "token", "create", "--kind", "owner"]).output().unwrap());
        let token = text(&serde_json::from_str::<Value>(&issued.stdout).unwrap()["token"]);
        let host = Served::run(command().args(SERVE));
        let (home, providers) = (environment.home().to_owned(), longhouse::registry(&environment));
        let machine = Local::open(environment, providers).unwrap().machine().clone().with_program(Some(BINARY.into()));
        Self {
            home,
            local: Local::new(machine).with_helper(BINARY),
            remote: Remote::new(host.url.parse().unwrap(), &token, PlainHttp::Refused).unwrap(),
            owner: host.caller(&token),
            host,
            token,
        }
    }

    pub(crate) fn of(world: &World) -> Self {
        Self::start(world.environment(), || world.command(&[]))
    }

    pub(crate) fn with_cli(world: &longhouse_qualify::World) -> Self {
        Self::start(world.environment(), || world.command(BINARY))
    }

    fn backend(&self, side: Side) -> Longhouse {
        match side {
            Side::Local => Longhouse::new(self.local.clone()),
            Side::Remote => Longhouse::new(self.remote.clone()),
        }
    }

    /// Runs a scenario on one back end, and holds each answer to its route's schema.
    fn record(&self, side: Side, scenario: impl FnOnce(&Longhouse)) -> Vec<Exchange> {
        let log = Log::default();
        scenario(&match side {
            Side::Local => Longhouse::new(Recorder::new(self.local.clone(), &log)),
            Side::Remote => Longhouse::new(Recorder::new(self.remote.clone(), &log)),
        });
        let schemas = Schemas::of(&self.owner);
        let mut exchanges = log.take();
        for exchange in &mut exchanges {
            schemas.check(&exchange.route, exchange.error_kind.is_none(), &exchange.answer);
            let portable = exchange.answer.to_string().replace(self.home.as_str(), "~");
            exchange.answer = serde_json::from_str(&portable).unwrap();
        }
        exchanges
    }

    /// The route of each operation, by the host's own OpenAPI document.
    fn operations(&self) -> BTreeSet<String> {
        let is_host_only = |path: &str| {
            HOST_ONLY
                .iter()
                .any(|listed| listed.strip_suffix('*').map_or(path == *listed, |start| path.starts_with(start)))
        };
        let mut routes = Schemas::of(&self.owner).routes();
        routes.retain(|route| !is_host_only(route.split_once(' ').unwrap().1));
        routes
    }
}

#[track_caller]
fn assert_equal_answers(local: &[Exchange], remote: &[Exchange]) {
    let mut report = String::new();
    for (step, (local, remote)) in local.iter().zip(remote).enumerate() {
        assert_eq!((&local.route, local.error_kind), (&remote.route, remote.error_kind), "step {step}");
        for difference in differences(&local.answer, &remote.answer, "") {
            report += &format!("step {step}, {}: {difference}\n", local.route);
        }
    }
    assert!(report.is_empty(), "the back ends differ:\n{report}");
    assert_eq!(local.len(), remote.len());
}

fn differences(local: &Value, remote: &Value, at: &str) -> Vec<String> {
    match (local, remote) {
        (Value::Object(ours), Value::Object(theirs)) if ours.keys().eq(theirs.keys()) => {
            ours.iter().flat_map(|(name, value)| differences(value, &theirs[name], &format!("{at}.{name}"))).collect()
        }
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
            ours.iter().zip(theirs).flat_map(|(ours, theirs)| differences(ours, theirs, &format!("{at}[]"))).collect()
        }
        _ if local == remote => Vec::new(),
        _ => vec![format!("{at} is {local} locally, and {remote} remotely")],
    }
}

fn routes_where(exchanges: &[Exchange], is_wanted: impl Fn(&Exchange) -> bool) -> BTreeSet<String> {
    exchanges.iter().filter(|exchange| is_wanted(exchange)).map(|exchange| exchange.route.clone()).collect()
}

/// Calls `change` on every value, the outermost first, with the name of the field that holds it.
fn visit(value: &mut Value, name: &str, change: &mut impl FnMut(&str, &mut Value)) {
    change(name, value);
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| visit(item, name, change)),
        Value::Object(fields) => fields.iter_mut().for_each(|(name, field)| visit(field, name, change)),
        _ => {}
    }
}

/// Replaces what two runs of a scenario cannot share: process identities, and the times since `began`.
fn blank_times_and_processes(exchanges: &mut [Exchange], began: jiff::Timestamp) {
    for exchange in exchanges {
        visit(&mut exchange.answer, "", &mut |name, value| {
            let text = value.as_str().unwrap_or_default();
            let is_identity = value.get("pid").is_some() && value.get("boot").is_some();
            if is_identity || name == "pid" || text.starts_with("running as process ") {
                *value = "a process".into();
            } else if text.parse::<jiff::Timestamp>().is_ok_and(|at| at >= began) {
                *value = "during the test".into();
            }
        });
    }
}
