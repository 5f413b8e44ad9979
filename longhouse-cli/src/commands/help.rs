//! What teaches the command line: its commands by job, an example of each, and the names that people guess.

use std::fmt::Write as _;

use clap::error::{ContextKind, ErrorKind};
use clap::{Command, Error};

use crate::output;

/// Stands in a group for the commands that launch a provider.
const LAUNCHERS: &str = "PROVIDER";
const NAME_COLUMNS: usize = 15;
/// Where there is no terminal, clap wraps at this width, and would not keep the indent.
const WIDEST: usize = 100;

/// Each job, with an example of each of its commands. An example starts with its command's name.
///
/// One of a command that this build lacks is passed over. A command that has none is listed last.
const GROUPS: &[(&str, &[&str])] = &[
    (
        "Every day",
        &[
            "wall --live",
            "sessions --since monday",
            "search \"pool leak\" --project shop",
            "show last",
            "resume 7f3a --as codex",
            "usage --by project --since \"last week\"",
            "setup",
        ],
    ),
    ("Start agents", &[LAUNCHERS, "run \"Explain the pool.\" --provider codex", "attach api"]),
    (
        "Control agents",
        &[
            "send api \"Then add a test.\" --queue",
            "status api",
            "answer api --allow --always",
            "steer api \"Skip the migration.\"",
            "interrupt api",
            "wait api web --any --until idle,blocked",
            "terminate --all",
            "unqueue api",
            "tail api",
            "inject api notes.md",
            "close api",
            "reopen api",
        ],
    ),
    (
        "Look back",
        &[
            "recall how did we fix the leak",
            "files cart.py",
            "blame src/cart.py:42",
            "diff last --stat",
            "report --since yesterday",
            "export 7f3a --out leak.html",
            "handoff 7f3a",
        ],
    ),
    ("Watch spending", &["tripwires", "prices --update", "statusline"]),
    ("Tidy up", &["rename last api", "hide 7f3a", "unhide 7f3a", "forget 7f3a --yes", "restore 7f3a --dry-run"]),
    (
        "Set up and check",
        &[
            "doctor",
            "demo",
            "watch --install",
            "mcp --all-projects",
            "embed",
            "notify",
            "providers",
            "agents",
            "services",
            "completions fish",
            "man ~/.local/share/man/man1",
        ],
    ),
    (
        "Serve and link machines",
        &[
            "serve --listen 127.0.0.1:8080",
            "token create --kind machine",
            "connect https://longhouse.example.com",
            "disconnect",
            "ship",
            "machines",
            "owner list",
            "move-host --help",
        ],
    ),
    (
        "Keep the archive",
        &[
            "backup ~/longhouse-backup",
            "sync --full",
            "verify",
            "rebuild",
            "repair --help",
            "salvage ~/longhouse-salvage",
            "parse session.jsonl",
            "qualify",
            "proofs list",
        ],
    ),
];

/// Names that other tools use, and what does that job here.
const GUESSES: &[(&[&str], &str)] = &[
    (&["cost", "costs", "spend", "tokens", "stats"], "`longhouse usage` adds up tokens and cost"),
    (&["ps", "top", "jobs"], "`longhouse wall` shows what waits and what runs"),
    (&["stop", "abort"], "`longhouse interrupt ID` stops a turn, and `longhouse terminate ID` ends the session"),
    (&["kill", "end"], "`longhouse terminate ID` ends a session's processes"),
    (&["list", "history"], "`longhouse sessions` lists the sessions"),
    (&["find", "grep"], "`longhouse search WORDS` finds sessions"),
    (&["log", "logs", "cat"], "`longhouse show ID` prints a session, and `longhouse tail ID` its end"),
    (&["allow", "approve", "deny"], "`longhouse answer ID --allow` or `--deny` settles a request"),
    (&["queue", "cancel"], "`longhouse send ID TEXT --queue` holds a message, and `longhouse unqueue ID` cancels it"),
    (&["rm", "delete"], "`longhouse forget ID` removes a session for good, and `longhouse hide ID` can be undone"),
];

/// A job, and the name and the example of each of its commands.
type Group = (&'static str, Vec<(String, Option<String>)>);

/// `launchers` has the example of each launcher.
fn groups(root: &Command, launchers: &[String]) -> Vec<Group> {
    let entry = |example: &str| (example.split(' ').next().unwrap_or_default().to_owned(), Some(example.to_owned()));
    let entries = |example: &&str| match *example {
        LAUNCHERS => launchers.iter().map(|example| entry(example)).collect(),
        _ => vec![entry(example)],
    };
    let mut groups: Vec<Group> =
        GROUPS.iter().map(|(job, examples)| (*job, examples.iter().flat_map(entries).collect())).collect();
    let is_placed = |name: &str| groups.iter().flat_map(|(_, entries)| entries).any(|(placed, _)| placed == name);
    let others = root.get_subcommands().filter(|command| !command.is_hide_set() && !is_placed(command.get_name()));
    let others = others.map(|command| (command.get_name().to_owned(), None)).collect();
    groups.push(("More", others));
    groups.retain_mut(|(_, entries)| {
        entries.retain(|(name, _)| root.find_subcommand(name).is_some());
        !entries.is_empty()
    });
    groups
}

/// Ends each command's own help with its example.
pub(super) fn with_examples(mut root: Command, launchers: &[String]) -> Command {
    let header = *root.get_styles().get_header();
    for (name, example) in groups(&root, launchers).into_iter().flat_map(|(_, entries)| entries) {
        let Some(example) = example else { continue };
        let example = format!("{header}Example:{header:#}\n  longhouse {example}");
        root = root.mut_subcommand(name, |command| command.after_help(example));
    }
    root
}

/// Lists the commands by job, in place of clap's one list. `--help` has an example of each, and `-h` of each job.
/// The launchers whose CLI is `absent` are only named.
pub(super) fn grouped(root: Command, launchers: &[String], absent: &[String]) -> Command {
    let header = *root.get_styles().get_header();
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{{before-help}}{header}Options:{header:#}\n{{options}}{{after-help}}"
    );
    let [short, long] = [false, true].map(|is_long| listing(&root, launchers, absent, is_long));
    let ending = "A session goes by its id, the start of that, a title that you gave it, or `last`.\n\
                  `longhouse COMMAND --help` has a command's options.";
    with_examples(root, launchers).help_template(template).before_help(short).before_long_help(long).after_help(ending)
}

fn listing(root: &Command, launchers: &[String], absent: &[String], is_long: bool) -> String {
    let (header, literal) = (root.get_styles().get_header(), root.get_styles().get_literal());
    let faint = clap::builder::styling::Style::new().dimmed();
    let indent = " ".repeat(NAME_COLUMNS);
    let mut text = String::new();
    let columns = output::width().min(WIDEST).saturating_sub(NAME_COLUMNS);
    for (job, entries) in groups(root, launchers) {
        let (unusable, entries): (Vec<_>, Vec<_>) = entries.into_iter().partition(|(name, _)| absent.contains(name));
        writeln!(text, "{header}{job}:{header:#}").ok();
        for (place, (name, example)) in entries.iter().enumerate() {
            let about = root.find_subcommand(name).and_then(Command::get_about).map(ToString::to_string);
            let about = textwrap::fill(&about.unwrap_or_default(), columns).replace('\n', &format!("\n{indent}"));
            let padding = " ".repeat(NAME_COLUMNS.saturating_sub(name.len() + 2).max(1));
            writeln!(text, "  {literal}{name}{literal:#}{padding}{about}").ok();
            if let Some(example) = example.as_ref().filter(|_| is_long || place == 0) {
                writeln!(text, "{indent}{faint}$ longhouse {example}{faint:#}").ok();
            }
        }
        if !unusable.is_empty() {
            let notice = format!("Once their CLI is installed, these launch it: {}.", absent.join(", "));
            text += &textwrap::indent(&(textwrap::fill(&notice, columns) + "\n"), &indent);
        }
        text.push('\n');
    }
    text.trim_end().to_owned()
}

/// In place of a suggestion by spelling, the command that does what a guessed name means.
pub(super) fn redirect(error: &Error, mut root: Command) -> Option<Error> {
    let typed = error.get(ContextKind::InvalidSubcommand)?.to_string();
    // The same word after a command that has commands of its own, as in `proofs cost`, is no guess at one of these.
    let is_first =
        error.get(ContextKind::Usage).is_some_and(|usage| *usage.to_string() == root.render_usage().to_string());
    let (_, advice) = GUESSES.iter().find(|(names, _)| is_first && names.contains(&typed.as_str()))?;
    Some(root.error(ErrorKind::InvalidSubcommand, format!("there is no command `{typed}`; {advice}")))
}

#[cfg(test)]
mod tests {
    use super::super::tests::built_in;
    use super::super::{Cli, Launcher};
    use super::*;

    #[test]
    fn each_command_has_an_example_that_parses() {
        let root = Cli::declaration(&built_in());
        for (name, example) in groups(&root, &Launcher::examples(&built_in())).into_iter().flat_map(|group| group.1) {
            let example = example.unwrap_or_else(|| panic!("{name} is in no group"));
            let parts = example.split('"').enumerate();
            let words = parts
                .flat_map(|(place, part)| if place % 2 == 1 { vec![part] } else { part.split_whitespace().collect() });
            if let Err(error) = root.clone().try_get_matches_from(["longhouse"].into_iter().chain(words)) {
                assert_eq!(error.kind(), ErrorKind::DisplayHelp, "{example}: {error}");
            }
        }
    }

    #[test]
    fn a_command_in_no_group_is_listed_last() {
        let root = Command::new("longhouse")
            .subcommand(Command::new("prune").about("Cut back"))
            .subcommand(Command::new("show"));
        let help = grouped(root, &[], &[]).render_long_help().to_string();
        assert!(help.contains("$ longhouse show last\n\nMore:\n  prune        Cut back\n"), "{help}");
        assert!(!help.contains("setup"), "{help}");
    }
}
