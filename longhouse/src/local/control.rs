//! What sessions are doing, and commands to them. Every verdict is the service layer's.

use std::collections::BTreeSet;
use std::time::Duration;
use std::{panic, thread};

use longhouse_agent::Service;
use longhouse_agent::service::{self, DEFAULT_WALL_ROWS, DurableQuestion, NewQuestion, Reply, Status};
use longhouse_control::{Acted, HeldMessage, random_uuid};
use longhouse_core::control::{Command, LastTurn};
use longhouse_core::{RequestId, SessionId};

use super::{Local, refuse_last};
use crate::order::Order;
use crate::runtime::block_on;
use crate::{
    Answer, Ask, CancelQueued, Close, Error, GetStatus, Inject, Injected, Interrupt, LONGEST_WAIT, ListQuestions,
    Perform, Reopen, Result, SendText, Steer, Terminate, TerminateMany, Termination, Wait, WaitForTurn, Wall,
};

/// The caller's name for a command, or else a new one.
pub(super) fn request_id(given: Option<String>) -> Result<RequestId> {
    Ok(RequestId::new(given.map_or_else(random_uuid, Ok)?))
}

fn timeout_of(milliseconds: Option<u64>) -> Result<Duration> {
    let timeout = milliseconds.map_or(LONGEST_WAIT, Duration::from_millis);
    if timeout > LONGEST_WAIT {
        return Err(Error::invalid(format!("`timeout_ms` may be at most {}", LONGEST_WAIT.as_millis())));
    }
    Ok(timeout)
}

impl Local {
    /// Catches up, and then waits for some work of the service layer.
    fn observe<T: Send>(&self, work: impl AsyncFnOnce(&Service) -> service::Result<T> + Send) -> Result<T> {
        self.catch_up()?;
        self.with_service(work)
    }

    /// For seeing and stopping runs, which must outlive the archive. If that fails, `work` is done again without
    /// it, and the failure is returned too.
    fn despite_damage<T: Send>(
        &self,
        work: impl AsyncFn(&Service) -> service::Result<T> + Sync,
    ) -> Result<(T, Option<Error>)> {
        let caught_up = self.catch_up();
        match self.with_service(&work) {
            Err(failure) if failure.is_storage_failure() && !self.machine.is_guest() => {
                self.warn_once(format!("{failure}; going by the runs that Longhouse has on record"));
                let service = Service::without_archive((*self.machine).clone())?;
                Ok((block_on(async || Ok(work(&service).await?))?, Some(failure)))
            }
            outcome => {
                if let Err(error) = caught_up {
                    self.warn_once(error.to_string());
                }
                Ok((outcome?, None))
            }
        }
    }

    pub(super) fn act(&self, id: &str, command: Command, request: RequestId) -> Result<Acted> {
        let act = async |service: &Service| service.act(id, command.clone(), Some(request.clone())).await;
        let here = || if command.stops() { Ok(self.despite_damage(act)?.0) } else { self.observe(act) };
        let order = |session| Order::Act { session, command: command.clone(), request: request.clone() };
        self.on_sessions_machine(id, here, order)
    }

    pub(super) fn reply(
        &self,
        id: &str,
        reply: Reply,
        wait: Option<String>,
        by: Option<String>,
        request: RequestId,
    ) -> Result<Acted> {
        let answer = async |service: &Service| {
            let service = service.clone().on_behalf_of(by.clone());
            service.answer(id, reply.clone(), wait.clone(), Some(request.clone())).await
        };
        let order = |session| Order::Answer {
            session,
            reply: reply.clone(),
            wait: wait.clone(),
            by: by.clone(),
            request: request.clone(),
        };
        self.on_sessions_machine(id, || self.observe(answer), order)
    }
}

impl Perform<Wall> for Local {
    fn perform(&self, request: Wall) -> Result<Vec<Status>> {
        let filter = request.filters.resolve(self.machine.registry(), DEFAULT_WALL_ROWS)?;
        let (mut wall, failure) = self.despite_damage(async |service| service.wall(&filter).await)?;
        if let Some(failure) = failure {
            wall.iter_mut().for_each(|row| row.state.note = Some(failure.to_string()));
        } else if wall.is_empty() {
            // A run can be of a project that the archive lacks, so the name is checked last.
            self.require_known_project(&filter)?;
        }
        Ok(wall)
    }
}

impl Perform<GetStatus> for Local {
    fn perform(&self, request: GetStatus) -> Result<Status> {
        self.observe(async |service| service.status(&request.id).await)
    }
}

impl Perform<Wait> for Local {
    fn perform(&self, request: Wait) -> Result<Status> {
        let timeout = timeout_of(request.timeout_ms)?;
        if request.until.is_empty() {
            return Err(Error::invalid("`until` takes idle, blocked and ended"));
        }
        let wait = async |service: &Service| {
            let id = service.session(&request.id).await?.id;
            if let Some(note) = service.control().stopped_owner(&id) {
                tracing::warn!("{note}");
            }
            service.wait(id.as_str(), &request.until, Some(timeout)).await
        };
        let order = |session| Order::Wait { session, until: request.until.clone(), timeout };
        self.on_sessions_machine(&request.id, || self.observe(wait), order)
    }
}

impl Perform<SendText> for Local {
    fn perform(&self, request: SendText) -> Result<Acted> {
        let (id, text, name) = (&request.id, request.text, request_id(request.request_id)?);
        if !request.queue {
            return self.act(id, Command::Send(text), name);
        }
        let enqueue = async |service: &Service| service.enqueue(id, text.clone(), Some(name.clone())).await;
        let order = |session| Order::Enqueue { session, text: text.clone(), request: name.clone() };
        self.on_sessions_machine(id, || self.observe(enqueue), order)
    }
}

impl Perform<WaitForTurn> for Local {
    fn perform(&self, request: WaitForTurn) -> Result<LastTurn> {
        let (id, timeout) = (&request.id, timeout_of(request.timeout_ms)?);
        let name = RequestId::new(request.request_id);
        let wait = async |service: &Service| service.wait_for_turn(id, &name, timeout).await;
        let order = |session| Order::WaitForTurn { session, request: name.clone(), timeout };
        self.on_sessions_machine(id, || self.observe(wait), order)
    }
}

impl Perform<CancelQueued> for Local {
    fn perform(&self, request: CancelQueued) -> Result<Vec<HeldMessage>> {
        let (id, name) = (&request.id, request.request_id.map(RequestId::new));
        let cancel = async |service: &Service| service.cancel_queued(id, name.clone()).await;
        let order = |session| Order::CancelQueued { session, request: name.clone() };
        self.on_sessions_machine(id, || Ok(self.despite_damage(cancel)?.0), order)
    }
}

impl Perform<Steer> for Local {
    fn perform(&self, request: Steer) -> Result<Acted> {
        self.act(&request.id, Command::Steer(request.text), request_id(request.request_id)?)
    }
}

impl Perform<Interrupt> for Local {
    fn perform(&self, request: Interrupt) -> Result<Acted> {
        self.act(&request.id, Command::Interrupt, request_id(request.request_id)?)
    }
}

impl Perform<Terminate> for Local {
    fn perform(&self, request: Terminate) -> Result<Acted> {
        self.act(&request.id, Command::Terminate, request_id(request.request_id)?)
    }
}

impl Perform<TerminateMany> for Local {
    fn perform(&self, request: TerminateMany) -> Result<Vec<Termination>> {
        if request.all != request.sessions.is_empty() {
            return Err(Error::invalid("give either `sessions` or `all`"));
        }
        let name = request_id(request.request_id)?;
        let (mut ids, _) = self.despite_damage(async |service| {
            let mut ids = if request.all { service.running().await } else { Vec::new() };
            for id in &request.sessions {
                ids.push(service.session(id).await?.id);
            }
            Ok(ids)
        })?;
        let mut seen = BTreeSet::new();
        ids.retain(|id| seen.insert(id.clone()));

        // Each can take seconds to stop, so they are all stopped at once.
        let local = self.clone().catching_up(false);
        // A host lends its archives only within its runtime.
        let runtime = tokio::runtime::Handle::try_current().ok();
        let terminate = |id: SessionId| {
            let _entered = runtime.as_ref().map(tokio::runtime::Handle::enter);
            match local.act(id.as_str(), Command::Terminate, name.clone()) {
                Ok(receipt) => Termination { id, receipt: Some(receipt), error: None },
                Err(error) => Termination { id, receipt: None, error: Some(error) },
            }
        };
        Ok(thread::scope(|scope| {
            let started: Vec<_> = ids.into_iter().map(|id| scope.spawn(|| terminate(id))).collect();
            started.into_iter().map(|one| one.join().unwrap_or_else(|cause| panic::resume_unwind(cause))).collect()
        }))
    }
}

impl Perform<Answer> for Local {
    fn perform(&self, request: Answer) -> Result<Acted> {
        refuse_last(&request.id, "`answer`")?;
        let reply = match (request.allow, request.reason, request.answers) {
            (Some(true), None, None) if request.always => Reply::AllowAlways,
            _ if request.always => return Err(Error::invalid("`always` goes with `allow` alone")),
            (Some(true), None, None) => Reply::Allow,
            (Some(false), reason, None) => Reply::Deny(reason),
            (None, None, Some(answers)) => Reply::Answers(answers),
            _ => return Err(Error::invalid("give either `allow` or `answers`, and `reason` only with a refusal")),
        };
        self.reply(&request.id, reply, request.wait, request.by, request_id(request.request_id)?)
    }
}

impl Perform<Inject> for Local {
    fn perform(&self, Inject { id, text }: Inject) -> Result<Injected> {
        let here = || Ok(Injected { state: self.observe(async |service| service.inject(&id, &text).await)? });
        self.on_sessions_machine(&id, here, |session| Order::Inject { session, text: text.clone() })
    }
}

impl Perform<Close> for Local {
    fn perform(&self, request: Close) -> Result<Status> {
        self.observe(async |service| service.close(&request.id).await)
    }
}

impl Perform<Reopen> for Local {
    fn perform(&self, request: Reopen) -> Result<Status> {
        self.observe(async |service| service.reopen(&request.id).await)
    }
}

impl Perform<ListQuestions> for Local {
    fn perform(&self, request: ListQuestions) -> Result<Vec<DurableQuestion>> {
        self.observe(async |service| service.questions(&request.id).await)
    }
}

impl Perform<Ask> for Local {
    fn perform(&self, request: Ask) -> Result<DurableQuestion> {
        let mut question = NewQuestion::new(request.prompt);
        question.options = request.options;
        question.request_key = request.request_key;
        question.deadline = request.deadline;
        self.observe(async |service| service.ask(&request.id, question).await)
    }
}
