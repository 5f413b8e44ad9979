//! Sending and interrupting.

use longhouse_core::control::{ControlError, Delivery, Phase, Receipt, Refusal, WaitOutcome};
use serde_json::json;
use tokio::sync::oneshot;

use super::session::Session;
use crate::common::calls::Failure;

impl Session {
    /// omp refuses a prompt during a turn, so a send never steers.
    pub(super) async fn send(&self, text: &str) -> Result<Delivery, ControlError> {
        let (message, guards) = guard(text);
        let (sender, arrival) = oneshot::channel();
        self.state().sending = Some(sender);
        let arrived = async {
            self.rpc.call(json!({"type": "prompt", "message": message})).await?;
            arrival.await.map_err(|_| Failure::Unanswered)?.map_err(Failure::Refused)
        };
        Ok(Delivery::guarded(arrived.await.map_or_else(Failure::verdict, |()| Ok(Receipt::Delivered))?, guards))
    }

    /// The response comes once the turn has ended.
    pub(super) async fn interrupt(&self) -> Result<Receipt, ControlError> {
        if self.state().phase() == Phase::Idle {
            return Err(Refusal::NoActiveTurn.into());
        }
        let aborted = self.rpc.call(json!({"type": "abort"}));
        // In 18.2.3 an abort waits for ever on an open dialog.
        let dialogs = std::mem::take(&mut self.state().dialogs);
        for dialog in dialogs {
            self.rpc.send(json!({"type": "extension_ui_response", "id": dialog.id, "cancelled": true})).ok();
            self.run.close_wait(&dialog.id, WaitOutcome::Rejected);
        }
        aborted.await.map_or_else(Failure::verdict, |_| Ok(Receipt::Delivered))
    }
}

/// The text to send, and the guards that changed it. Even over RPC, a leading `/` runs a command,
/// and the word `/skill:NAME` runs a skill wherever it stands.
fn guard(text: &str) -> (String, Vec<&'static str>) {
    let is_space = |c: char| c.is_whitespace() || c == '\u{feff}';
    let quote = |piece: &str| match piece.trim_end_matches(is_space) {
        word if word.starts_with("/skill:") => piece.replacen(word, &format!("`{word}`"), 1),
        _ => piece.to_owned(),
    };
    let quoted: String = text.split_inclusive(is_space).map(quote).collect();
    let mut guards = Vec::from_iter((quoted != text).then_some("skill_quoted"));
    if !quoted.trim_start_matches(is_space).starts_with('/') {
        return (quoted, guards);
    }
    guards.push("prefixed");
    (format!("[remote] {quoted}"), guards)
}

#[cfg(test)]
mod tests {
    use super::guard;

    #[test]
    fn only_what_omp_would_run_is_changed() {
        for (text, sent, guards) in [
            ("!ls a/skill:b\n/new", "!ls a/skill:b\n/new", &[][..]),
            ("\u{feff} /new", "[remote] \u{feff} /new", &["prefixed"]),
            ("/skill:a then\t/skill:b\n", "`/skill:a` then\t`/skill:b`\n", &["skill_quoted"]),
        ] {
            assert_eq!(guard(text), (sent.to_owned(), guards.to_vec()));
        }
    }
}
