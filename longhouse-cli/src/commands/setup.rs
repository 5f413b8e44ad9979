use std::io::{self, IsTerminal, Write};

use longhouse::{Environment, Machine, provider_named};
use longhouse_agent::notification::Webhook;
use longhouse_agent::setup::{self, Choices, Mode, Part, State, Step, installed_providers};
use longhouse_archive::Billing;
use longhouse_control::WithDriver;

use super::embed;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::style::{self, paint};
use crate::output::text::{harmless, name_of};
use crate::output::{self, units};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// Ask nothing, and take the recommended answers
    #[arg(long, short)]
    yes: bool,
    /// Show the steps, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Take back what earlier runs did, except what has been changed since
    #[arg(long, conflicts_with_all = ["skip", "page", "webhook", "billing"])]
    undo: bool,
    /// Leave these parts as they are
    #[arg(long, value_name = "PART", value_delimiter = ',')]
    skip: Vec<Optional>,
    /// Have the service give the web page too, on 127.0.0.1:8080
    #[arg(long)]
    page: bool,
    /// Post notifications to this URL of ntfy, Slack, Discord or your own
    #[arg(long, value_name = "URL")]
    webhook: Option<String>,
    /// Say how a provider is paid for: `subscription` or `api`
    #[arg(long, value_name = "PROVIDER=HOW")]
    billing: Vec<String>,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq)]
enum Optional {
    Service,
    Mcp,
    StatusLine,
    Aliases,
    Desktop,
}

pub(crate) fn run(context: impl FnOnce() -> Outcome<Context>, json: bool, args: &Args) -> Outcome {
    let mode = if args.dry_run { Mode::Plan } else { Mode::Apply };
    if args.undo {
        let steps = setup::undo(&Environment::from_process()?.longhouse_home(), mode).map_err(Failure::failed)?;
        return finish(&steps, json, || format!("{}{}", listing(&steps, true), summary(&steps, true)));
    }
    let context = context()?;
    let machine = &context.machine;
    let mut choices = args.choices(machine)?;
    let is_asking = !args.yes && !args.dry_run;
    if is_asking {
        if json || !io::stdin().is_terminal() {
            return Err(Failure::bad_usage("`setup` asks questions, which needs a terminal and no --json")
                .hint("--dry-run shows what it would do, and --yes does that"));
        }
        ask(machine, &mut choices)?;
        let plan = setup::run(machine, &choices, Mode::Plan).map_err(Failure::failed)?;
        output::print(&format!("\n{}", listing(&plan, false)))?;
        if plan.iter().all(|step| step.state != State::Planned) {
            output::print("Nothing was changed.\n")?;
            return offer_recall_by_meaning(&context, is_asking);
        }
        if !confirm("Make these changes?", true)? {
            return Ok(output::print("Nothing was changed.\n")?);
        }
    }
    let steps = setup::run(machine, &choices, mode).map_err(Failure::failed)?;
    finish(&steps, json, || {
        // What went as planned has been shown.
        let is_news = |step: &&Step| !is_asking || matches!(step.state, State::LeftAlone | State::Failed);
        let news: Vec<_> = steps.iter().filter(is_news).cloned().collect();
        let risk = setup::history_at_risk(machine).filter(|_| mode == Mode::Apply);
        let risk = risk.map(|risk| format!("{} {risk}.\n", paint(style::WARNING, "Still at risk:")));
        [listing(&news, false), summary(&steps, false), risk.unwrap_or_default(), next_steps(&steps, &choices)].concat()
    })?;
    if json || args.dry_run { Ok(()) } else { offer_recall_by_meaning(&context, is_asking) }
}

/// It needs a download, so it is never done unasked.
fn offer_recall_by_meaning(context: &Context, is_asking: bool) -> Outcome {
    if context.machine.model().is_on() {
        return Ok(());
    }
    if is_asking && confirm("Let `recall` find by meaning too? That fetches a 23 MB model, which runs here.", false)? {
        return embed::run(context, &embed::Args::default());
    }
    Ok(output::print("`longhouse embed` lets `recall` find by meaning too, with a model that runs here.\n")?)
}

fn finish(steps: &[Step], json: bool, text: impl FnOnce() -> String) -> Outcome {
    if json { output::json(&steps) } else { output::print(&text()) }?;
    if steps.iter().any(|step| step.state == State::Failed) { Err(Failure::passing_on(1)) } else { Ok(()) }
}

impl Args {
    fn choices(&self, machine: &Machine) -> Outcome<Choices> {
        let mut choices = Choices::recommended(machine);
        let wants = |part| !self.skip.contains(&part);
        choices.service &= wants(Optional::Service);
        choices.mcp &= wants(Optional::Mcp);
        choices.status_line &= wants(Optional::StatusLine);
        choices.aliases &= wants(Optional::Aliases);
        choices.desktop &= wants(Optional::Desktop);
        choices.page |= self.page;
        if self.page && !choices.service {
            return Err(Failure::bad_usage("--page needs the service").hint("`longhouse serve` gives the page without"));
        }
        let webhook = self.webhook.clone().map(Webhook::try_from).transpose();
        choices.webhook = webhook.map_err(|way_out| Failure::bad_usage("--webhook is not a URL").hint(way_out))?;
        for given in &self.billing {
            let (provider, billing) = match given.split_once('=') {
                Some((provider, "subscription")) => (provider, Billing::Subscription),
                Some((provider, "api")) => (provider, Billing::Api),
                _ => {
                    return Err(Failure::bad_usage(format!("--billing cannot be {given:?}"))
                        .hint("give PROVIDER=subscription or PROVIDER=api"));
                }
            };
            choices.billing.insert(provider_named(provider, machine.registry())?, billing);
        }
        Ok(choices)
    }
}

/// Asks only what the flags and the settings leave open, and what applies to the CLIs that are installed.
fn ask(machine: &Machine, choices: &mut Choices) -> Outcome {
    let config = machine.config();
    let drivers: Vec<_> = installed_providers(machine).filter_map(WithDriver::driver).collect();
    let aliased = drivers.iter().filter(|driver| driver.replaces_plain_command(&[], machine.environment().home()));
    let aliased: Vec<_> = aliased.filter_map(|driver| Some(format!("`{}`", driver.launcher()?))).collect();

    choices.service = choices.service && confirm("Keep your history in the background, with a user service?", true)?;
    choices.page = choices.service && (choices.page || confirm("Have it give the web page too?", false)?);
    choices.mcp = choices.mcp
        && !drivers.is_empty()
        && confirm("Let your agents search their own repository's past sessions?", true)?;
    choices.status_line = choices.status_line
        && drivers.iter().any(|driver| driver.status_line().is_some())
        && confirm("Read your quota through the status line? One of your own still shows.", true)?;
    choices.aliases = choices.aliases
        && !aliased.is_empty()
        && confirm(&format!("Have a plain {} start a session that can be controlled?", aliased.join(", ")), true)?;
    choices.desktop = choices.desktop && confirm("Show notifications on the desktop?", true)?;
    while choices.webhook.is_none() && config.notify.webhook.is_none() {
        match answer("Post notifications to an ntfy, Slack or Discord URL? [Enter for none]")? {
            url if url.is_empty() => break,
            url => choices.webhook = Webhook::try_from(url).inspect_err(|way_out| output::warn(way_out)).ok(),
        }
    }
    for provider in installed_providers(machine).map(|provider| provider.id()) {
        while !choices.billing.contains_key(provider) && !config.billing.contains_key(provider) {
            let question = format!("Is {provider} paid for by subscription or by API key? [s/a, Enter to leave open]");
            let billing = match answer(&question)?.to_lowercase().as_str() {
                "" => break,
                "s" | "subscription" => Billing::Subscription,
                "a" | "api" => Billing::Api,
                _ => continue,
            };
            choices.billing.insert(provider.clone(), billing);
        }
    }
    Ok(())
}

fn confirm(question: &str, default: bool) -> Outcome<bool> {
    loop {
        match answer(&format!("{question} {}", if default { "[Y/n]" } else { "[y/N]" }))?.to_lowercase().as_str() {
            "" => return Ok(default),
            "y" | "yes" => return Ok(true),
            "n" | "no" => return Ok(false),
            _ => {}
        }
    }
}

fn answer(question: &str) -> Outcome<String> {
    write!(io::stderr(), "{question} ")?;
    let mut line = String::new();
    match io::stdin().read_line(&mut line) {
        Ok(1..) => Ok(line.trim().to_owned()),
        _ => Err(Failure::failed("there was no answer, so nothing was changed")),
    }
}

fn listing(steps: &[Step], is_undo: bool) -> String {
    let entry = |step: &Step| {
        let (style, state) = match (step.state, is_undo) {
            (State::Planned, false) => (style::ACCENT, "to set"),
            (State::Planned, true) => (style::ACCENT, "to remove"),
            (State::Done, false) => (style::PERSON, "set"),
            (State::Done, true) => (style::PERSON, "removed"),
            (State::Unchanged, false) => (style::FAINT, "already set"),
            (State::Unchanged, true) => (style::FAINT, "already gone"),
            (State::LeftAlone, false) if step.part == Part::Service => (style::ERROR, "not started"),
            (State::LeftAlone, _) => (style::WARNING, "left alone"),
            (State::Failed, _) => (style::ERROR, "failed"),
        };
        let provider = step.provider.as_ref().map(|provider| format!(" for {provider}")).unwrap_or_default();
        let (part, file) = (name_of(&step.part).replace('_', " "), harmless(step.file.as_str()));
        let mut text = format!("{} {part}{provider}, in {file}\n", paint(style, format_args!("{state:<12}")));
        if step.state != State::Unchanged {
            text.extend(harmless(&step.change).lines().map(|line| format!("    {}\n", paint(style::FAINT, line))));
            text.extend(step.note.iter().map(|note| format!("    {}\n", harmless(note))));
        }
        text
    };
    let text: String = steps.iter().map(entry).collect();
    if text.is_empty() { text } else { text + "\n" }
}

fn summary(steps: &[Step], is_undo: bool) -> String {
    let count = |state| steps.iter().filter(|step| step.state == state).count();
    let mut text = match (count(State::Planned), count(State::Done)) {
        (0, 0) if is_undo => "There is nothing to take back.".into(),
        (0, 0) => "Nothing was changed.".into(),
        (0, done) if is_undo => format!("Took back {}. The archive stays.", units::several(done, "change")),
        (0, done) => format!("Made {}, which `longhouse setup --undo` takes back.", units::several(done, "change")),
        (planned, _) => format!("{} planned; nothing was changed.", units::several(planned, "step")),
    };
    if let rest @ 1.. = count(State::LeftAlone) + count(State::Failed) {
        text += &format!(" {} could not be done, as said above.", units::several(rest, "step"));
    }
    text + "\n"
}

fn next_steps(steps: &[Step], choices: &Choices) -> String {
    let is_done = |part| steps.iter().any(|step| step.part == part && step.state == State::Done);
    let hints = [
        (is_done(Part::Aliases), "The aliases work in each new shell.\n"),
        (is_done(Part::Service) && choices.page, "`longhouse token link` signs a browser in to the page.\n"),
        (is_done(Part::Notifications), "`longhouse notify` sends a trial notification.\n"),
    ];
    hints.into_iter().filter(|(applies, _)| *applies).map(|(_, hint)| hint).collect()
}
