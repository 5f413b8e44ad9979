use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use camino::Utf8PathBuf;
use jiff::Timestamp;
use longhouse_core::{Provider, ProviderId};
use longhouse_proof::{ProofOutcome, ProofStore};
use longhouse_qualify::{CheckReport, Profile, Qualification, QualificationReport, QualifyError, WithProfile};
use serde::Serialize;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::style::{self, paint};
use crate::output::text::{harmless, name_of};
use crate::output::{self, units};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// The provider [default: every one that is installed]
    provider: Option<String>,
    /// Use your own login and model, for the level `certified`. This spends tokens
    #[arg(long, requires = "provider")]
    own_account: bool,
    /// Run only this scenario: helm, detached, console, faults or a background profile
    #[arg(long = "scenario", value_name = "NAME", requires = "provider")]
    scenarios: Vec<String>,
    /// Rerun the background profile with the writer disabled, to show that it can fail; no proof is made
    #[cfg(feature = "qa-fault-injection")]
    #[arg(long, requires = "provider", conflicts_with_all = ["scenarios", "own_account"])]
    negative_control: bool,
    /// How long any one step may take
    #[arg(long, value_name = "SECONDS", default_value_t = Qualification::DEFAULT_TIMEOUT.as_secs(),
          value_parser = clap::value_parser!(u64).range(1..=3600))]
    patience: u64,
}

#[derive(Serialize)]
#[serde(tag = "verdict", rename_all = "snake_case")]
enum Verdict {
    Passed(QualificationReport),
    Failed(QualificationReport),
    Absent { provider: ProviderId, reason: String },
    Unusable { provider: ProviderId, reason: String },
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let registry = context.machine.registry();
    let only = args.provider.as_deref().map(|name| longhouse::provider_named(name, registry)).transpose()?;
    if let Some(provider) =
        only.as_ref().filter(|provider| registry.get(provider).and_then(WithProfile::profile).is_none())
    {
        return Err(Failure::failed(format!("{provider} cannot be qualified: Longhouse has no profile for its CLI")));
    }
    // A signal must not leave the world's supervisors behind.
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, Arc::clone(&stop)).map_err(Failure::failed)?;
    }
    let mut verdicts = Vec::new();
    for provider in registry.iter().filter(|provider| only.as_ref().is_none_or(|only| only == provider.id())) {
        let Some(profile) = provider.profile() else { continue };
        let qualification = prepare(context, args, provider, profile)?.stopped_by(Arc::clone(&stop));
        #[cfg(feature = "qa-fault-injection")]
        if args.negative_control {
            return negative_control(context, provider.id(), &qualification);
        }
        let verdict = qualify(context, provider.id().clone(), &qualification)?;
        if !context.json {
            output::print(&describe(&verdict))?;
        }
        verdicts.push(verdict);
    }
    if context.json {
        output::json(&verdicts)?;
    }
    verdicts.retain(|verdict| !matches!(verdict, Verdict::Absent { .. }));
    if verdicts.is_empty() {
        Err(Failure::failed("nothing was proved, since no such CLI is installed"))
    } else if verdicts.iter().all(|verdict| matches!(verdict, Verdict::Passed(_))) {
        Ok(())
    } else {
        Err(Failure::failed("not everything holds").hint("`longhouse providers` shows what is withdrawn"))
    }
}

fn prepare<'a>(
    context: &Context,
    args: &Args,
    provider: &'a Provider,
    profile: Arc<dyn Profile>,
) -> Outcome<Qualification<'a>> {
    let longhouse = std::env::current_exe().map_err(Failure::failed)?;
    let qualification =
        Qualification::new(provider, profile, Utf8PathBuf::try_from(longhouse).map_err(Failure::failed)?)
            .build(context.machine.build())
            .only(args.scenarios.clone())
            .timeout(Duration::from_secs(args.patience));
    Ok(if args.own_account { qualification.own_account(context.machine.environment().clone()) } else { qualification })
}

#[cfg(feature = "qa-fault-injection")]
fn negative_control(context: &Context, provider: &ProviderId, qualification: &Qualification) -> Outcome {
    let report = qualification.negative_control(|finding| show_progress(provider, finding)).map_err(Failure::failed)?;
    if context.json {
        output::json(&report)?;
    } else {
        output::print(&format!("{}: {}; {}\n", report.scenario, name_of(&report.verdict), harmless(&report.reason)))?;
    }
    match report.verdict {
        longhouse_qualify::ControlVerdict::Pass => Ok(()),
        _ => Err(Failure::failed("the negative control did not pass")),
    }
}

fn qualify(context: &Context, provider: ProviderId, qualification: &Qualification) -> Outcome<Verdict> {
    let report = match qualification.run(|finding| show_progress(&provider, finding)) {
        Ok(report) => report,
        Err(error @ QualifyError::Absent(_)) => return Ok(Verdict::Absent { provider, reason: error.to_string() }),
        Err(QualifyError::Unusable(reason)) => return Ok(Verdict::Unusable { provider, reason }),
        Err(error @ QualifyError::NoSuchScenario { .. }) => return Err(Failure::bad_usage(error)),
        Err(error) => return Err(Failure::failed(error)),
    };
    let mut store = ProofStore::open(&context.machine.proofs_file()).map_err(Failure::failed)?;
    store.record(&report.proofs, Timestamp::now()).map_err(Failure::failed)?;
    Ok(if report.passed() { Verdict::Passed(report) } else { Verdict::Failed(report) })
}

fn show_progress(provider: &ProviderId, finding: &CheckReport) {
    let style = if finding.outcome == ProofOutcome::Pass { style::PERSON } else { style::ERROR };
    let seconds = finding.milliseconds as f64 / 1000.0;
    let CheckReport { scenario, assertion, .. } = finding;
    output::tell(style, &name_of(&finding.outcome), &format!("{provider} {scenario}/{assertion} ({seconds:.1} s)"));
}

fn describe(verdict: &Verdict) -> String {
    let report = match verdict {
        Verdict::Passed(report) | Verdict::Failed(report) => report,
        Verdict::Absent { provider, reason } => return format!("{provider} is not installed: {reason}\n"),
        Verdict::Unusable { provider, reason } => return format!("{provider} cannot be run: {}\n", harmless(reason)),
    };
    let missed: Vec<_> = report.checks.iter().filter(|check| check.outcome != ProofOutcome::Pass).collect();
    let (name, all) = (format!("{} {}", report.provider, harmless(&report.version)), report.checks.len());
    let mut text =
        format!("{}: {} of {} held\n", paint(style::STRONG, name), all - missed.len(), units::several(all, "check"));
    for check in missed {
        let (cell, outcome) = (check.capability.as_deref().unwrap_or(check.scenario), name_of(&check.outcome));
        let reason = harmless(check.reason.as_deref().unwrap_or_default());
        text += &format!("  {} {outcome} in {}: {reason}\n", paint(style::ERROR, cell), check.assertion);
    }
    for error in report.cleanup.iter().filter_map(|cleanup| cleanup.error.as_ref()) {
        text += &format!("  {} {}\n", paint(style::ERROR, "cleanup"), harmless(error));
    }
    text
}
