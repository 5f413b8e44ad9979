//! Our side of an open session: its turns, what the agent asks, and the deadlines that the agent must meet.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use longhouse_core::control::{Phase, Wait};
use longhouse_core::{Environment, NativeId};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::connection::{Connection, Fault, Incoming};
use super::requests::{self, Decision, Request};
use super::turn::Turn;
use super::{AcpAgent, EndedTurn, Verdict, modes};
use crate::acp::rpc_error;
use crate::common::json::text;
use crate::common::typed::{self, Guard};

/// How often the deadlines of a turn are looked at.
const TICK: Duration = Duration::from_millis(100);
/// ACP does not acknowledge a prompt. After this silence the agent is sent a request that it does not know, and its
/// refusal shows that it has read the prompt.
const PING_AFTER: Duration = Duration::from_secs(2);
const PING: &str = "_longhouse/ping";
const ACKNOWLEDGE_TIMEOUT: Duration = Duration::from_secs(60);
/// How soon a message must follow a line that is none.
const GARBAGE_TIMEOUT: Duration = Duration::from_secs(10);
const CANCEL_TIMEOUT: Duration = Duration::from_secs(20);
/// An agent that is still setting a turn up can miss its cancellation.
const CANCEL_AGAIN_AFTER: Duration = Duration::from_secs(2);
/// How long an agent has to write down how its turn went.
const VERDICT_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_PENDING_REQUESTS: usize = 100;

/// Agents run a prompt that starts with `/` as a command, and some one that starts with `!` or `$`.
const GUARDS: &[Guard] = &[("prefixed", |text| typed::prefix_commands(text, &['/', '!', '$']))];

pub(super) enum Event {
    /// The agent has read the prompt.
    Acknowledged,
    /// A whole message.
    Said(String),
    ToolStarted {
        name: String,
        input: String,
    },
    ToolEnded,
    Asked(Box<Wait>),
    /// The wait with this id is over, with no answer.
    Withdrawn(String),
    /// The agent has gone into a mode in which it does not ask.
    StoppedAsking,
    Ended(TurnEnd),
}

pub(super) enum TurnEnd {
    /// With the agent's last message.
    Completed(String),
    Failed(String),
    Cancelled,
}

struct Pending {
    rpc_id: Value,
    call_id: String,
    request: Request,
}

/// A reason to doubt that the agent is listening. Any answer from it ends the doubt.
struct Doubt {
    since: Instant,
    is_pinged: bool,
    /// The line that caused it. Otherwise it is a prompt that has not been acknowledged.
    garbage: Option<String>,
}

struct Cancellation {
    since: Instant,
    sent_at: Instant,
}

pub(super) struct Client {
    connection: Connection,
    agent: Arc<dyn AcpAgent>,
    environment: Environment,
    session: NativeId,
    turn: Option<Turn>,
    doubt: Option<Doubt>,
    cancellation: Option<Cancellation>,
    /// When the agent reported `end_turn`, while its verdict is awaited.
    ended_at: Option<Instant>,
    pending: Vec<Pending>,
    /// Makes the ids of waits differ from those of the session's earlier runs.
    run_stamp: i64,
    waits_opened: u64,
    events: Vec<Event>,
}

impl Client {
    pub(super) fn new(
        connection: Connection,
        agent: Arc<dyn AcpAgent>,
        environment: &Environment,
        session: NativeId,
    ) -> Self {
        Self {
            connection,
            agent,
            environment: environment.clone(),
            session,
            turn: None,
            doubt: None,
            cancellation: None,
            ended_at: None,
            pending: Vec::new(),
            run_stamp: Timestamp::now().as_millisecond(),
            waits_opened: 0,
            events: Vec::new(),
        }
    }

    pub(super) fn is_in_turn(&self) -> bool {
        self.turn.is_some()
    }

    pub(super) fn phase(&self) -> Phase {
        match &self.turn {
            _ if !self.pending.is_empty() => Phase::Blocked,
            Some(turn) if turn.is_in_tool() => Phase::Executing,
            Some(_) => Phase::Thinking,
            None => Phase::Idle,
        }
    }

    /// Starts a turn, and returns the names of the guards that changed the text. No turn may be open.
    pub(super) fn prompt(&mut self, text: &str) -> Result<Vec<&'static str>, Fault> {
        let (text, guards) = typed::apply(GUARDS, text);
        let params = json!({"sessionId": self.session, "prompt": [{"type": "text", "text": text}]});
        self.turn = Some(Turn::new(self.connection.request("session/prompt", params)?));
        self.doubt = Some(Doubt { since: Instant::now(), is_pinged: false, garbage: None });
        Ok(guards)
    }

    /// Asks the agent to stop its turn, and withdraws all that it is waiting for.
    pub(super) fn cancel(&mut self) -> Result<(), Fault> {
        self.connection.notify("session/cancel", json!({"sessionId": self.session}))?;
        if self.turn.is_some() && self.ended_at.is_none() {
            let now = Instant::now();
            self.cancellation.get_or_insert(Cancellation { since: now, sent_at: now }).sent_at = now;
        }
        self.withdraw(|_| true)
    }

    /// The inner error says why the decision was not sent.
    pub(super) fn answer(&mut self, wait: &str, decision: &Decision) -> Result<Result<(), String>, Fault> {
        let Some(place) = self.pending.iter().position(|pending| pending.request.wait.id == wait) else {
            return Ok(Err("the agent no longer waits for that".into()));
        };
        let result = match (self.pending[place].request.respond)(decision) {
            Ok(result) => result,
            Err(reason) => return Ok(Err(reason)),
        };
        self.connection.respond(&self.pending.remove(place).rpc_id, result)?;
        self.excuse_silence();
        Ok(Ok(()))
    }

    /// Starts the deadlines afresh, as when the agent was waiting for a person or was suspended.
    pub(super) fn excuse_silence(&mut self) {
        let now = Instant::now();
        let clocks = [
            self.turn.as_mut().map(|turn| &mut turn.active_at),
            self.doubt.as_mut().map(|doubt| &mut doubt.since),
            self.cancellation.as_mut().map(|cancellation| &mut cancellation.since),
        ];
        clocks.into_iter().flatten().for_each(|clock| *clock = now);
    }

    /// Waits for a message or, during a turn, for a moment, and returns what has happened. Safe to cancel.
    pub(super) async fn advance(&mut self) -> Result<Vec<Event>, Fault> {
        if self.events.is_empty() {
            let limit = if self.turn.is_some() { TICK } else { Duration::MAX };
            match timeout(limit, self.connection.receive()).await {
                // An agent may exit as soon as it has ended its turn.
                Ok(Err(Fault::Closed)) if self.ended_at.is_some() => self.judge_turn(true)?,
                Ok(incoming) => self.take(incoming?)?,
                Err(_) => {}
            }
            self.keep_deadlines()?;
        }
        Ok(std::mem::take(&mut self.events))
    }

    /// Lets the agent exit, or notes in the stream why it has failed.
    pub(super) fn close(mut self, failure: Option<&str>) {
        match (failure, &mut self.connection.recorder) {
            (None, _) => self.connection.close(),
            (Some(failure), Some(recorder)) => recorder.failure(failure),
            (Some(_), None) => {}
        }
    }

    fn take(&mut self, incoming: Incoming) -> Result<(), Fault> {
        match incoming {
            Incoming::Garbage(line) if self.turn.is_some() => {
                let doubt = self.doubt.take().filter(|doubt| doubt.garbage.is_some());
                self.doubt = doubt.or(Some(Doubt { since: Instant::now(), is_pinged: false, garbage: Some(line) }));
            }
            Incoming::Garbage(_) => {}
            Incoming::Notification { method, params } => {
                // A subagent's updates name a session of its own.
                let is_ours = params["sessionId"].as_str().is_none_or(|id| id == self.session.as_str());
                if method == "session/update" && is_ours {
                    self.take_update(&params["update"])?;
                } else if let Some(turn) = &mut self.turn {
                    turn.active_at = Instant::now();
                }
            }
            Incoming::Request { id, method, params } => self.take_request(id, &method, &params)?,
            Incoming::Response { id, outcome } => {
                self.acknowledge();
                if self.turn.as_ref().is_some_and(|turn| id == turn.request) {
                    self.take_end(outcome)?;
                }
            }
        }
        Ok(())
    }

    fn acknowledge(&mut self) {
        self.doubt = None;
        if let Some(turn) = self.turn.as_mut().filter(|turn| !turn.is_acknowledged) {
            turn.is_acknowledged = true;
            self.events.push(Event::Acknowledged);
        }
    }

    fn take_update(&mut self, update: &Value) -> Result<(), Fault> {
        if modes::stops_asking(update) {
            self.events.push(Event::StoppedAsking);
        }
        let kind = text(&update["sessionUpdate"]);
        // The other kinds also come between turns.
        if kind.ends_with("_chunk") || kind.starts_with("tool_call") || kind == "plan" {
            self.acknowledge();
        }
        let Some(turn) = &mut self.turn else { return Ok(()) };
        turn.active_at = Instant::now();
        if kind == "agent_message_chunk" {
            turn.add_chunk(update, &mut self.events);
        } else if kind.starts_with("tool_call") && turn.update_call(update, &mut self.events) {
            self.withdraw(|pending| update["toolCallId"] == *pending.call_id)?;
        }
        Ok(())
    }

    fn take_request(&mut self, rpc_id: Value, method: &str, params: &Value) -> Result<(), Fault> {
        let call_id = text(&params["toolCall"]["toolCallId"]).to_owned();
        let request = self.agent.own_request(method, params).or_else(|| {
            let call = self.turn.as_ref().and_then(|turn| turn.call(&call_id)).cloned().unwrap_or_default();
            let is_permission = method == "session/request_permission";
            is_permission.then(|| requests::permission(params, call, self.agent.session_option()))
        });
        let Some(mut request) = request else { return self.connection.respond_not_found(&rpc_id) };
        self.acknowledge();
        if self.pending.len() == MAX_PENDING_REQUESTS {
            return Err(Fault::Other(format!("flooded requests, with {MAX_PENDING_REQUESTS} that wait at once")));
        }
        self.waits_opened += 1;
        request.wait.id = format!("{:x}-{}", self.run_stamp, self.waits_opened);
        self.events.push(Event::Asked(Box::new(request.wait.clone())));
        self.pending.push(Pending { rpc_id, call_id, request });
        if self.cancellation.is_some() { self.withdraw(|_| true) } else { Ok(()) }
    }

    fn withdraw(&mut self, is_over: impl Fn(&Pending) -> bool) -> Result<(), Fault> {
        for Pending { rpc_id, request, .. } in self.pending.extract_if(.., |pending| is_over(pending)) {
            self.connection.respond(&rpc_id, (request.respond)(&Decision::Cancel).unwrap_or_default())?;
            self.events.push(Event::Withdrawn(request.wait.id));
        }
        Ok(())
    }

    fn take_end(&mut self, outcome: Result<Value, Value>) -> Result<(), Fault> {
        let end = match outcome.as_ref().map(|result| text(&result["stopReason"])) {
            // Agents also answer a cancellation with an error, or as if they had finished.
            _ if self.cancellation.is_some() => TurnEnd::Cancelled,
            Ok("end_turn") => {
                self.ended_at = Some(Instant::now());
                return Ok(());
            }
            Ok("cancelled") => TurnEnd::Cancelled,
            Ok("") => TurnEnd::Failed("the agent ended the turn with no `stopReason`".into()),
            Ok(reason) => TurnEnd::Failed(format!("the agent stopped the turn: {reason:.100}")),
            Err(error) => TurnEnd::Failed(rpc_error::describe(error)),
        };
        self.end_turn(end)
    }

    /// Ends a turn that the agent reported as `end_turn`, once it is known how it went or `is_last_look`.
    fn judge_turn(&mut self, is_last_look: bool) -> Result<(), Fault> {
        let Some(turn) = &self.turn else { return Ok(()) };
        let (environment, session) = (&self.environment, &self.session);
        let ended = EndedTurn { environment, session, started_at: turn.started_at, last_chunk: &turn.last_chunk };
        match self.agent.verdict(&ended) {
            Verdict::NotYetWritten if !is_last_look => Ok(()),
            Verdict::Failed(cause) => self.end_turn(TurnEnd::Failed(cause)),
            _ => self.end_turn(TurnEnd::Completed(turn.reply.clone())),
        }
    }

    fn end_turn(&mut self, end: TurnEnd) -> Result<(), Fault> {
        self.withdraw(|_| true)?;
        if let Some(mut turn) = self.turn.take() {
            turn.end_message(&mut self.events);
        }
        self.doubt = None;
        self.cancellation = None;
        self.ended_at = None;
        self.events.push(Event::Ended(end));
        Ok(())
    }

    fn keep_deadlines(&mut self) -> Result<(), Fault> {
        let Some(turn) = &self.turn else { return Ok(()) };
        if let Some(ended_at) = self.ended_at {
            return self.judge_turn(ended_at.elapsed() > VERDICT_TIMEOUT);
        }
        let silence = self.agent.timeout();
        if let Some(doubt) = &mut self.doubt {
            let limit = silence.min(if doubt.garbage.is_some() { GARBAGE_TIMEOUT } else { ACKNOWLEDGE_TIMEOUT });
            if doubt.since.elapsed() > limit && self.pending.is_empty() {
                return Err(Fault::Other(match &doubt.garbage {
                    Some(line) => format!("printed {line:?}, which is not ACP, and then no message for {limit:?}"),
                    None => format!("did not answer the prompt, or show that it had read it, within {limit:?}"),
                }));
            }
            if !doubt.is_pinged && doubt.since.elapsed() > PING_AFTER.min(limit / 2) {
                doubt.is_pinged = true;
                self.connection.request(PING, json!({}))?;
            }
        } else if turn.active_at.elapsed() > silence && self.pending.is_empty() && !turn.is_in_tool() {
            return Err(Fault::Other(format!("said nothing for {silence:?}, and did not end its turn")));
        }
        let limit = silence.min(CANCEL_TIMEOUT);
        match &self.cancellation {
            Some(cancellation) if cancellation.since.elapsed() > limit => {
                Err(Fault::Other(format!("did not stop its turn within {limit:?} of an interrupt")))
            }
            Some(cancellation) if cancellation.sent_at.elapsed() > CANCEL_AGAIN_AFTER => self.cancel(),
            _ => Ok(()),
        }
    }
}
