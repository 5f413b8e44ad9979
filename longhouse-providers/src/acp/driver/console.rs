//! A Console turn: the agent is started for one prompt, and whatever it asks is denied.

use std::sync::Arc;

use longhouse_control::console::{Console, Dialogue, MonitorLink, Thread, TurnCommand, TurnContext, TurnUpdate};
use longhouse_control::{Result, async_trait};
use longhouse_core::control::{Action, Capability, Mode, Refusal, Support};
use serde::Deserialize;
use serde_json::Value;

use super::arguments::Arguments;
use super::client::{Client, Event, TurnEnd};
use super::connection::{Connection, Fault};
use super::opening::{self, Opening};
use super::{AcpDriver, CANNOT_RESUME, Decision};

#[async_trait]
impl Console for AcpDriver {
    fn support(&self) -> Support {
        Capability::support(self, Mode::Console, Action::Console)
    }

    fn invocation(&self, turn: &TurnContext<'_>) -> Result<TurnCommand> {
        let refuse = |reason| Err(Refusal::Unsupported(reason).into());
        match turn.thread() {
            Thread::Fork(_) => return refuse("ACP has no stable way to fork a session"),
            Thread::Continue(_) if !self.agent.can_resume() => return refuse(CANNOT_RESUME),
            _ if turn.agent().is_some() => return refuse("ACP has no choice of agent; use --provider-arg"),
            _ => {}
        }
        let arguments = Arguments::read(&*self.agent, turn.args());
        let resumes = turn.thread().earlier().is_some();
        arguments.command(&*self.agent, turn.environment(), resumes, None).map(TurnCommand::dialogue)
    }

    async fn converse(&self, turn: &TurnContext<'_>, dialogue: Dialogue) {
        let Dialogue { prompt, stdin, stdout, mut monitor, .. } = dialogue;
        let mut connection = Connection::new(stdin, stdout);
        let opening = Opening {
            cwd: turn.cwd(),
            resumes: turn.thread().earlier(),
            arguments: &Arguments::read(&*self.agent, turn.args()),
            model: turn.model(),
            mcp_servers: Vec::new(),
            streams: turn.streams(),
        };
        let opened = tokio::select! {
            opened = opening::open(&mut connection, &*self.agent, opening) => opened,
            () = monitor.interrupted() => return,
        };
        let session = match opened {
            Ok(session) => session,
            Err(fault) => return drop(self.report_fault(fault, &monitor)),
        };
        monitor.report(&TurnUpdate::Session(session.clone()));
        let mut client = Client::new(connection, Arc::clone(&self.agent), turn.environment(), session);
        let fault = run_turn(&mut client, &prompt, &mut monitor).await.err();
        client.close(fault.map(|fault| self.report_fault(fault, &monitor)).as_deref());
    }

    fn read(&self, line: &Value) -> Vec<TurnUpdate> {
        TurnUpdate::deserialize(line).into_iter().collect()
    }
}

impl AcpDriver {
    /// Returns the fault in words. Of an exit the monitor knows more: the status, and what the agent printed.
    fn report_fault(&self, fault: Fault, monitor: &MonitorLink) -> String {
        let provider = self.agent.provider();
        let Fault::Other(what) = fault else { return format!("{provider} ended without finishing the turn") };
        let cause = format!("{provider} {what}");
        monitor.report(&TurnUpdate::Failed(cause.clone()));
        cause
    }
}

async fn run_turn(client: &mut Client, prompt: &str, monitor: &mut MonitorLink) -> Result<(), Fault> {
    client.prompt(prompt)?;
    let mut cancelled = "the agent cancelled the turn";
    while client.is_in_turn() {
        let events = tokio::select! {
            events = client.advance() => events?,
            () = monitor.interrupted() => {
                client.cancel()?;
                continue;
            }
        };
        for event in events {
            let update = match event {
                Event::Asked(wait) => {
                    // It may have been withdrawn already.
                    client.answer(&wait.id, &Decision::Deny)?.ok();
                    cancelled = "the agent stopped, since a Console turn is given no permission";
                    continue;
                }
                Event::Said(text) => TurnUpdate::text(text),
                Event::ToolStarted { name, input } => TurnUpdate::tool(name, input),
                Event::ToolEnded => TurnUpdate::Working,
                Event::Ended(TurnEnd::Completed(_)) => TurnUpdate::Completed(None),
                Event::Ended(TurnEnd::Failed(cause)) => TurnUpdate::Failed(cause),
                // If the monitor asked for that, it counts the turn as interrupted.
                Event::Ended(TurnEnd::Cancelled) => TurnUpdate::Failed(cancelled.into()),
                Event::Acknowledged | Event::Withdrawn(_) | Event::StoppedAsking => continue,
            };
            monitor.report(&update);
        }
    }
    Ok(())
}
