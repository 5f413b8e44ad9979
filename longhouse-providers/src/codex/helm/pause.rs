//! Approvals and questions. The server puts each to the UI and to us, and the first answer wins.

mod describe;

use std::time::Duration;

use longhouse_control::random_uuid;
use longhouse_core::control::{Command, ControlError, Expiry, Receipt, Refusal, WaitOutcome};
use serde_json::{Map, Value, json};

use super::session::Session;
use crate::common::json::{list, text};

const TIMEOUT: Duration = Duration::from_secs(15);

pub(super) struct Pause {
    /// The server's id for it.
    pub(super) request: Value,
    pub(super) params: Value,
    kind: Kind,
    wait: String,
    /// The first answer, while the server has yet to confirm it.
    answered: Option<WaitOutcome>,
}

#[derive(Clone, Copy)]
enum Kind {
    Command,
    Patch,
    Permissions,
    Questions,
    Elicitation,
}

impl Session {
    /// Even an error would count as an answer, so a request of any other kind is left to the UI.
    pub(super) fn asked(&self, request: &Value, method: &str, params: &Value) {
        let (Some(kind), Ok(id)) = (Kind::of(method), random_uuid()) else { return };
        let wait = self.change(|state| {
            let thread = &mut state.thread;
            if thread.pauses.iter().any(|pause| pause.request == *request) {
                return None;
            }
            let wait = kind.describe(&id, params, thread.tools.get(text(&params["itemId"])).unwrap_or(&Value::Null));
            thread.pauses.push(Pause {
                request: request.clone(),
                params: params.clone(),
                kind,
                wait: id,
                answered: None,
            });
            Some(wait)
        });
        if let Some(wait) = wait {
            self.run.open_wait(wait);
        }
    }

    pub(super) async fn answer(&self, command: &Command) -> Result<Receipt, ControlError> {
        let is_asked = |pause: &Pause| Some(pause.wait.as_str()) == command.wait();
        {
            let pauses = &mut self.state().thread.pauses;
            let pause = pauses.iter_mut().find(|pause| is_asked(pause) && pause.answered.is_none());
            let pause = pause.ok_or(Refusal::NotPending)?;
            let result = pause.kind.reply(command, &pause.params);
            let outcome = outcome_of(&result);
            self.link.send(json!({"id": pause.request, "result": result})).map_err(|_| Refusal::NotConnected)?;
            pause.answered = Some(outcome);
        }
        let resolved = self.until(TIMEOUT, |thread| !thread.pauses.iter().any(is_asked)).await;
        Ok(if resolved { Receipt::Delivered } else { Receipt::Unconfirmed })
    }

    /// Notes the UI's reply, and says whether to pass it on. One that came second must not overtake ours.
    pub(super) fn answered_at_terminal(&self, reply: &Value) -> bool {
        let pauses = &mut self.state().thread.pauses;
        let Some(pause) = pauses.iter_mut().find(|pause| pause.request == reply["id"]) else { return true };
        let is_first = pause.answered.is_none();
        pause.answered.get_or_insert(outcome_of(&reply["result"]));
        is_first
    }

    pub(super) fn close_pauses(&self, which: impl Fn(&Pause) -> bool) {
        for pause in self.change(|state| state.thread.pauses.extract_if(.., |pause| which(pause)).collect::<Vec<_>>()) {
            self.run.close_wait(&pause.wait, pause.answered.unwrap_or(WaitOutcome::Expired(Expiry::ProviderContinued)));
        }
    }
}

impl Kind {
    fn of(method: &str) -> Option<Self> {
        Some(match method {
            "item/commandExecution/requestApproval" => Self::Command,
            "item/fileChange/requestApproval" => Self::Patch,
            "item/permissions/requestApproval" => Self::Permissions,
            "item/tool/requestUserInput" => Self::Questions,
            "mcpServer/elicitation/request" => Self::Elicitation,
            _ => return None,
        })
    }

    /// An allow is for this one request, and a denial lets the turn go on.
    fn reply(self, command: &Command, params: &Value) -> Value {
        let always = matches!(command, Command::AllowAlways { .. });
        let allows = always || matches!(command, Command::Allow { .. });
        let decision = if allows { "accept" } else { "decline" };
        match self {
            Self::Command | Self::Patch if always => json!({"decision": "acceptForSession"}),
            Self::Command | Self::Patch => json!({"decision": decision}),
            Self::Elicitation if always => json!({"action": decision, "content": {}, "_meta": {"persist": "session"}}),
            Self::Elicitation => json!({"action": decision, "content": allows.then(Map::new)}),
            Self::Permissions if always => json!({"permissions": params["permissions"], "scope": "session"}),
            Self::Permissions if allows => json!({"permissions": params["permissions"], "scope": "turn"}),
            Self::Permissions => json!({"permissions": {}}),
            Self::Questions => {
                let answers = if let Command::Answer { answers, .. } = command { answers.as_slice() } else { &[] };
                let keyed = |(asked, answer): (&Value, _)| (text(&asked["id"]).into(), json!({"answers": [answer]}));
                json!({"answers": list(&params["questions"]).iter().zip(answers).map(keyed).collect::<Map<_, _>>()})
            }
        }
    }
}

/// Whatever grants or answers nothing is a rejection.
fn outcome_of(result: &Value) -> WaitOutcome {
    let filled = |table: &Value| table.as_object().is_some_and(|table| table.values().any(|value| !value.is_null()));
    let decision = &result["decision"];
    let grants = text(decision).starts_with("accept")
        || decision["acceptWithExecpolicyAmendment"].is_object()
        || decision["applyNetworkPolicyAmendment"]["network_policy_amendment"]["action"] == "allow"
        || result["action"] == "accept";
    if grants || filled(&result["permissions"]) || filled(&result["answers"]) {
        WaitOutcome::Resolved
    } else {
        WaitOutcome::Rejected
    }
}
