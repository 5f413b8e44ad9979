//! Continuing a session: saying whether it can be done, and doing it.

use camino::Utf8PathBuf;
use longhouse_archive::Session;
use longhouse_control::{Contract, LaunchOptions};
use longhouse_core::control::{Action, Binding, Mode, Refusal, RunState, Support};
use longhouse_core::{ErrorCode, ProviderId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Error, Result, Service, Status, blocking};
use crate::restore::{Continuation, ResumePlan};
use crate::shell_line;

/// Whether a Helm session can be continued, and the command that does it on its machine.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ResumeCheck {
    /// Whether it can.
    pub available: bool,
    /// The stable code of the first refusal that applies.
    pub reason: Option<ErrorCode>,
    /// That refusal, for a person.
    pub message: Option<String>,
    /// The name of the machine to run the command on.
    pub machine: String,
    /// The folder that the session ran in.
    #[schemars(with = "Option<String>")]
    pub cwd: Option<Utf8PathBuf>,
    /// The command's words.
    pub argv: Option<Vec<String>>,
    /// The command, for a POSIX shell.
    pub command: Option<String>,
}

impl ResumeCheck {
    /// The answer for a session, given its valid contract or the refusal that stands in the way.
    fn new(session: &Session, checked: Result<Contract>, in_terminal: bool) -> Result<Self> {
        let machine = session.machine.clone();
        match checked {
            Ok(Contract { cwd, .. }) => {
                let mut argv = ["longhouse", "resume", session.id.as_str()].map(String::from).to_vec();
                argv.extend((!in_terminal).then(|| "--detach".into()));
                let command = Some(shell_line(&cwd, &argv));
                Ok(Self {
                    available: true,
                    reason: None,
                    message: None,
                    machine,
                    cwd: Some(cwd),
                    argv: Some(argv),
                    command,
                })
            }
            Err(error) => {
                let Some(code) = error.code() else { return Err(error) };
                let (reason, message) = (Some(code), Some(error.to_string()));
                let cwd = session.summary.cwd.clone().map(Into::into);
                Ok(Self { available: false, reason, message, machine, cwd, argv: None, command: None })
            }
        }
    }
}

impl Service {
    /// Says whether a Helm session can be continued. It changes nothing: a run that is unknown may be
    /// continued, and stays unknown.
    ///
    /// The refusals, in order: `not_helm`, `unsupported`, `run_active`, `machine_unknown`,
    /// `contract_missing`, `contract_invalid`, `provider_incompatible`, `provider_state_missing`,
    /// `workspace_missing`, `identity_mismatch`.
    pub async fn check_resume(&self, id: &str) -> Result<ResumeCheck> {
        let session = self.session(id).await?;
        // A record that cannot be read leaves the run unknown, and is named below.
        let run = self.control.status(&session.id).await.unwrap_or_default();
        let status = self.describe(session, run).await?;
        let in_terminal = self.resumes_as_helm(&status.session.summary.provider);
        let service = self.clone();
        blocking(move || ResumeCheck::new(&status.session, service.valid_contract(&status), in_terminal)).await
    }

    fn valid_contract(&self, Status { session, state }: &Status) -> Result<Contract> {
        if session.mode != Mode::Helm {
            return Err(Error::refused(ErrorCode::NotHelm, "Longhouse did not launch this session in a terminal UI"));
        }
        self.require_helm_resume(&session.summary.provider)?;
        if state.is_live() {
            return Err(Refusal::RunActive.into());
        }
        if !self.is_local(session) {
            return Err(Error::refused(
                ErrorCode::MachineUnknown,
                format!("nothing has been heard from {}", session.machine),
            ));
        }
        let contract = self.control.contract(&session.id);
        let contract = contract.map_err(|error| Error::refused(ErrorCode::ContractInvalid, error.to_string()))?;
        let contract =
            contract.ok_or_else(|| Error::refused(ErrorCode::ContractMissing, "no record of its launch is left"))?;
        self.control.check_contract(&contract, self.machine.environment())?;
        let (bound, summary) = (&contract.session, &session.summary);
        if (&bound.id, &bound.provider, &bound.native_id) != (&session.id, &summary.provider, &summary.native_id) {
            return Err(Error::refused(
                ErrorCode::IdentityMismatch,
                "the record of its launch names another conversation",
            ));
        }
        Ok(contract)
    }

    /// Whether, in a terminal, this provider's sessions are continued as Helm and not by its own command.
    pub fn resumes_as_helm(&self, provider: &ProviderId) -> bool {
        let launch =
            self.machine.registry().get(provider).map(|it| it.capability().support(Mode::Helm, Action::Launch));
        self.require_helm_resume(provider).is_ok() && matches!(launch, Some(Support::Yes { .. }))
    }

    fn require_helm_resume(&self, provider: &ProviderId) -> Result<()> {
        match self.machine.registry().get(provider).map(|known| known.capability().support(Mode::Helm, Action::Resume))
        {
            Some(Support::No { reason }) => Err(Refusal::Unsupported(reason).into()),
            Some(_) => Ok(()),
            None => Err(Refusal::Unsupported("this build does not know the session's provider").into()),
        }
    }

    /// Checks that any archived session can go on, in `folder` or else the one that it last ran in.
    /// It writes nothing. A session that is running is refused.
    pub async fn plan_resume(&self, id: &str, folder: Option<Utf8PathBuf>) -> Result<ResumePlan> {
        let Status { session, state } = self.status(id).await?;
        self.require_local(&session)?;
        if state.is_live() && !state.inferred {
            let process = state.processes.first().map(|first| format!(" as process {}", first.pid)).unwrap_or_default();
            let way_out = if state.run_id.is_some() { "attach to it, or end it first" } else { "quit it there first" };
            return Err(Error::refused(
                Refusal::RunActive.code(),
                format!("the session is running{process}; {way_out}"),
            ));
        }
        if state.run == RunState::Unknown && state.run_id.is_some() {
            return Err(Refusal::RunUnknown.into());
        }
        let control = self.control.clone();
        self.with_archive(move |archive| {
            let from = Continuation::of(archive, &control, &session)?;
            Ok(ResumePlan::continuing(from, archive, &session, folder.as_deref())?)
        })
        .await
    }

    /// The arguments to add to the provider's own command: the restrictions and the permission mode
    /// that the session has kept, and then the person's `args`, which can replace them.
    pub fn own_command_args(&self, resume: &ResumePlan, args: &[String]) -> Result<Vec<String>> {
        let summary = &resume.restore.session.summary;
        let session = Binding::new(&self.machine_id, summary.provider.clone(), summary.native_id.clone());
        Ok(self.control.resume_args(&session, &resume.kept, args, resume.folder())?)
    }

    /// Puts back what is missing, reopens the session, and gives the launch that continues it as Helm.
    /// Of two such launches that race, one is refused.
    pub async fn resume_launch(&self, resume: ResumePlan) -> Result<LaunchOptions> {
        let session = resume.restore.session.clone();
        self.require_helm_resume(&session.summary.provider)?;
        let launch = self.new_launch(session.summary.provider.clone(), resume.folder()).keeping(resume.kept.clone());
        self.with_archive(move |archive| Ok(resume.prepare(archive)?)).await?;
        self.ensure_open(&session).await?;
        Ok(launch.resuming(session.summary.native_id))
    }
}
