//! A scripted language model on loopback. It speaks Anthropic Messages, OpenAI Responses, Chat
//! Completions and Gemini, and names no provider: what differs between CLIs is a [`Dialect`].

mod http;
mod playback;
mod request;
mod script;
mod server;
mod standalone;
mod state;
mod usage;
mod wire;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

pub use request::{Request, RequestMessage, RequestOutcome, Speaker};
pub use script::{Dialect, Intent, Script, ToolCall};
use server::Server;
pub use standalone::Standalone;
use state::{Shared, Source, State};
use usage::UsageRule;

/// A running model. Dropping it closes its port and every response that is still open.
pub struct Model {
    server: Server,
    shared: Arc<Shared>,
    timeout: Duration,
}

/// A wait on a [`Model`] or a [`Hold`] reached its timeout.
#[derive(Debug, thiserror::Error)]
#[error("waited {timeout:?} for {awaited}; the model's newest input was {newest:?}")]
pub struct TimedOut {
    awaited: String,
    timeout: Duration,
    newest: Option<String>,
}

impl Model {
    /// Listens on a free loopback port. No wait lasts longer than `timeout`.
    pub fn start(dialect: Box<dyn Dialect>, timeout: Duration) -> io::Result<Self> {
        let shared = Arc::new(Shared::new(Source::Dialect(dialect), UsageRule::default(), "scripted".into()));
        Ok(Self { server: Server::start(0, Arc::clone(&shared))?, shared, timeout })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.server.address()
    }

    /// Its base URL, without `/v1`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address())
    }

    /// Plays `script` in every conversation whose newest marker is `marker`.
    ///
    /// A marker is any text in a prompt or tool result. The place in the script is the number of
    /// responses that follow the marker in the request, so a retried request gets the same answer
    /// and conversations never disturb each other. With no marker, or past the script's end, the
    /// answer is [`Script::DEFAULT_REPLY`].
    pub fn on(&self, marker: impl Into<String>, script: Script) {
        self.shared.change(|state| state.scripts.push((marker.into(), script)));
    }

    /// A point at which a [`Script`] can keep a response open.
    pub fn hold(&self) -> Hold {
        let id = self.shared.change(State::new_hold);
        Hold { id, shared: Arc::clone(&self.shared), timeout: self.timeout }
    }

    /// Every request so far, the CLI's own included, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.read(|state| state.requests.clone())
    }

    /// The input and output tokens that the response to `request` reports, if it is complete.
    pub fn tokens_served(&self, request: &Request) -> Option<(u64, u64)> {
        let usage = self.shared.usage.usage(request.number, false);
        (request.outcome == RequestOutcome::Complete).then(|| (usage.input_with_cache(), usage.output))
    }

    /// How many requests had `text` in their new input. A prompt that ran once counts once, unless
    /// its request got no answer and was sent again.
    pub fn times_heard(&self, text: &str) -> usize {
        self.shared.read(|state| state.requests.iter().filter(|request| request.brings(text)).count())
    }

    /// Waits for the first request that has `text` in its new input.
    pub fn wait_for(&self, text: &str) -> Result<Request, TimedOut> {
        self.wait_until(&format!("the model to receive {text:?}"), |request| request.brings(text))
    }

    /// Waits for the first request that satisfies `wanted`, which is asked again whenever a
    /// request's [`RequestOutcome`] changes. `awaited` describes it in the error.
    pub fn wait_until(&self, awaited: &str, wanted: impl Fn(&Request) -> bool) -> Result<Request, TimedOut> {
        self.shared.wait(awaited, self.timeout, |state| state.requests.iter().find(|request| wanted(request)).cloned())
    }

    /// The other hosts that clients asked for while using this port as their proxy. All were refused.
    pub fn refused_hosts(&self) -> Vec<String> {
        self.shared.read(|state| state.refused_hosts.iter().cloned().collect())
    }
}

/// Keeps responses open until it is released. See [`Script::hold`].
#[derive(Clone)]
pub struct Hold {
    id: usize,
    shared: Arc<Shared>,
    timeout: Duration,
}

impl Hold {
    /// Waits until a response has reached this hold. Its earlier steps have then been sent.
    pub fn wait_until_reached(&self) -> Result<(), TimedOut> {
        let reached = |state: &State| state.is_reached(self.id).then_some(());
        self.shared.wait("a response to reach its hold", self.timeout, reached)
    }

    /// Waits until the client has hung up on a response that reached this hold, as on an interrupt.
    pub fn wait_until_dropped(&self) -> Result<(), TimedOut> {
        let dropped = |state: &State| state.is_dropped_at(self.id).then_some(());
        self.shared.wait("the client to hang up on a held response", self.timeout, dropped)
    }

    /// Whether a response has reached this hold.
    pub fn is_reached(&self) -> bool {
        self.shared.read(|state| state.is_reached(self.id))
    }

    /// Whether the client has hung up on a response that reached this hold.
    pub fn is_dropped(&self) -> bool {
        self.shared.read(|state| state.is_dropped_at(self.id))
    }

    /// Lets the held responses go on. Later ones pass straight through.
    pub fn release(&self) {
        self.shared.change(|state| state.holds[self.id].released = true);
    }
}
