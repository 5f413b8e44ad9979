//! What the server's notifications say of the thread.

use serde_json::Value;

use super::session::{Session, Thread};
use super::{options, outcome};
use crate::common::json::text;

const TOOL_ITEMS: &[&str] = &["commandExecution", "fileChange", "mcpToolCall", "dynamicToolCall", "webSearch"];

impl Session {
    /// Takes in a notification or a request. Those of the thread's subagents come here too.
    pub(super) fn handle_message(&self, message: &Value) {
        let method = text(&message["method"]);
        let params = &message["params"];
        if let Some(id) = message.get("id") {
            return self.asked(id, method, params);
        }
        let item = &params["item"];
        let turn = &params["turn"];
        let is_tool = TOOL_ITEMS.contains(&text(&item["type"]));
        match method {
            "serverRequest/resolved" => self.close_pauses(|pause| pause.request == params["requestId"]),
            // An interrupt ends a turn's requests, and sends no notification for them.
            "turn/completed" => self.close_pauses(|pause| pause.params["turnId"] == turn["id"]),
            "item/started" if is_tool => {
                self.change(|state| state.thread.tools.insert(text(&item["id"]).into(), item.clone()));
            }
            "item/completed" if is_tool => {
                self.change(|state| state.thread.tools.remove(text(&item["id"])));
            }
            _ => {}
        }
        let thread = text(&params["threadId"]);
        if self.state().thread.id != thread {
            return;
        }
        match (method, text(&item["type"])) {
            ("thread/status/changed", _) => self.change(|state| state.thread.status = params["status"].clone()),
            ("thread/settings/updated", _) => {
                let settings = &params["threadSettings"];
                self.note_permissions(&settings["approvalPolicy"], &settings["sandboxPolicy"]);
                self.state().thread.set_mode(&settings["collaborationMode"]);
                options::report(&self.run, settings);
            }
            ("turn/started", _) => {
                self.turn_began(thread, text(&turn["id"]));
                self.close_plan_for_new_turn();
            }
            ("item/completed", "userMessage") => self.delivered(text(&item["clientId"])),
            ("item/completed", "agentMessage") => self.state().thread.reply = Some(text(&item["text"]).into()),
            ("item/completed", "plan") => self.state().thread.proposal = Some(text(&item["text"]).into()),
            ("turn/completed", _) => self.turn_ended(turn),
            _ => {}
        }
    }

    /// The reply to `turn/start` names a turn too, and may come before or after its notifications.
    pub(super) fn turn_began(&self, thread: &str, turn: &str) {
        self.change(|state| {
            if state.thread.id == thread && !turn.is_empty() && !state.thread.finished_turns.contains(turn) {
                state.thread.turn = Some(turn.into());
                state.thread.error = None;
            }
        });
    }

    fn turn_ended(&self, turn: &Value) {
        let id = text(&turn["id"]);
        let reply = self.state().thread.reply.take();
        self.run.report_turn(outcome::of(turn, reply.as_deref()));
        let proposal = self.change(|state| {
            let thread = &mut state.thread;
            thread.turn.take_if(|running| running == id);
            thread.finished_turns.insert(id.into());
            thread.tools.clear();
            thread.error = turn["error"]["message"].as_str().map(|error| error.chars().take(300).collect());
            thread.proposal.take()
        });
        self.give_up_on_inputs(id);
        if let Some(plan) = proposal.filter(|_| turn["status"] == "completed") {
            self.offer_plan(id, &plan);
        }
    }
}

impl Thread {
    pub(super) fn set_mode(&mut self, mode: &Value) {
        self.mode = mode.clone();
        if mode["mode"] != "plan" {
            self.usual_effort = mode["settings"]["reasoning_effort"].clone();
        }
    }
}
