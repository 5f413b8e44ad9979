//! Console turns. A new session does not wait for an import.

use std::time::Duration;

use camino::Utf8PathBuf;
use longhouse_agent::Service;
use longhouse_agent::service::{self, TurnReport};
use longhouse_archive::Session;
use longhouse_control::console::{Turn, TurnRequest};
use tokio::time::timeout;

use super::Local;
use super::control::request_id;
use super::launch::existing_folder;
use crate::api::provider_named;
use crate::order::{Order, Thread, TurnOrder};
use crate::{Error, GetSession, LONGEST_WAIT, Perform, Result, RunTurn, SessionId, StartTurn, TurnWatcher};

/// How often a turn's watcher is asked whether to interrupt it.
const INTERRUPT_CHECK: Duration = Duration::from_millis(50);

impl Perform<StartTurn> for Local {
    fn perform(&self, StartTurn(request): StartTurn) -> Result<Session> {
        self.dispatch_turn(request, false, |turn| self.session_of_turn(turn))
    }
}

impl Perform<RunTurn> for Local {
    fn perform(&self, request: RunTurn) -> Result<TurnReport> {
        self.dispatch_turn(request, true, |turn| self.report_of_turn(turn))
    }
}

impl Local {
    pub(super) fn run_watched(&self, request: RunTurn, watcher: &mut dyn TurnWatcher) -> Result<TurnReport> {
        self.dispatch_turn(request, true, |order| {
            self.with_turn(order, async |service, turn| {
                loop {
                    if watcher.wants_interrupt() {
                        turn.interrupt()?;
                    }
                    let Ok(next) = timeout(INTERRUPT_CHECK, turn.progress()).await else { continue };
                    match next? {
                        Some(progress) => watcher.progress(progress),
                        None => return service.report(turn).await,
                    }
                }
            })
        })
    }

    pub(super) fn session_of_turn(&self, order: &TurnOrder) -> Result<Session> {
        let session = self.with_turn(order, async |service, turn| {
            timeout(LONGEST_WAIT, service.session_of_turn(turn)).await.ok().transpose()
        })?;
        session.ok_or_else(|| still_running(order))
    }

    pub(super) fn report_of_turn(&self, order: &TurnOrder) -> Result<TurnReport> {
        let report = self.with_turn(order, async |service, turn| {
            timeout(LONGEST_WAIT, service.report(turn)).await.ok().transpose()
        })?;
        report.ok_or_else(|| still_running(order))
    }

    /// Checks the request, and has it carried out `here` or on the linked machine that it is for.
    fn dispatch_turn<T: serde::de::DeserializeOwned>(
        &self,
        request: RunTurn,
        to_the_end: bool,
        here: impl FnOnce(&TurnOrder) -> Result<T>,
    ) -> Result<T> {
        let RunTurn { prompt, provider, folder, machine, session, fork, agent, model, context, args, .. } = request;
        let thread = match (provider, folder, session) {
            (Some(provider), Some(folder), None) if !fork => {
                Thread::New { provider: provider_named(&provider, self.machine.registry())?, folder }
            }
            (None, folder, Some(id)) if machine.is_none() => {
                let session = self.perform(GetSession::new(id))?.id;
                match folder {
                    Some(folder) => Thread::Moved { session, folder, fork },
                    None if fork => Thread::Forked(session),
                    None => Thread::Continued(session),
                }
            }
            _ => return Err(Error::invalid("give either `provider` and `folder`, or `session`, which `fork` needs")),
        };
        let request = request_id(request.request_id)?;
        let turn = TurnOrder { thread, prompt, context, args, agent, model, request, to_the_end };
        let order = Order::Turn(turn.clone());
        match order.session().cloned() {
            Some(id) => self.on_sessions_machine(id.as_str(), || here(&turn), |_| order),
            None => self.on_named_machine(machine.as_deref(), || here(&turn), &order),
        }
    }

    /// Starts or joins a turn on this machine, and does `work` with it.
    fn with_turn<T: Send>(
        &self,
        order: &TurnOrder,
        work: impl AsyncFnOnce(&Service, &mut Turn) -> service::Result<T> + Send,
    ) -> Result<T> {
        let request = self.turn_request(order)?;
        self.with_service(async |service| work(service, &mut service.turn(request).await?).await)
    }

    fn turn_request(&self, order: &TurnOrder) -> Result<TurnRequest> {
        let prompt = &order.prompt;
        let go_on = |id: &SessionId, folder: Option<Utf8PathBuf>, fork: bool| {
            self.with_service(async |service| match fork {
                true => service.forked_turn(id.as_str(), prompt, folder).await,
                false => service.next_turn(id.as_str(), prompt, folder).await,
            })
        };
        let mut request = match &order.thread {
            Thread::New { provider, folder } => {
                self.service()?.first_turn(provider.clone(), existing_folder(folder)?, prompt)
            }
            Thread::Continued(id) => go_on(id, None, false)?,
            Thread::Forked(id) => go_on(id, None, true)?,
            Thread::Moved { session, folder, fork } => go_on(session, Some(existing_folder(folder)?), *fork)?,
        };
        for text in &order.context {
            request = request.context(text);
        }
        if let Some(agent) = &order.agent {
            request = request.agent(agent);
        }
        if let Some(model) = &order.model {
            request = request.model(model);
        }
        if self.inherits_variables {
            request = request.environment(std::env::vars_os());
        }
        Ok(request.args(&order.args).request_id(order.request.clone()))
    }
}

fn still_running(order: &TurnOrder) -> Error {
    Error::timed_out(format!("the turn goes on; ask again with the `request_id` {}", order.request))
}
