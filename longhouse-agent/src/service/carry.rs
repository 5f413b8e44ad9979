//! Carrying a session over to another provider.

use std::ops::RangeInclusive;
use std::sync::Arc;

use camino::Utf8PathBuf;
use jiff::Timestamp;
use longhouse_archive::{Archive, Session};
use longhouse_control::{Driver, KeptSettings, LaunchOptions, NewSession, WithDriver, named_uuid};
use longhouse_core::control::{Action, MAX_TEXT_BYTES, Mode, Support};
use longhouse_core::{CarriedFrom, ErrorCode, Provider, ProviderId, Relation, RequestId};

use super::{Error, Result, Service, blocking};
use crate::restore::{Continuation, RestoreError, RestoreRefusal, store_new, working_folder};
use crate::{Export, Mask};

/// How many bytes of a conversation may be asked for.
pub const CARRY_BUDGETS: RangeInclusive<usize> = 8_000..=1_000_000;
/// About 40,000 tokens, which leaves most of a model's context to the work.
const DEFAULT_BUDGET: usize = 150_000;
const DEFAULT_BRIEF_BUDGET: usize = 12_000;
/// Ends the brief of a restricted session for an agent that cannot be made to ask.
const WAIT: &str = "\nChange and run nothing yet. Say that you have read this, and wait for the next message.\n";

/// Where a session is to go on, and how.
#[derive(Clone, Debug)]
pub struct Carry {
    /// The provider that takes it over.
    pub provider: ProviderId,
    /// In place of the folder that it last ran in.
    pub folder: Option<Utf8PathBuf>,
    /// The most bytes of text to carry, within [`CARRY_BUDGETS`].
    pub budget: Option<usize>,
    /// The person's arguments for that provider's CLI.
    pub args: Vec<String>,
    /// A repeat under this name gets the same session.
    pub request: RequestId,
}

/// A [`Carry`] that has been checked. Nothing is written or started yet.
#[non_exhaustive]
pub struct CarryPlan {
    /// Sentences for the person: what is left out, and under which permissions the session starts.
    pub notes: Vec<String>,
    /// The link and the title that the new session gets.
    pub origin: CarriedFrom,
    /// The title that serves as the old session's id, if its owner gave it one.
    pub name: Option<String>,
    /// The first prompt, for a provider that cannot be given the conversation itself.
    pub brief: Option<String>,
    /// Whether that provider has a terminal UI under Helm.
    pub has_terminal: bool,
    provider: Provider,
    driver: Arc<dyn Driver>,
    session: Option<NewSession>,
    launch: LaunchOptions,
}

impl Service {
    /// Checks that `session`, whose evidence is in `archive`, can go on in another provider on this machine. It may
    /// still be running, as one that has hit a limit mostly is. It blocks.
    pub fn plan_carry(&self, archive: &Archive, session: &Session, carry: Carry, mask: &Mask) -> Result<CarryPlan> {
        if session.summary.relation == Some(Relation::Subagent) {
            return Err(RestoreError::from(RestoreRefusal::Subagent { parent: session.parent_id.clone() }).into());
        }
        let (provider, driver) = self.launchable(&carry.provider, session)?;
        let from = Continuation::of(archive, &self.control, session)?;
        let folder =
            working_folder(from.kept.folder.as_deref(), carry.folder.as_deref()).map_err(RestoreError::from)?;
        let mut kept = KeptSettings::default();
        let mut notes = Vec::new();
        if from.restricted {
            kept.args = asking_args(&*driver);
            notes.push(restriction_note(&*driver, &carry)?);
        }

        let title = session.summary.title.as_deref();
        let name = title.filter(|title| archive.session(title).is_ok_and(|named| named.id == session.id));
        let mut described = session.clone();
        if carry.folder.is_some() {
            described.summary.cwd = Some(folder.to_string());
            described.summary.branch = None;
        }
        let export = Export::new(described, archive.events(session)?, Some(mask));
        let origin = export.as_origin();
        let (mut new_session, mut brief) = (None, None);
        if let Some(writer) = driver.session_writer() {
            let conversation = export.conversation(carry.budget.unwrap_or(DEFAULT_BUDGET), &notes);
            notes.insert(0, conversation.left_out);
            new_session = Some(NewSession {
                id: writer.native_id(&named_uuid(&format!("carry {} {}", session.id, carry.request))),
                folder: folder.clone(),
                branch: export.session().summary.branch.clone(),
                title: export.session().summary.title.clone(),
                asks: from.restricted,
                args: carry.args.clone(),
                at: Timestamp::now(),
                messages: conversation.messages,
            });
        } else {
            let (header, closing) = (origin.header(), if from.restricted && may_not_ask(&*driver) { WAIT } else { "" });
            let bytes = carry.budget.unwrap_or(DEFAULT_BRIEF_BUDGET).min(MAX_TEXT_BYTES);
            let extract = export.handoff(bytes.saturating_sub(header.len() + closing.len()));
            brief = Some(format!("{header}{extract}{closing}"));
            let kept = "the task, the files that were changed and the latest turns";
            notes.insert(0, format!("{} starts from the handoff brief. Left out: all but {kept}.", carry.provider));
        }

        let has_terminal = matches!(driver.support(Mode::Helm, Action::Launch), Support::Yes { .. });
        let launch = self.new_launch(carry.provider, folder).keeping(kept).args(carry.args).request_id(carry.request);
        let name = name.map(str::to_owned);
        Ok(CarryPlan { notes, origin, name, brief, has_terminal, provider, driver, session: new_session, launch })
    }

    /// Writes the new session, if there is one to write, and gives the launch that goes on with it.
    pub async fn carry_launch(&self, plan: &CarryPlan) -> Result<LaunchOptions> {
        let launch = plan.launch.clone();
        let (Some(session), Some(writer)) = (&plan.session, plan.driver.session_writer()) else { return Ok(launch) };
        let environment = self.machine.environment();
        if plan.driver.native_state(environment, &session.id).is_none() {
            let step = writer.compose(environment, session).await?;
            let (provider, folder) = (plan.provider.clone(), session.folder.clone());
            blocking(move || store_new(step, &provider, &folder)).await?;
        }
        Ok(launch.resuming(session.id.clone()))
    }

    fn launchable(&self, id: &ProviderId, session: &Session) -> Result<(Provider, Arc<dyn Driver>)> {
        let provider = self.machine.registry().get(id);
        let driver = provider.and_then(WithDriver::driver).filter(|driver| driver.launcher().is_some());
        let Some((provider, driver)) = provider.zip(driver) else {
            let reason =
                format!("Longhouse cannot launch {id}; give it what `longhouse handoff {}` prints", session.id);
            return Err(Error::refused(ErrorCode::Unsupported, reason));
        };
        if provider.installation().is_some() && provider.program().is_none() {
            return Err(RestoreError::from(RestoreRefusal::NotInstalled(id.clone())).into());
        }
        Ok((provider.clone(), driver))
    }
}

/// Refuses if nothing would stand in for the old session's restrictions.
fn restriction_note(driver: &dyn Driver, carry: &Carry) -> Result<String> {
    let provider = &carry.provider;
    let mode = match (driver.asking_args(), carry.args.is_empty()) {
        (Some(_), true) if may_not_ask(driver) => {
            "in its asking mode, in which its own settings may still let tools run unasked"
        }
        (Some(_), true) => "in its asking mode",
        (Some(_), false) => "in its asking mode, unless the arguments that it was given say otherwise",
        (None, false) => "with the arguments that it was given in their place",
        (None, true) => {
            let reason = format!(
                "the session is restricted, and no asking mode of {provider} is known; give its own options for that after `--`"
            );
            return Err(Error::refused(ErrorCode::Unsupported, reason));
        }
    };
    Ok(format!("The session was restricted. Its rules do not carry over, so {provider} starts {mode}."))
}

fn may_not_ask(driver: &dyn Driver) -> bool {
    driver.skips_permission_checks(&asking_args(driver))
}

fn asking_args(driver: &dyn Driver) -> Vec<String> {
    driver.asking_args().unwrap_or_default().iter().map(|&arg| arg.to_owned()).collect()
}
