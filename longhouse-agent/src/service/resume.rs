//! Continuing a session: saying whether it can be done, and doing it.

use camino::Utf8PathBuf;
use longhouse_archive::Session;
use longhouse_control::LaunchOptions;
use longhouse_core::control::{Action, Binding, Mode, Refusal, RunState, Support};
use longhouse_core::{ErrorCode, ProviderId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Error, Result, Service, State, Status};
use crate::restore::{Continuation, ResumePlan};
use crate::shell_line;

/// Whether a session can be resumed, and the command that does it on its machine.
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
    /// The folder that it would go on in, or else the one that it ran in.
    #[schemars(with = "Option<String>")]
    pub cwd: Option<Utf8PathBuf>,
    /// The command's words.
    pub argv: Option<Vec<String>>,
    /// The command, for a POSIX shell.
    pub command: Option<String>,
    /// Whether its provider has lost it, so that it is first put back from the archive.
    #[serde(default)]
    pub restores: bool,
    /// Whether it can go on only by that command, because its provider has no Helm resume.
    #[serde(default)]
    pub needs_terminal: bool,
}

impl Service {
    /// Says whether a session can be resumed, whoever started it and whether or not its provider still has it. It
    /// changes nothing. A run that is unknown is not held against it, and stays unknown.
    ///
    /// The refusals are `run_active`, `machine_unknown`, `contract_invalid`, and then those of a [`ResumePlan`].
    pub async fn check_resume(&self, id: &str) -> Result<ResumeCheck> {
        let session = self.session(id).await?;
        let provider = &session.summary.provider;
        let needs_terminal = self.require_helm_resume(provider).is_err();
        let mut check = ResumeCheck {
            available: false,
            reason: None,
            message: None,
            machine: session.machine.clone(),
            cwd: session.summary.cwd.clone().map(Into::into),
            argv: None,
            command: None,
            restores: false,
            needs_terminal,
        };
        let mut argv = ["longhouse", "resume", session.id.as_str()].map(String::from).to_vec();
        argv.extend((!needs_terminal && !self.resumes_as_helm(provider)).then(|| "--detach".into()));
        match self.plan_for_check(session).await {
            Ok(plan) => {
                check.available = true;
                check.cwd = Some(plan.folder().to_owned());
                check.command = Some(shell_line(plan.folder(), &argv));
                check.argv = Some(argv);
                check.restores = plan.restores();
            }
            Err(error) => {
                let Some(code) = error.code() else { return Err(error) };
                check.reason = Some(code);
                check.message = Some(error.to_string());
            }
        }
        Ok(check)
    }

    async fn plan_for_check(&self, session: Session) -> Result<ResumePlan> {
        // A record that cannot be read leaves the run unknown, and is named below.
        let run = self.control.status(&session.id).await.unwrap_or_default();
        let Status { session, state } = self.describe(session, run).await?;
        require_not_running(&state)?;
        if !self.is_local(&session) {
            let silence = format!("nothing has been heard from {}", session.machine);
            return Err(Error::refused(ErrorCode::MachineUnknown, silence));
        }
        if let Err(error) = self.control.contract(&session.id) {
            return Err(Error::refused(ErrorCode::ContractInvalid, error.to_string()));
        }
        self.plan_continuation(session, None).await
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
        require_not_running(&state)?;
        if state.run == RunState::Unknown && state.run_id.is_some() {
            return Err(Refusal::RunUnknown.into());
        }
        self.plan_continuation(session, folder).await
    }

    async fn plan_continuation(&self, session: Session, folder: Option<Utf8PathBuf>) -> Result<ResumePlan> {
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

/// A guess that it runs does not count.
fn require_not_running(state: &State) -> Result<()> {
    if !state.is_live() || state.inferred {
        return Ok(());
    }
    let process = state.processes.first().map(|first| format!(" as process {}", first.pid)).unwrap_or_default();
    let way_out = if state.run_id.is_some() { "attach to it, or end it first" } else { "quit it there first" };
    Err(Error::refused(Refusal::RunActive.code(), format!("the session is running{process}; {way_out}")))
}
