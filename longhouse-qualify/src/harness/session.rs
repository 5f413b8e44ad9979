//! The Helm session that a scenario's checks share, so that few of them pay for a launch.

use longhouse_core::control::Action;
use serde_json::Value;

use super::{CheckError, CheckResult, Harness, Prompt, TestTerminal, ensure, list, text};
use crate::model::Script;

#[derive(Default)]
pub(crate) struct Sessions {
    /// The id of the session in use.
    pub(crate) current: Option<String>,
    pub(crate) terminal: Option<TestTerminal>,
    /// Why an earlier launch failed. Later checks then give up at once, so a CLI that hangs costs one timeout.
    launch_error: Option<CheckError>,
}

impl Harness<'_> {
    /// The id of an idle session that has had a turn. It is launched if there is none.
    pub(crate) fn session(&mut self) -> CheckResult<String> {
        self.session_by(if self.supports(Action::DetachedLaunch) { Self::launch_detached } else { Self::launch })
    }

    /// The same, but one that is launched is launched in a terminal.
    pub(crate) fn session_in_terminal(&mut self) -> CheckResult<String> {
        if self.sessions.terminal.is_none() {
            self.end_session();
        }
        self.session_by(Self::launch)
    }

    fn require_launchable(&self) -> CheckResult {
        match &self.sessions.launch_error {
            Some(error) => Err(error.clone()),
            None => Ok(()),
        }
    }

    fn session_by(&mut self, launch: fn(&mut Self) -> CheckResult<String>) -> CheckResult<String> {
        self.require_launchable()?;
        let found = match self.sessions.current.clone() {
            Some(id) => Ok(id),
            None => launch(self),
        };
        let found =
            found.map_err(|error| CheckError::Blocked(format!("no session could be launched: {}", error.reason())));
        self.sessions.launch_error = found.clone().err();
        found
    }

    /// Launches in a terminal, and types a first prompt.
    pub(crate) fn launch(&mut self) -> CheckResult<String> {
        self.end_session();
        let terminal = self.open_terminal(&[self.world.profile().launcher()])?;
        let prompt = self.prompt("Say hello.", Script::new().say("Hello."));
        terminal.draft(self, &prompt.text)?;
        terminal.enter()?;
        let id = self.until("the session to be on the wall", || {
            terminal.ensure_open()?;
            let wall = self.run(&["wall"])?.succeeded()?;
            let ours = |status: &&Value| status["run"] == "running" && status["terminal"] == "attached";
            Ok(list(&wall).iter().find(ours).map(|status| text(&status["session"]["id"]).to_owned()))
        })?;
        self.sessions.current = Some(id.clone());
        self.sessions.terminal = Some(terminal);
        self.answered(&id, &prompt)?;
        Ok(id)
    }

    /// Launches with no terminal, and sends a first prompt.
    pub(crate) fn launch_detached(&mut self) -> CheckResult<String> {
        let id = self.start_detached()?;
        self.run_one_turn(&id).map_err(CheckError::in_preparation)?;
        Ok(id)
    }

    /// Launches with no terminal, and returns the session's id.
    pub fn start_detached(&mut self) -> CheckResult<String> {
        self.require_launchable()?;
        self.end_session();
        let output =
            self.run(&[&[self.world.profile().launcher(), "--detach"], self.world.launch_arguments()].concat())?;

        let id = text(&output.succeeded()?["id"]).to_owned();
        self.sessions.current = Some(id.clone());
        Ok(id)
    }

    /// After a failed check, keeps the screen as evidence and ends the session, so that the next check starts afresh.
    pub(crate) fn recover(&mut self, assertion: &str, error: &CheckError) {
        if let Some(terminal) = &self.sessions.terminal {
            self.evidence.push((format!("screens/{assertion}.txt"), terminal.screen().into_bytes()));
        }
        if matches!(error, CheckError::Infrastructure(_)) && self.prompts_run().is_empty() {
            self.sessions.launch_error = Some(CheckError::Blocked("no session could be launched".into()));
        }
        self.end_session();
    }

    /// Ends the session in use, if there is one.
    pub(crate) fn end_session(&mut self) {
        self.release_all();
        if let Some(id) = self.sessions.current.take() {
            // Whatever this leaves is ended with the world.
            let _ = self.run(&["terminate", &id]);
        }
        self.sessions.terminal = None;
    }

    pub(crate) fn open_terminal(&self, args: &[&str]) -> CheckResult<TestTerminal> {
        Ok(TestTerminal::start(&self.command(args))?)
    }

    /// What `longhouse status` prints.
    pub fn status(&self, id: &str) -> CheckResult<Value> {
        self.run(&["status", id])?.succeeded()
    }

    pub(crate) fn status_when(&self, id: &str, awaited: &str, holds: impl Fn(&Value) -> bool) -> CheckResult<Value> {
        self.until(awaited, || Ok(Some(self.status(id)?).filter(&holds)))
    }

    /// `longhouse wait`, which gives up a little before the world would kill it.
    pub fn wait(&self, id: &str, until: &str) -> CheckResult<Value> {
        let seconds = (self.options.timeout.as_secs() * 3 / 4).max(1).to_string();
        self.run(&["wait", id, "--until", until, "--timeout", &seconds])?.succeeded()
    }

    /// Sends a prompt to an idle session, and returns the receipt.
    pub fn send(&self, id: &str, prompt: &Prompt) -> CheckResult<Value> {
        let receipt = self.send_only(id, prompt)?;
        self.wake()?;
        Ok(receipt)
    }

    /// The same, but it types no prompt for a provider whose sends cannot start a turn.
    pub(crate) fn send_only(&self, id: &str, prompt: &Prompt) -> CheckResult<Value> {
        let receipt = self.run_with_input(&["send", id, "-"], &prompt.text)?.succeeded()?;
        ensure!(receipt["state"] != "unconfirmed", "the send was not confirmed");
        Ok(receipt)
    }

    /// Checks the receipt of a send to an idle session.
    pub(crate) fn check_idle_receipt(&self, receipt: &Value) -> CheckResult {
        let reason = format!("a send to an idle session was {}", receipt["state"]);
        match (self.world.profile().send_starts_a_turn(), text(&receipt["state"])) {
            (true, "delivered") | (false, "queued") => Ok(()),
            // The CLI took it, and was late in recording it.
            (true, "queued") => Err(CheckError::Infrastructure(reason)),
            _ => Err(CheckError::Failed(reason)),
        }
    }

    /// Starts the turn that a queued send waits for, where the send cannot start one.
    pub(crate) fn wake(&self) -> CheckResult {
        if self.world.profile().send_starts_a_turn() { Ok(()) } else { self.type_a_prompt().map(drop) }
    }

    pub(crate) fn type_a_prompt(&self) -> CheckResult<Prompt> {
        let terminal =
            self.sessions.terminal.as_ref().ok_or_else(|| CheckError::Blocked("there is no terminal".into()))?;
        let prompt = self.prompt("Say hi.", Script::new().say("Hi."));
        terminal.draft(self, &prompt.text)?;
        terminal.enter()?;
        Ok(prompt)
    }

    /// Has one more turn, and returns all that the model was shown before its prompt.
    pub fn run_one_turn(&self, id: &str) -> CheckResult<String> {
        let prompt = self.prompt("Say yes.", Script::new().say("Yes."));
        self.send(id, &prompt)?;
        Ok(self.answered(id, &prompt)?.before)
    }
}
