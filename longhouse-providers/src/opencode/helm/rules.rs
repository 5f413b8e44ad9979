//! Whether OpenCode's permission rules let a session run any shell command without asking. Its defaults do.

use longhouse_core::NativeId;
use serde::Deserialize;

use crate::opencode::server::{Client, HttpError};

#[derive(Debug, Deserialize)]
struct Rule {
    permission: String,
    pattern: String,
    action: String,
}

/// An agent, with the defaults and all settings merged into its rules.
#[derive(Debug, Deserialize)]
struct Agent {
    name: String,
    mode: String,
    permission: Vec<Rule>,
}

#[derive(Debug, Deserialize)]
struct SessionRules {
    agent: Option<String>,
    #[serde(default)]
    permission: Vec<Rule>,
}

/// Judges the agent that the session's next prompt would go to: `chosen`, or else its own.
pub(super) async fn allow_any_command(
    client: &Client,
    session: &NativeId,
    chosen: Option<&str>,
) -> Result<bool, HttpError> {
    let agents: Vec<Agent> = client.get("/agent").await?;
    let session: SessionRules = client.get(&Client::session_path(session, "")).await?;
    Ok(runs_unasked(&agents, chosen.or(session.agent.as_deref()), &session.permission))
}

/// A subagent counts if it can be started without asking. The server lists the default agent first.
fn runs_unasked(agents: &[Agent], name: Option<&str>, of_session: &[Rule]) -> bool {
    let Some(agent) = agents.iter().find(|agent| name.is_none_or(|name| agent.name == name)) else { return true };
    let rules = || agent.permission.iter().chain(of_session);
    let is_a_way_round = |subagent: &Agent| {
        subagent.mode != "primary"
            && allows(rules(), "task", &subagent.name)
            && allows(subagent.permission.iter(), "bash", ANY_COMMAND)
    };
    allows(rules(), "bash", ANY_COMMAND) || agents.iter().any(is_a_way_round)
}

/// Only a pattern that names no program matches it.
const ANY_COMMAND: &str = "\0 \0";

/// The last rule that matches decides. With none, OpenCode asks.
fn allows<'a>(rules: impl DoubleEndedIterator<Item = &'a Rule>, permission: &str, subject: &str) -> bool {
    let mut matching = rules.filter(|rule| matches(&rule.permission, permission) && matches(&rule.pattern, subject));
    matching.next_back().is_some_and(|rule| rule.action == "allow")
}

/// In a pattern, `*` is any text and `?` any one character.
fn matches(pattern: &str, text: &str) -> bool {
    let text: Vec<char> = text.chars().collect();
    // Whether the pattern so far matches the text up to each length.
    let mut matched: Vec<bool> = (0..=text.len()).map(|length| length == 0).collect();
    for wanted in pattern.chars() {
        let reaches = |length: usize| match wanted {
            '*' => matched[..=length].contains(&true),
            _ => length > 0 && matched[length - 1] && (wanted == '?' || wanted == text[length - 1]),
        };
        matched = (0..=text.len()).map(reaches).collect();
    }
    matched[text.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(lines: &[&str]) -> Vec<Rule> {
        let rule = |line: &&str| {
            let [permission, pattern, action] =
                line.split('|').map(String::from).collect::<Vec<_>>().try_into().unwrap();
            Rule { permission, pattern, action }
        };
        lines.iter().map(rule).collect()
    }

    #[test]
    fn the_last_rule_for_all_commands_decides() {
        for (own, of_session, expected) in [
            (&["*|*|allow"][..], &[][..], true),
            (&["*|*|allow", "bash|rm *|deny"], &[], true),
            (&["*|*|ask", "b?s*|* *|allow"], &[], true),
            (&["*|*|ask"], &["bash|*|allow"], true),
            (&["*|*|ask", "task|gen*|allow"], &[], true),
            (&["*|*|ask", "task|other|allow", "bash|git *|allow"], &[], false),
            (&["bash|*|allow", "*|*|deny"], &[], false),
            (&[], &[], false),
        ] {
            let agents = [
                Agent { name: "build".into(), mode: "primary".into(), permission: rules(own) },
                Agent { name: "general".into(), mode: "subagent".into(), permission: rules(&["*|*|allow"]) },
            ];
            assert_eq!(runs_unasked(&agents, None, &rules(of_session)), expected, "{own:?} {of_session:?}");
        }
    }
}
