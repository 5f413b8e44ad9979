//! A host on a free loopback port, and plain requests to it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;
use ureq::http::{HeaderMap, Request, Response};

use crate::world::{World, text, wait_until};

const TIMEOUT: Duration = Duration::from_secs(120);
pub(crate) const SERVE: [&str; 4] = ["serve", "--json", "--listen", "127.0.0.1:0"];

pub(crate) struct Served {
    process: Child,
    pub(crate) url: String,
    /// The sign-in link that it printed.
    pub(crate) link: String,
}

impl Served {
    pub(crate) fn start(world: &World) -> Self {
        Self::run(&mut world.command(&SERVE))
    }

    /// Runs `serve --json`, and waits until its first import is over.
    pub(crate) fn run(command: &mut Command) -> Self {
        let mut served =
            Self { process: command.stdout(Stdio::piped()).spawn().unwrap(), url: "".into(), link: "".into() };
        let mut line = String::new();
        BufReader::new(served.process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let printed: Value = serde_json::from_str(&line).unwrap();
        (served.url, served.link) = (format!("http://{}", text(&printed["listen"])), text(&printed["sign_in"]["url"]));
        wait_until("the host has caught up", || served.stranger().get("/api/health").json()["importing"] == false);
        served
    }

    pub(crate) fn address(&self) -> &str {
        self.url.strip_prefix("http://").unwrap()
    }

    pub(crate) fn stranger(&self) -> Caller {
        Caller { url: self.url.clone(), headers: Vec::new() }
    }

    pub(crate) fn caller(&self, token: &str) -> Caller {
        self.stranger().with("authorization", &format!("Bearer {token}"))
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

/// The secret of a new token of the person who runs the host. Flags may follow the kind.
pub(crate) fn token(world: &World, kind: &str) -> String {
    let words: Vec<_> = ["token", "create", "--kind"].into_iter().chain(kind.split(' ')).collect();
    text(&world.json(&words)["token"])
}

#[derive(Clone)]
pub(crate) struct Caller {
    url: String,
    headers: Vec<(&'static str, String)>,
}

impl Caller {
    pub(crate) fn with(mut self, header: &'static str, value: &str) -> Self {
        self.headers.push((header, value.into()));
        self
    }

    pub(crate) fn get(&self, target: &str) -> Answer {
        self.send("GET", target, "")
    }

    pub(crate) fn post(&self, path: &str, body: impl ToString) -> Answer {
        self.send("POST", path, &body.to_string())
    }

    pub(crate) fn send(&self, method: &str, target: &str, body: &str) -> Answer {
        self.send_bytes(method, target, body.as_bytes())
    }

    pub(crate) fn send_bytes(&self, method: &str, target: &str, body: &[u8]) -> Answer {
        let (head, mut body) = self.open(method, target, body).into_parts();
        let is_endless = head.headers.get("content-type").is_some_and(|kind| kind == "text/event-stream");
        let bytes = if is_endless { Vec::new() } else { body.read_to_vec().unwrap() };
        Answer { status: head.status.as_u16(), headers: head.headers, text: String::from_utf8_lossy(&bytes).into() }
    }

    /// Follows `/api/events`. It is listening by the time that this returns.
    pub(crate) fn listen(&self) -> Events {
        let response = self.open("GET", "/api/events", b"");
        assert_eq!(response.status(), 200);
        Events { lines: BufReader::new(response.into_body().into_reader()), cursor: String::new() }
    }

    fn open(&self, method: &str, target: &str, body: &[u8]) -> Response<ureq::Body> {
        let config = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None);
        let agent = ureq::Agent::from(config.timeout_global(Some(TIMEOUT)).build());
        let request = Request::builder().method(method).uri(format!("{}{target}", self.url));
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        if body.is_empty() { agent.run(request.body(()).unwrap()) } else { agent.run(request.body(body).unwrap()) }
            .unwrap()
    }
}

#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    headers: HeaderMap,
    pub(crate) text: String,
}

impl Answer {
    /// The body of a success.
    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text);
        serde_json::from_str(&self.text).unwrap()
    }

    /// As in `401 token_missing`, or the status alone if it is not an error of the API's.
    pub(crate) fn verdict(&self) -> String {
        let body: Value = serde_json::from_str(&self.text).unwrap_or_default();
        format!("{} {}", self.status, body["error"]["code"].as_str().unwrap_or_default()).trim_end().into()
    }

    /// What a browser would send back, as in `a=1; b=2`.
    pub(crate) fn cookies(&self) -> String {
        let set = self.headers.get_all("set-cookie").iter().map(|value| value.to_str().unwrap());
        set.map(|cookie| cookie.split_once(';').unwrap().0).collect::<Vec<_>>().join("; ")
    }

    /// Empty if there is none.
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

/// Each server-sent event as its name and its data, as in `session {"id":"…"}`.
pub(crate) struct Events {
    lines: BufReader<ureq::BodyReader<'static>>,
    pub(crate) cursor: String,
}

impl Iterator for Events {
    type Item = String;

    fn next(&mut self) -> Option<String> {
        let mut name = String::new();
        for line in (&mut self.lines).lines().map(Result::unwrap) {
            match line.split_once(": ") {
                Some(("id", cursor)) => self.cursor = cursor.into(),
                Some(("event", event)) => name = event.into(),
                Some(("data", data)) => return Some(format!("{name} {data}")),
                _ => {}
            }
        }
        None
    }
}

impl Events {
    /// The next event that is not about the wall.
    #[track_caller]
    pub(crate) fn next_change(&mut self) -> String {
        self.find(|event| !event.starts_with("wall")).unwrap()
    }
}
