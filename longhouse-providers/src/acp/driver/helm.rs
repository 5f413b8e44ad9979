//! A Helm session. One task owns the client, and the supervisor's commands go to it.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use longhouse_control::{ChildProcess, Error, Liveness, Pipes, Result, Run, async_trait};
use longhouse_core::RequestId;
use longhouse_core::control::{
    Command, ControlError, ControlSurface, Delivery, Expiry, FailureCause, LastTurn, Permit, Phase, Probe, Receipt,
    Refusal, WaitOutcome,
};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::timeout;

use super::arguments::Arguments;
use super::client::{Client, Event, TurnEnd};
use super::connection::{Connection, Fault};
use super::opening::{self, Opening};
use super::{AcpAgent, Decision};

/// How long an agent has to end its turn when its run is ended.
const STOP_TIMEOUT: Duration = Duration::from_secs(1);
/// How long it has to exit once its input or its output is closed.
const EXIT_TIMEOUT: Duration = Duration::from_millis(1500);

type ReceiptSender = oneshot::Sender<Result<Delivery, ControlError>>;

enum Order {
    Perform {
        command: Command,
        request: RequestId,
        receipt: ReceiptSender,
    },
    /// The agent is suspended, so its silence is no fault.
    ExcuseSilence,
    Stop,
}

pub(super) async fn start(agent: Arc<dyn AcpAgent>, run: Run) -> Result<Surface> {
    let provider = agent.provider().to_string();
    let arguments = Arguments::read(&*agent, run.args());
    let program = arguments.command(&*agent, run.environment(), run.resumes().is_some(), Some(&run))?;
    let Pipes { process, stdin, stdout, .. } = run.spawn(&program)?;
    let mut connection = Connection::new(stdin, stdout);
    let opening = Opening {
        cwd: run.cwd(),
        resumes: run.resumes(),
        arguments: &arguments,
        model: None,
        mcp_servers: run.mcp_servers(),
        streams: run.streams(),
    };
    let session = match opening::open(&mut connection, &*agent, opening).await {
        Ok(session) => session,
        // Its exit ends the run, with what it printed as the cause.
        Err(Fault::Closed) if timeout(EXIT_TIMEOUT, process.exited()).await.is_ok() => std::future::pending().await,
        Err(fault) => {
            run.adopt_descendants(&process);
            return Err(Error::Failed(describe(&provider, fault, &process).await));
        }
    };
    run.bind(&session).await?;

    let client = Client::new(connection, agent, run.environment(), session);
    let (orders, inbox) = mpsc::unbounded_channel();
    let (phase, observed_phase) = watch::channel(Phase::Idle);
    let session = Session { run, provider, process: process.clone(), client, phase, sending: None, interrupting: None };
    tokio::spawn(session.serve(inbox));
    Ok(Surface { process, orders, phase: observed_phase })
}

async fn describe(provider: &str, fault: Fault, process: &ChildProcess) -> String {
    match fault {
        Fault::Other(what) => format!("{provider} {what}"),
        Fault::Closed => match timeout(EXIT_TIMEOUT, process.exited()).await {
            Ok(code) => format!("{provider} exited with status {code}"),
            Err(_) => format!("{provider} closed its output, and did not exit"),
        },
    }
}

pub(super) struct Surface {
    process: ChildProcess,
    orders: mpsc::UnboundedSender<Order>,
    phase: watch::Receiver<Phase>,
}

#[async_trait]
impl ControlSurface for Surface {
    async fn observe(&self) -> Probe {
        if self.process.identity().is_stopped() {
            self.orders.send(Order::ExcuseSilence).ok();
            return Probe::degraded("the agent is suspended");
        }
        Probe::connected(*self.phase.borrow(), Timestamp::now())
    }

    async fn perform(&self, permit: Permit, request: &RequestId) -> Result<Delivery, ControlError> {
        let (receipt, performed) = oneshot::channel();
        let order = Order::Perform { command: permit.into_command(), request: request.clone(), receipt };
        self.orders.send(order).map_err(|_| Refusal::NotConnected)?;
        performed.await.unwrap_or_else(|_| Ok(Receipt::Unconfirmed.into()))
    }

    async fn prepare_to_stop(&self) {
        self.orders.send(Order::Stop).ok();
        self.orders.closed().await;
    }
}

/// A prompt that the agent has not acknowledged.
struct Sending {
    request: RequestId,
    guards: Vec<&'static str>,
    receipt: ReceiptSender,
}

struct Session {
    run: Run,
    provider: String,
    process: ChildProcess,
    client: Client,
    phase: watch::Sender<Phase>,
    sending: Option<Sending>,
    interrupting: Option<ReceiptSender>,
}

impl Session {
    /// `inbox` closes when this returns, which tells the supervisor that it may send its signals.
    async fn serve(mut self, mut inbox: mpsc::UnboundedReceiver<Order>) {
        let outcome = self.work(&mut inbox).await;
        // A tool may have a process group of its own, and outlive the agent.
        self.run.adopt_descendants(&self.process);
        let failure = match outcome {
            Ok(()) => self.stop().await.err(),
            Err(fault) => Some(fault),
        };
        let cause =
            if matches!(failure, Some(Fault::Closed)) { FailureCause::ProcessEnded } else { FailureCause::Other };
        let failure = match failure {
            Some(fault) => Some(describe(&self.provider, fault, &self.process).await),
            None => None,
        };
        let is_in_turn = self.client.is_in_turn();
        self.client.close(failure.as_deref().filter(|_| is_in_turn));
        match failure {
            Some(failure) => {
                if is_in_turn {
                    self.run.report_turn(LastTurn::failed(cause, &failure));
                }
                self.run.fail(failure);
            }
            None => drop(timeout(EXIT_TIMEOUT, self.process.exited()).await),
        }
    }

    /// Returns when the run is to end.
    async fn work(&mut self, inbox: &mut mpsc::UnboundedReceiver<Order>) -> Result<(), Fault> {
        loop {
            tokio::select! {
                events = self.client.advance() => self.report(events?),
                order = inbox.recv() => match order {
                    Some(Order::Perform { command, request, receipt }) => self.perform(command, request, receipt)?,
                    Some(Order::ExcuseSilence) => self.client.excuse_silence(),
                    Some(Order::Stop) | None => return Ok(()),
                },
            }
            let phase = self.client.phase();
            if self.phase.send_replace(phase) != phase {
                self.run.changed();
            }
        }
    }

    /// Has the agent stop its turn, or reads the last words of one that has exited.
    async fn stop(&mut self) -> Result<(), Fault> {
        let has_exited = self.process.identity().liveness() == Liveness::Gone;
        if !has_exited && self.client.is_in_turn() {
            self.client.cancel()?;
        }
        let finish = async {
            while self.client.is_in_turn()
                && let Ok(events) = self.client.advance().await
            {
                self.report(events);
            }
        };
        timeout(STOP_TIMEOUT, finish).await.ok();
        if has_exited && self.client.is_in_turn() { Err(Fault::Closed) } else { Ok(()) }
    }

    fn perform(&mut self, command: Command, request: RequestId, receipt: ReceiptSender) -> Result<(), Fault> {
        let outcome = match command {
            Command::Send(_) if self.client.is_in_turn() => Err(Refusal::Busy.into()),
            Command::Send(text) => {
                self.sending = Some(Sending { request, guards: self.client.prompt(&text)?, receipt });
                return Ok(());
            }
            Command::Interrupt if self.client.phase() == Phase::Idle => Err(Refusal::NoActiveTurn.into()),
            Command::Interrupt => {
                self.client.cancel()?;
                if self.client.is_in_turn() {
                    self.interrupting = Some(receipt);
                    return Ok(());
                }
                Ok(())
            }
            Command::Allow { wait } => self.answer(&wait, Decision::Allow)?,
            Command::AllowAlways { wait } => self.answer(&wait, Decision::AllowAlways)?,
            Command::Deny { wait, .. } => self.answer(&wait, Decision::Deny)?,
            Command::Answer { wait, answers } => self.answer(&wait, Decision::Answers(answers))?,
            other => Err(ControlError::Rejected(format!("an ACP agent takes no {:?}", other.action()))),
        };
        receipt.send(outcome.map(|()| Receipt::Delivered.into())).ok();
        Ok(())
    }

    fn answer(&mut self, wait: &str, decision: Decision) -> Result<Result<(), ControlError>, Fault> {
        Ok(self.client.answer(wait, &decision)?.map_err(ControlError::Rejected))
    }

    fn report(&mut self, events: Vec<Event>) {
        for event in events {
            match event {
                Event::Acknowledged => {
                    if let Some(Sending { request, guards, receipt }) = self.sending.take()
                        && receipt.send(Ok(Delivery::guarded(Receipt::Delivered, guards))).is_err()
                    {
                        self.run.confirm_input(&request);
                    }
                }
                Event::Asked(wait) => self.run.open_wait(*wait),
                Event::Withdrawn(wait) => self.run.close_wait(&wait, WaitOutcome::Expired(Expiry::ProviderContinued)),
                Event::StoppedAsking => self.run.report_permission_checks_off(),
                Event::Ended(end) => {
                    self.run.report_turn(match end {
                        TurnEnd::Completed(reply) => LastTurn::completed(Some(&reply)),
                        TurnEnd::Failed(cause) => LastTurn::failed(FailureCause::of_message(&cause), &cause),
                        TurnEnd::Cancelled => LastTurn::interrupted(),
                    });
                    if let Some(receipt) = self.interrupting.take() {
                        receipt.send(Ok(Receipt::Delivered.into())).ok();
                    }
                }
                Event::Said(_) | Event::ToolStarted { .. } | Event::ToolEnded => {}
            }
        }
    }
}
