//! Going on with a session, under control or with the provider's own command.

use camino::Utf8PathBuf;
use longhouse_agent::restore::{self, RestorePlan};
use longhouse_agent::service::{self, ResumeCheck, State};
use longhouse_archive::Session;
use longhouse_control::Size;
use longhouse_core::MachineId;
use longhouse_core::control::{Level, RunState};
use serde::Serialize;

use super::hosting::forward;
use super::launch::FirstSteps;
use super::restore::{Evidence, Origin};
use super::{Local, TerminalExit};
use crate::order::Order;
use crate::runtime::block_on;
use crate::{CheckResume, Error, ErrorCode, GetSession, Perform, Provider, Result, Resume};

/// A resume that has been checked. Nothing is restored or started until one of its methods says how.
pub struct PlannedResume<'a> {
    local: &'a Local,
    request: Resume,
    evidence: Evidence,
    plan: restore::ResumePlan,
}

/// The provider's own command for a session that is in place.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct OwnCommand {
    /// The session.
    pub session: Session,
    /// Whether anything had to be put back.
    pub restored: bool,
    /// The command.
    pub launch: restore::ResumeCommand,
}

impl Perform<CheckResume> for Local {
    fn perform(&self, request: CheckResume) -> Result<ResumeCheck> {
        let session = self.perform(GetSession::new(request.id))?;
        match &self.host {
            Some(host) if host.is_online(&session.machine_id)? => {
                forward(&**host, &session.machine_id, &Order::CheckResume { session: session.id })
            }
            _ => self.with_service(async |service| service.check_resume(session.id.as_str()).await),
        }
    }
}

impl Perform<Resume> for Local {
    fn perform(&self, request: Resume) -> Result<Session> {
        if let Some(host) = &self.host {
            let session = self.perform(GetSession::new(&request.id))?;
            let linked = match &request.machine {
                Some(name) => host.find_machine(Some(name))?,
                None => (!self.service()?.is_local(&session)).then(|| session.machine_id.clone()),
            };
            if let Some(machine) = linked {
                return forward(&**host, &machine, &resume_order(request, session, &machine)?);
            }
        } else if request.machine.is_some() {
            return Err(Error::invalid("only a host can resume a session on a named machine"));
        }
        self.start_detached(self.plan_resume(request)?.into_launch()?)
    }
}

fn resume_order(request: Resume, session: Session, machine: &MachineId) -> Result<Order> {
    let Resume { folder, args, accept_messages, .. } = request;
    let is_own = session.machine_id == *machine;
    let session = session.id;
    Ok(match folder {
        None if !is_own => return Err(Error::invalid("to go on on another machine, give a `folder` there")),
        Some(folder) if !is_own => Order::ResumeFromElsewhere { session, folder, args, accept_messages },
        None if args.is_empty() && !accept_messages => Order::Resume { session },
        folder => Order::ResumeWithOptions { session, folder, args, accept_messages },
    })
}

impl Local {
    /// Checks that a session can go on here. Another machine's session is first brought here, as a session of
    /// this machine's own with the same native id.
    pub fn plan_resume(&self, mut request: Resume) -> Result<PlannedResume<'_>> {
        let mut evidence = self.evidence_of(&request.id)?;
        if let Origin::OtherMachine(state) = &evidence.origin {
            require_not_running(&evidence.session, state.as_deref())?;
            let (session, folder) = self.bring_here(&evidence, &request)?;
            evidence = self.evidence_of(session.id.as_str())?;
            request.folder = Some(folder);
        }
        let (service, id) = (self.service()?, evidence.session.id.as_str());
        let planned = block_on(async || Ok(service.plan_resume(id, request.folder.clone()).await))?;
        let plan = planned.map_err(|error| explain(&evidence, error))?;
        log_what_is_restored(&plan);
        Ok(PlannedResume { local: self, request, evidence, plan })
    }

    /// Returns the new session, and the folder in which it goes on.
    fn bring_here(&self, evidence: &Evidence, request: &Resume) -> Result<(Session, Utf8PathBuf)> {
        let explain = |error| evidence.explain("resume", error);
        let plan = restore::ResumePlan::new(&evidence.archive, &evidence.session, request.folder.as_deref())
            .map_err(explain)?;
        // A copy here that differs lacks turns that were made there.
        plan.restore.check().map_err(|reason| explain(reason.into()))?;
        tracing::info!("bringing the session here from {}", evidence.session.machine);
        log_omissions(&plan.restore);
        log_if_unproven(&plan.restore);
        plan.prepare(&evidence.archive).map_err(explain)?;
        Ok((self.as_restored(&evidence.session)?, plan.folder().to_owned()))
    }
}

impl PlannedResume<'_> {
    /// Whether its provider's sessions can go on under Longhouse's control.
    pub fn can_be_controlled(&self) -> Result<bool> {
        Ok(self.local.service()?.resumes_as_helm(&self.evidence.session.summary.provider))
    }

    /// Goes on as a Helm session in this process's terminal.
    pub fn in_terminal(self, size: Size) -> Result<TerminalExit> {
        self.local.start_in_terminal(self.into_launch()?, size, &FirstSteps::default())
    }

    /// Puts back what is missing, and gives the provider's own command, with the session's restrictions.
    pub fn own_command(self) -> Result<OwnCommand> {
        let Self { local, request, evidence, plan } = self;
        let provider = &evidence.session.summary.provider;
        if local.machine.registry().get(provider).and_then(Provider::restorer).is_some_and(|it| !it.has_terminal_ui()) {
            let refusal = Error::refused(ErrorCode::Unsupported, format!("{provider} has no terminal UI"));
            return Err(refusal.with_hint("add --detach"));
        }
        let mut launch = plan.prepare(&evidence.archive).map_err(|error| evidence.explain("resume", error))?;
        launch.arguments.extend(local.service()?.own_command_args(&plan, &request.args)?);
        Ok(OwnCommand { session: evidence.session, restored: plan.restores(), launch })
    }

    fn into_launch(self) -> Result<longhouse_control::LaunchOptions> {
        let Self { local, request, evidence, plan } = self;
        let service = local.service()?;
        let launch =
            block_on(async || Ok(service.resume_launch(plan).await))?.map_err(|error| explain(&evidence, error))?;
        Ok(launch.args(request.args).accepting_messages(request.accept_messages))
    }
}

pub(super) fn explain(evidence: &Evidence, error: service::Error) -> Error {
    match error {
        service::Error::Restore(error) => evidence.explain("resume", error),
        other => other.into(),
    }
}

/// Refuses while the session's own machine reports a live run. Unknown is not ended, so that gets a warning.
fn require_not_running(session: &Session, reported: Option<&State>) -> Result<()> {
    let machine = &session.machine;
    match reported {
        Some(state) if state.is_live() && !state.inferred => {
            let refusal = Error::refused(ErrorCode::RunActive, format!("the session is running on {machine}"));
            return Err(refusal.with_hint("end it there first"));
        }
        Some(state) if state.run == RunState::Ended => {}
        _ => tracing::warn!("whether it still runs on {machine} is unknown; if it does, the two go separate ways"),
    }
    Ok(())
}

fn log_what_is_restored(plan: &restore::ResumePlan) {
    if plan.restores() {
        tracing::info!("restoring what {} no longer has", plan.restore.session.summary.provider);
        log_omissions(&plan.restore);
    }
    log_if_unproven(&plan.restore);
    for path in &plan.restore.collisions {
        tracing::warn!("{path} is not as it was kept; going on from it as it is");
    }
}

fn log_omissions(plan: &RestorePlan) {
    for omission in &plan.omitted {
        tracing::info!("{omission}");
    }
}

fn log_if_unproven(plan: &RestorePlan) {
    if plan.level == Level::Unproven {
        tracing::warn!("unproven: this has not been tried with the real {}", plan.session.summary.provider);
    }
}
