//! The Helm session that a scenario's checks share, so that few of them pay for a launch.

use longhouse_core::control::Action;
use serde_json::Value;

use super::{Checked, Miss, Prompt, Rig, Terminal, ensure, list, text};
use crate::model::Script;

#[derive(Default)]
pub(crate) struct Sessions {
    /// The id of the session in use.
    pub(crate) current: Option<String>,
    pub(crate) terminal: Option<Terminal>,
    /// Why none can be had. A CLI that hangs is waited for once.
    unobtainable: Option<Miss>,
}

impl Rig<'_> {
    /// The id of an idle session that has had a turn. It is launched if there is none.
    pub(crate) fn session(&mut self) -> Checked<String> {
        self.session_by(if self.supports(Action::DetachedLaunch) { Self::launch_detached } else { Self::launch })
    }

    /// The same, but one that is launched is launched in a terminal.
    pub(crate) fn session_in_terminal(&mut self) -> Checked<String> {
        if self.sessions.terminal.is_none() {
            self.abandon();
        }
        self.session_by(Self::launch)
    }

    fn session_by(&mut self, launch: fn(&mut Self) -> Checked<String>) -> Checked<String> {
        self.sessions.unobtainable.clone().map_or(Ok(()), Err)?;
        let found = self.sessions.current.clone().map_or_else(|| launch(self), Ok);
        let found = found.map_err(|miss| Miss::Blocked(format!("no session could be launched: {}", miss.why())));
        self.sessions.unobtainable = found.clone().err();
        found
    }

    /// Launches in a terminal, and types a first prompt.
    pub(crate) fn launch(&mut self) -> Checked<String> {
        self.abandon();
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
        (self.sessions.current, self.sessions.terminal) = (Some(id.clone()), Some(terminal));
        self.answered(&id, &prompt)?;
        Ok(id)
    }

    /// Launches with no terminal, and sends a first prompt.
    pub(crate) fn launch_detached(&mut self) -> Checked<String> {
        let id = self.start_detached()?;
        self.converse(&id).map_err(Miss::in_preparation)?;
        Ok(id)
    }

    pub(crate) fn start_detached(&mut self) -> Checked<String> {
        self.sessions.unobtainable.clone().map_or(Ok(()), Err)?;
        self.abandon();
        let ran = self.run(&[self.world.profile().launcher(), "--detach"])?;

        let id = text(&ran.succeeded()?["id"]).to_owned();
        self.sessions.current = Some(id.clone());
        Ok(id)
    }

    /// Keeps what the terminal showed when a check missed, and leaves nothing of that check to the next.
    pub(crate) fn recover(&mut self, assertion: &str, miss: &Miss) {
        let screen = self.sessions.terminal.as_ref().map(Terminal::screen);
        self.kept.extend(screen.map(|screen| (format!("screens/{assertion}.txt"), screen.into_bytes())));
        if matches!(miss, Miss::Breakdown(_)) && self.prompts_run().is_empty() {
            self.sessions.unobtainable = Some(Miss::Blocked("no session could be launched".into()));
        }
        self.abandon();
    }

    /// Lets go of the session in use, whose state is in doubt.
    pub(crate) fn abandon(&mut self) {
        self.release_all();
        if let Some(id) = self.sessions.current.take() {
            // Whatever this leaves is ended with the world.
            let _ = self.run(&["terminate", &id]);
        }
        self.sessions.terminal = None;
    }

    pub(crate) fn open_terminal(&self, args: &[&str]) -> Checked<Terminal> {
        Ok(Terminal::start(&self.command(args))?)
    }

    pub(crate) fn status(&self, id: &str) -> Checked<Value> {
        self.run(&["status", id])?.succeeded()
    }

    pub(crate) fn status_when(&self, id: &str, awaited: &str, holds: impl Fn(&Value) -> bool) -> Checked<Value> {
        self.until(awaited, || Ok(Some(self.status(id)?).filter(&holds)))
    }

    /// `longhouse wait`, which gives up a little before the world would kill it.
    pub(crate) fn wait(&self, id: &str, until: &str) -> Checked<Value> {
        let seconds = (self.setting.patience.as_secs() * 3 / 4).max(1).to_string();
        self.run(&["wait", id, "--until", until, "--timeout", &seconds])?.succeeded()
    }

    /// Sends a prompt to an idle session, and returns the receipt.
    pub(crate) fn send(&self, id: &str, prompt: &Prompt) -> Checked<Value> {
        let receipt = self.post(id, prompt)?;
        self.wake()?;
        Ok(receipt)
    }

    /// The same, but a session that cannot be woken is left at rest.
    pub(crate) fn post(&self, id: &str, prompt: &Prompt) -> Checked<Value> {
        let receipt = self.feed(&["send", id, "-"], &prompt.text)?.succeeded()?;
        ensure!(receipt["state"] != "unconfirmed", "the send was not confirmed");
        Ok(receipt)
    }

    /// Checks the receipt of a send to an idle session.
    pub(crate) fn check_idle_receipt(&self, receipt: &Value) -> Checked {
        let why = format!("a send to an idle session was {}", receipt["state"]);
        match (self.world.profile().can_be_woken(), text(&receipt["state"])) {
            (true, "delivered") | (false, "queued") => Ok(()),
            // The CLI took it, and was late in recording it.
            (true, "queued") => Err(Miss::Breakdown(why)),
            _ => Err(Miss::Broken(why)),
        }
    }

    /// Starts the turn that a queued send waits for, where the send cannot start one.
    pub(crate) fn wake(&self) -> Checked {
        if self.world.profile().can_be_woken() { Ok(()) } else { self.type_a_prompt().map(drop) }
    }

    pub(crate) fn type_a_prompt(&self) -> Checked<Prompt> {
        let terminal = self.sessions.terminal.as_ref().ok_or_else(|| Miss::Blocked("there is no terminal".into()))?;
        let prompt = self.prompt("Say hi.", Script::new().say("Hi."));
        terminal.draft(self, &prompt.text)?;
        terminal.enter()?;
        Ok(prompt)
    }

    /// Has one more turn, and returns all that the model was shown before its prompt.
    pub(crate) fn converse(&self, id: &str) -> Checked<String> {
        let prompt = self.prompt("Say yes.", Script::new().say("Yes."));
        self.send(id, &prompt)?;
        Ok(self.answered(id, &prompt)?.before)
    }
}
