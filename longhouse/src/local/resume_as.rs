//! Going on with a session in another provider.

use longhouse_agent::service::{CARRY_BUDGETS, Carry, CarryPlan};
use longhouse_control::{LaunchOptions, Size};
use longhouse_core::control::Phase;
use longhouse_core::{ProviderId, RequestId};

use super::control::request_id;
use super::hosting::forward;
use super::launch::FirstSteps;
use super::resume::explain;
use super::{Local, TerminalExit};
use crate::api::provider_named;
use crate::order::Order;
use crate::{CarriedSession, Error, GetSession, Perform, Result, ResumeAs};

/// A [`ResumeAs`] that has been checked. Nothing is written or started until one of its methods says how.
pub struct PlannedCarry<'a> {
    local: &'a Local,
    plan: CarryPlan,
    request: RequestId,
    accept_messages: bool,
}

impl Perform<ResumeAs> for Local {
    fn perform(&self, request: ResumeAs) -> Result<CarriedSession> {
        if let Some(host) = &self.host {
            let session = self.perform(GetSession::new(&request.id))?;
            if !self.service()?.is_local(&session) {
                let order = Order::ResumeAs {
                    session: session.id,
                    // That machine may know a provider that this one does not.
                    provider: ProviderId::new(request.provider),
                    folder: request.folder,
                    budget: request.budget,
                    args: request.args,
                    accept_messages: request.accept_messages,
                    request: request_id(request.request_id)?,
                };
                return forward(&**host, &session.machine_id, &order);
            }
        }
        self.plan_resume_as(request)?.detached()
    }
}

impl Local {
    /// Checks that a session, of this machine or another, can go on here in another provider.
    pub fn plan_resume_as(&self, request: ResumeAs) -> Result<PlannedCarry<'_>> {
        let provider = provider_named(&request.provider, self.machine.registry())?;
        if request.budget.is_some_and(|budget| !CARRY_BUDGETS.contains(&budget)) {
            let (least, most) = CARRY_BUDGETS.into_inner();
            return Err(Error::invalid(format!("`budget` must be from {least} to {most}")));
        }
        let evidence = self.evidence_of(&request.id)?;
        let session = &evidence.session;
        if session.summary.provider == provider {
            return Err(Error::invalid(format!("it is a session of {provider} already")).with_hint("leave --as out"));
        }
        let name = request_id(request.request_id)?;
        let carry = Carry {
            provider,
            folder: request.folder,
            budget: request.budget,
            args: request.args,
            request: name.clone(),
        };
        let planned = self.service()?.plan_carry(&evidence.archive, session, carry, &self.machine.mask()?);
        let mut plan = planned.map_err(|error| explain(&evidence, error))?;

        let old = self.with_service(async |service| service.status(session.id.as_str()).await);
        if old.is_ok_and(|old| {
            old.state.is_live() && matches!(old.state.phase, Phase::Thinking | Phase::Executing | Phase::Blocked)
        }) {
            plan.notes.push("The old session is still in a turn, and may change the same files.".into());
        }
        Ok(PlannedCarry { local: self, plan, request: name, accept_messages: request.accept_messages })
    }
}

impl PlannedCarry<'_> {
    /// Sentences for the person: what is left out, and under which permissions the session starts.
    pub fn notes(&self) -> &[String] {
        &self.plan.notes
    }

    /// Whether the provider can be shown in a terminal.
    pub fn has_terminal(&self) -> bool {
        self.plan.has_terminal
    }

    /// Goes on in this process's terminal.
    pub fn in_terminal(self, size: Size) -> Result<TerminalExit> {
        self.local.start_in_terminal(self.launch()?, size, &self.first_steps())
    }

    /// Goes on with no terminal, and returns once the session can take input or has its brief.
    pub fn detached(self) -> Result<CarriedSession> {
        let mut session = self.local.start_detached(self.launch()?)?;
        let steps = self.first_steps();
        self.local.with_service(async |service| steps.take(service, &session.id).await)?;
        // The archive may not have read the first message yet.
        self.plan.origin.describe(&mut session.summary);
        Ok(CarriedSession { session, notes: self.plan.notes })
    }

    fn launch(&self) -> Result<LaunchOptions> {
        let launch = self.local.with_service(async |service| service.carry_launch(&self.plan).await)?;
        Ok(launch.accepting_messages(self.accept_messages))
    }

    fn first_steps(&self) -> FirstSteps {
        FirstSteps {
            title: self.plan.name.clone(),
            prompt: self.plan.brief.clone().map(|brief| (brief, self.request.clone())),
        }
    }
}
