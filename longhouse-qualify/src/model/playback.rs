//! Sends one response, step by step.

use std::io::{self, Write};
use std::net::TcpStream;
use std::time::Duration;

use super::http::{open_event_stream, send_json};
use super::script::{Plan, Step};
use super::state::{Shared, Source};
use super::wire::{Api, Block, Reply, Route};
use super::{Request, RequestOutcome};

pub(super) struct Playback<'a> {
    client: &'a TcpStream,
    shared: &'a Shared,
    api: &'a dyn Api,
    request: &'a Request,
    plan: &'a Plan,
    reply: Reply,
    streams: bool,
    /// The pause after each word. Without one, a text is sent whole.
    pace: Option<Duration>,
}

impl<'a> Playback<'a> {
    pub(super) fn new(
        client: &'a TcpStream,
        shared: &'a Shared,
        route: &Route,
        request: &'a Request,
        plan: &'a Plan,
    ) -> Self {
        let has_reasoning = plan.steps.iter().any(|step| matches!(step, Step::Think(_)));
        let mut usage = shared.usage.usage(request.number, has_reasoning);
        for step in &plan.steps {
            if let Step::InputTokens(total) = step {
                usage.input = u64::from(*total).saturating_sub(usage.cache_read + usage.cache_write());
            }
        }
        let reply = Reply::new(request, route, &shared.id_stem, usage, plan.steps.iter().any(Step::calls_tool));
        let fails = matches!(plan.steps.last(), Some(Step::Fail(_)));
        let streams = route.wants_stream && !fails;
        Self { client, shared, api: route.api, request, plan, reply, streams, pace: None }
    }

    pub(super) fn run(mut self) -> io::Result<()> {
        if let Source::Files(files) = &self.shared.source {
            files.log_request(self.request, self.plan, &self.reply)?;
        }
        let outcome = self.play_steps().unwrap_or(RequestOutcome::Dropped);
        // The outcome is recorded before the last bytes are sent: a client may hang up as soon as it has them.
        self.shared.change(|state| state.set_outcome(self.request.number, outcome));
        if let Source::Files(files) = &self.shared.source {
            files.log_response(&self.reply, outcome)?;
        }
        match outcome {
            RequestOutcome::Complete if self.streams => self.send(&self.api.closing(&self.reply)),
            RequestOutcome::Complete => send_json(self.client, 200, &self.api.whole(&self.reply)),
            RequestOutcome::Failed(status) => {
                send_json(self.client, status, &self.api.error(status, "scripted failure"))
            }
            RequestOutcome::Open | RequestOutcome::Dropped => Ok(()),
        }
    }

    /// An error means that the client has hung up.
    fn play_steps(&mut self) -> io::Result<RequestOutcome> {
        if self.streams {
            open_event_stream(self.client, &self.reply.id("req"))?;
            self.send(&self.api.opening(&self.reply))?;
        }
        for step in &self.plan.steps {
            match step {
                Step::Say(text) => self.add(Block::Text(text.clone()))?,
                Step::Think(text) => self.add(Block::Reasoning(text.clone()))?,
                Step::Calls(calls) => calls.iter().try_for_each(|call| self.add(Block::Call(call.clone())))?,
                Step::Use(intent) => {
                    let Source::Dialect(dialect) = &self.shared.source else {
                        unreachable!("a script in a file calls tools only by name");
                    };
                    self.add(Block::Call(dialect.call(intent.clone(), self.request)))?;
                }
                Step::Hold(hold) => require_client(self.shared.wait_at_hold(*hold, self.request.number))?,
                Step::Stall(duration) => self.stall(*duration)?,
                Step::Pace(pause) => self.pace = Some(*pause),
                Step::InputTokens(_) => {}
                Step::Fail(status) => {
                    self.reply.blocks.clear();
                    return Ok(RequestOutcome::Failed(*status));
                }
            }
        }
        Ok(RequestOutcome::Complete)
    }

    fn add(&mut self, block: Block) -> io::Result<()> {
        if self.streams {
            self.send(&self.api.block_start(&self.reply, &block))?;
            match (&block, self.pace) {
                (Block::Text(text) | Block::Reasoning(text), Some(pause)) => {
                    for word in text.split_inclusive(' ') {
                        self.send(&self.api.block_delta(&self.reply, &block, word))?;
                        self.stall(pause)?;
                    }
                }
                _ => self.send(&self.api.block_delta(&self.reply, &block, &block.content()))?,
            }
            self.send(&self.api.block_end(&self.reply, &block))?;
        }
        self.reply.blocks.push(block);
        Ok(())
    }

    fn stall(&self, duration: Duration) -> io::Result<()> {
        require_client(self.shared.stall(duration, self.request.number))
    }

    fn send(&self, events: &str) -> io::Result<()> {
        let mut client = self.client;
        client.write_all(events.as_bytes())
    }
}

fn require_client(is_connected: bool) -> io::Result<()> {
    if is_connected { Ok(()) } else { Err(io::ErrorKind::ConnectionAborted.into()) }
}
