//! Runs the suite on an installed CLI, and turns what it finds into proofs.

#[cfg(feature = "qa-fault-injection")]
mod negative_control;
mod play;
mod report;

use std::env::consts::{ARCH, OS};
use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use jiff::Timestamp;
use longhouse_core::control::{Action, Mode};
use longhouse_core::{Environment, Provider, ProviderId};
use longhouse_proof::{Attempt, Bundle, Claim, Digest, EvidenceClass, Rejection, Subject};

#[cfg(feature = "qa-fault-injection")]
pub use self::negative_control::{ControlReport, ControlVerdict};
use self::play::{ScenarioRun, play};
pub use self::report::{CheckReport, Cleanup, QualificationReport};
use crate::harness::{Harness, HarnessOptions};
use crate::suite::{self, About, Check, Scenario};
use crate::{Profile, World, WorldBuilder, WorldError};

/// A run of the behaviour suite on one provider's installed CLI.
#[must_use]
pub struct Qualification<'a> {
    provider: &'a Provider,
    profile: Arc<dyn Profile>,
    longhouse: Utf8PathBuf,
    build: String,
    account: Option<Environment>,
    only: Vec<String>,
    timeout: Duration,
    stop: Arc<AtomicBool>,
}

/// Why nothing could be learned of a CLI.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum QualifyError {
    /// The CLI is not installed.
    #[error("`{0}` is not on the PATH")]
    Absent(&'static str),
    /// It hangs or fails when it is asked for its version.
    #[error("{0}")]
    Unusable(String),
    /// A scenario was asked for that the provider does not have.
    #[error("{provider} has no scenario `{asked}`; it has {known}")]
    #[expect(missing_docs, reason = "the message names the fields")]
    NoSuchScenario { provider: ProviderId, asked: String, known: String },
    /// The person's own login cannot be used.
    #[error("{0} cannot be qualified on your own account")]
    NoAccount(ProviderId),
    /// A negative control was asked for, and the profile has no background scenario.
    #[error("{0} has no background profile, and so no negative control")]
    NoControl(ProviderId),
    /// It was told to stop. Its world has been cleared away.
    #[error("the qualification was stopped")]
    Stopped,
    /// No world could be made.
    #[error(transparent)]
    World(#[from] WorldError),
    /// What was found makes no valid proof.
    #[error(transparent)]
    Proof(#[from] Rejection),
}

impl<'a> Qualification<'a> {
    /// The default for [`timeout`](Self::timeout).
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

    /// Drives the CLI that `provider` finds through the executable `longhouse`, and holds it to the
    /// capability that `provider` declares.
    pub fn new(provider: &'a Provider, profile: Arc<dyn Profile>, longhouse: impl Into<Utf8PathBuf>) -> Self {
        Self {
            provider,
            profile,
            longhouse: longhouse.into(),
            build: env!("CARGO_PKG_VERSION").to_owned(),
            account: None,
            only: Vec::new(),
            timeout: Self::DEFAULT_TIMEOUT,
            stop: Arc::default(),
        }
    }

    /// Names the build of that executable in the proofs. By default it is this library's version.
    pub fn build(self, build: impl ToString) -> Self {
        Self { build: build.to_string(), ..self }
    }

    /// Uses this person's login and model in place of the scripted model. That spends their tokens.
    pub fn own_account(self, person: Environment) -> Self {
        Self { account: Some(person), ..self }
    }

    /// Runs only the scenarios with these names. With none, it runs all that a capability's level depends on.
    pub fn only(self, scenarios: Vec<String>) -> Self {
        Self { only: scenarios, ..self }
    }

    /// How long any one step may take.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Stops, and cleans up, once `stop` is set.
    pub fn stopped_by(self, stop: Arc<AtomicBool>) -> Self {
        Self { stop, ..self }
    }

    /// Runs it, and calls `on_finding` as each check ends. It changes nothing outside its worlds.
    pub fn run(&self, mut on_finding: impl FnMut(&CheckReport)) -> Result<QualificationReport, QualifyError> {
        let scenarios = self.scenarios()?;
        let (program, version) = self.installed()?;
        let subject = self.subject(&program, &version)?;
        let invocation_id = format!("{}-{}", Timestamp::now().as_millisecond(), std::process::id());
        let mut report = QualificationReport {
            provider: self.provider.id().clone(),
            program,
            version,
            evidence_class: self.evidence_class(),
            checks: Vec::new(),
            cleanup: Vec::new(),
            proofs: Bundle::new(),
        };
        for scenario in &scenarios {
            let checks = scenario.enrolled(self.provider.capability(), Some(&*self.profile));
            if checks.is_empty() {
                continue;
            }
            let played = self.play(self.world(&report.program, scenario)?, scenario, &checks, &mut on_finding)?;
            let artifacts = played.artifacts();
            let generated_at = Timestamp::now();
            let is_console = checks.iter().any(|check| check.about == About::Action(Action::Console));
            for mut finding in played.findings {
                let attempt = Attempt {
                    subject: Subject { mode: if is_console { Mode::Console } else { Mode::Helm }, ..subject.clone() },
                    claim: claim(scenario, &finding),
                    evidence_class: report.evidence_class,
                    generated_at,
                    producer: "longhouse qualify".into(),
                    invocation_id: invocation_id.clone(),
                };
                finding.proof_id = Some(report.proofs.add(attempt, &artifacts)?);
                report.checks.push(finding);
            }
            report.cleanup.push(played.cleanup);
        }
        Ok(report)
    }

    fn scenarios(&self) -> Result<Vec<Scenario>, QualifyError> {
        let mut all = suite::scenarios(Some(&*self.profile));
        if self.only.is_empty() {
            return Ok(all);
        }
        all.push(suite::FAULTS);
        let unknown = |asked: &String| QualifyError::NoSuchScenario {
            provider: self.provider.id().clone(),
            asked: asked.clone(),
            known: all.iter().map(|scenario| scenario.name).collect::<Vec<_>>().join(", "),
        };
        let named = |asked| all.iter().copied().find(|scenario| scenario.name == asked).ok_or_else(|| unknown(asked));
        self.only.iter().map(named).collect()
    }

    fn installed(&self) -> Result<(Utf8PathBuf, String), QualifyError> {
        let found = self.provider.installation().zip(self.provider.program());
        let (installation, program) = found.ok_or(QualifyError::Absent(self.profile.program()))?;
        match installation.version(&program) {
            Ok(version) => Ok((program, version)),
            Err(problem) => Err(QualifyError::Unusable(format!("{program}: {}", problem.message))),
        }
    }

    fn subject(&self, program: &Utf8Path, version: &str) -> Result<Subject, WorldError> {
        let digest = |path: &Utf8Path| {
            let read = File::open(path).and_then(Digest::of_reader);
            read.map(|(digest, _)| digest).map_err(|source| WorldError::Io { doing: format!("read {path}"), source })
        };
        Ok(Subject {
            provider: self.provider.id().clone(),
            provider_version: Some(version.to_owned()),
            executable_digest: Some(digest(program)?),
            longhouse_build: self.build.clone(),
            // Every adapter is compiled into the one executable.
            adapter_digest: digest(&self.longhouse)?,
            platform: format!("{OS}-{ARCH}"),
            mode: Mode::Helm,
        })
    }

    fn evidence_class(&self) -> EvidenceClass {
        match self.account {
            _ if self.profile.is_stand_in() => EvidenceClass::Hermetic,
            Some(_) => EvidenceClass::LiveToken,
            None => EvidenceClass::LiveNoToken,
        }
    }

    fn world(&self, program: &Utf8Path, scenario: &Scenario) -> Result<WorldBuilder, QualifyError> {
        let world = World::builder(Arc::clone(&self.profile), program.parent().unwrap_or(program));
        let world = world.permissions(scenario.permissions).timeout(self.timeout).with_program(&self.longhouse);
        match &self.account {
            Some(_) if self.profile.account().is_none() => Err(QualifyError::NoAccount(self.provider.id().clone())),
            Some(person) => Ok(world.own_account(person.clone())),
            None => Ok(world),
        }
    }

    fn play(
        &self,
        world: WorldBuilder,
        scenario: &Scenario,
        checks: &[Check],
        on_finding: &mut dyn FnMut(&CheckReport),
    ) -> Result<ScenarioRun, QualifyError> {
        let options = HarnessOptions {
            longhouse: &self.longhouse,
            capability: self.provider.capability(),
            scripted: self.account.is_none(),
            timeout: self.timeout,
            stop: &self.stop,
        };
        let played = play(Harness::new(options, world.build()?), scenario, checks, on_finding);
        if self.stop.load(Ordering::Relaxed) { Err(QualifyError::Stopped) } else { Ok(played) }
    }
}

fn claim(scenario: &Scenario, finding: &CheckReport) -> Claim {
    Claim {
        scenario: finding.scenario.into(),
        scenario_revision: suite::REVISION,
        oracle_digest: scenario.oracle_digest(),
        assertion: finding.assertion.into(),
        variant: None,
        outcome: finding.outcome,
    }
}
