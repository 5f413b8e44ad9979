//! What Claude Code offers to stop asking about, as the second choice of its own dialog does.

use serde_json::Value;

use crate::common::json::{list, text};

/// Its suggestions that are understood here. Nothing is granted that a person could not be shown.
#[derive(Debug, Default)]
pub(super) struct Offer {
    /// What they allow.
    pub(super) phrases: Vec<String>,
    /// The suggestions, each made to last for the session. As they come, some would be saved in a settings file.
    pub(super) updates: Vec<Value>,
}

impl Offer {
    pub(super) fn new(suggestions: &Value) -> Self {
        let mut offer = Self::default();
        for suggestion in list(suggestions) {
            let phrases = phrases(suggestion);
            if !phrases.is_empty() {
                let mut update = suggestion.clone();
                update["destination"] = "session".into();
                offer.updates.push(update);
                offer.phrases.extend(phrases);
            }
        }
        offer
    }
}

fn phrases(suggestion: &Value) -> Vec<String> {
    let rule = |rule: &Value| match rule["ruleContent"].as_str() {
        Some(content) => format!("{}({content})", text(&rule["toolName"])),
        None => format!("any use of {}", text(&rule["toolName"])),
    };
    match text(&suggestion["type"]) {
        "addRules" if suggestion["behavior"] == "allow" => list(&suggestion["rules"]).iter().map(rule).collect(),
        "addDirectories" => {
            list(&suggestion["directories"]).iter().map(|folder| format!("work in {}", text(folder))).collect()
        }
        "setMode" if suggestion["mode"] == "acceptEdits" => vec!["all changes to files in its working folders".into()],
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_can_be_shown_is_granted_and_only_for_the_session() {
        let rules = json!([{"toolName": "Bash", "ruleContent": "make:*"}]);
        let offer = Offer::new(&json!([
            {"type": "addRules", "behavior": "allow", "rules": rules, "destination": "localSettings"},
            {"type": "setMode", "mode": "bypassPermissions", "destination": "session"},
            {"type": "somethingNew"},
            7,
        ]));
        assert_eq!(offer.phrases, ["Bash(make:*)"]);
        assert_eq!(
            offer.updates,
            [json!({"type": "addRules", "behavior": "allow", "rules": rules, "destination": "session"})]
        );
    }
}
