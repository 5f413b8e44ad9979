//! The model for a program that is not written in Rust: it reads scripts from a file, and writes a log.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::net::SocketAddr;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;
use serde_json::{Value, json};

use super::script::{Plan, Step, plan};
use super::server::Server;
use super::state::{Shared, Source};
use super::usage::UsageRule;
use super::wire::Reply;
use super::{Request, RequestOutcome, Script, Speaker};

const RESULT_PREFIX: &str = "$result.";

/// A model that is configured and observed through files. Dropping it closes its port.
///
/// The section "The scripted model" of `lab/README.md` describes the three files.
pub struct Standalone {
    server: Server,
}

impl Standalone {
    /// Listens on this loopback port, or on a free one if it is 0.
    ///
    /// `settings` is read once. `scripts` is read for each request, and may be missing. `log` is appended to.
    pub fn start(port: u16, settings: &Utf8Path, scripts: &Utf8Path, log: &Utf8Path) -> io::Result<Self> {
        let Settings { usage, own_requests } = read_json(settings)?;
        let log = File::options().create(true).append(true).open(log).map_err(|error| with_path(log, error))?;
        let source = Source::Files(Files { own_requests, scripts: scripts.to_owned(), log });
        // Recordings of separate runs end up in one archive, which counts each response id once.
        let id_stem = format!("{:x}", jiff::Timestamp::now().as_nanosecond());
        let shared = Shared::new(source, usage, id_stem);
        Ok(Self { server: Server::start(port, Arc::new(shared))? })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.server.address()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    usage: UsageRule,
    own_requests: Vec<OwnRequest>,
}

/// Recognises a request that the CLI makes for itself. Every condition that is given must hold.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OwnRequest {
    kind: String,
    answer: String,
    offers_tools: Option<bool>,
    system_contains: Option<String>,
    input_contains: Option<String>,
    /// By header name, in lower case.
    #[serde(default)]
    header_contains: BTreeMap<String, String>,
    /// By JSON pointer.
    #[serde(default)]
    body_contains: BTreeMap<String, String>,
}

impl OwnRequest {
    fn matches(&self, request: &Request) -> bool {
        let offers_tools = !request.tools.is_empty();
        let in_system = |text: &String| {
            request.messages.iter().any(|message| message.role == Speaker::System && message.text.contains(text))
        };
        let in_header = |name: &str, text: &str| request.headers.get(name).is_some_and(|value| value.contains(text));
        let in_body = |pointer: &str, text: &str| {
            request.body.pointer(pointer).is_some_and(|value| value.to_string().contains(text))
        };
        self.offers_tools.is_none_or(|wanted| wanted == offers_tools)
            && self.system_contains.as_ref().is_none_or(in_system)
            && self.input_contains.as_ref().is_none_or(|text| request.brings(text))
            && self.header_contains.iter().all(|(name, text)| in_header(name, text))
            && self.body_contains.iter().all(|(pointer, text)| in_body(pointer, text))
    }
}

pub(super) struct Files {
    own_requests: Vec<OwnRequest>,
    scripts: Utf8PathBuf,
    log: File,
}

impl Files {
    pub(super) fn plan(&self, request: &Request) -> io::Result<Plan> {
        let mut scripts: BTreeMap<String, Script> = match read_json(&self.scripts) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => BTreeMap::new(),
            read => read?,
        };
        if let Some(own) = self.own_requests.iter().find(|own| own.matches(request)) {
            let script = scripts.remove(&format!("@{}", own.kind)).unwrap_or_else(|| Script::new().say(&own.answer));
            return Ok(Plan::own(&own.kind, &script));
        }
        let scripts: Vec<_> = scripts.into_iter().filter(|(marker, _)| !marker.starts_with('@')).collect();
        let mut plan = plan(&scripts, &request.messages);
        for step in &mut plan.steps {
            if let Step::Calls(calls) = step {
                for call in calls {
                    if call.input_json().contains(RESULT_PREFIX) {
                        fill_from_result(&mut call.input, request)?;
                        call.written_input = None;
                    }
                }
            }
        }
        Ok(plan)
    }

    pub(super) fn log_request(&self, request: &Request, plan: &Plan, reply: &Reply) -> io::Result<()> {
        let input: Vec<_> = request.new_input().iter().map(|message| &message.text).collect();
        self.append(&json!({
            "event": "request",
            "id": reply.id("req"),
            "kind": plan.own_kind.as_deref().unwrap_or("turn"),
            "marker": plan.marker,
            "headers": request.headers,
            "input": input,
        }))
    }

    pub(super) fn log_response(&self, reply: &Reply, outcome: RequestOutcome) -> io::Result<()> {
        let outcome = match outcome {
            RequestOutcome::Complete => "complete",
            RequestOutcome::Failed(_) => "failed",
            RequestOutcome::Open | RequestOutcome::Dropped => "dropped",
        };
        self.append(&json!({
            "event": "response",
            "id": reply.id("req"),
            "outcome": outcome,
            "blocks": reply.blocks,
            "usage": reply.usage,
        }))
    }

    /// Uses one write for each line, so that the lines of concurrent requests do not mix.
    fn append(&self, entry: &Value) -> io::Result<()> {
        (&self.log).write_all(format!("{entry}\n").as_bytes())
    }
}

/// Replaces each string `$result.FIELD` with that field of the newest tool result, which must be a JSON object.
fn fill_from_result(input: &mut Value, request: &Request) -> io::Result<()> {
    match input {
        Value::Array(items) => items.iter_mut().try_for_each(|item| fill_from_result(item, request)),
        Value::Object(fields) => fields.values_mut().try_for_each(|field| fill_from_result(field, request)),
        Value::String(text) => {
            if let Some(field) = text.strip_prefix(RESULT_PREFIX) {
                let missing = || io::Error::other(format!("the newest tool result has no field {field:?}"));
                *input = result_field(request, field).ok_or_else(missing)?;
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

fn result_field(request: &Request, field: &str) -> Option<Value> {
    let newest = request.messages.iter().rfind(|message| message.role == Speaker::Tool)?;
    let result: Value = serde_json::from_str(&newest.text).ok()?;
    result.get(field).cloned()
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Utf8Path) -> io::Result<T> {
    let bytes = fs::read(path).map_err(|error| with_path(path, error))?;
    serde_json::from_slice(&bytes).map_err(|error| with_path(path, error.into()))
}

fn with_path(path: &Utf8Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{path}: {error}"))
}
