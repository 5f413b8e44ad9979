//! Completion scripts. They are made from the same declarations as `--help`, and ask this program for session ids.

use std::collections::BTreeSet;

use clap::{Arg, Command};
use clap_complete::Shell;
use longhouse::{Filters, ListSessions, Session, Wall};

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, sessions, text};

const MOST_OFFERED: usize = 50;
const TITLE_WIDTH: usize = 60;

/// How the function that clap writes for bash and zsh begins.
const MAIN_FUNCTION: &str = "_longhouse() {\n";

const BASH: &str = r#"_longhouse_sessions() {
    local id title
    COMPREPLY=()
    while IFS=$'\t' read -r id title; do
        COMPREPLY+=("$id")
    done < <(longhouse --no-sync completions bash --sessions -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
    (( ${#COMPREPLY[@]} ))
}
"#;

const ZSH: &str = r#"_longhouse_sessions() {
    local -a found
    found=(${(f)"$(longhouse --no-sync completions zsh --sessions -- "${(@)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
    (( $#found )) || return 1
    found=("${(@)found/$'\t'/:}")
    _describe -V -t sessions session found
}
"#;

const FISH: &str = r#"function __longhouse_sessions
    set -l current (commandline -ct)
    longhouse --no-sync completions fish --sessions -- (commandline -opc)[2..] "$current" 2>/dev/null
end
complete -c longhouse -n 'count (__longhouse_sessions) >/dev/null' -f -k -a '(__longhouse_sessions)'
"#;

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// The shell. Those for bash, zsh and fish also complete session ids
    shell: Shell,
    /// For the scripts: print the sessions that can complete the last of the words
    #[arg(long, hide = true)]
    sessions: bool,
    #[arg(last = true, hide = true, requires = "sessions")]
    words: Vec<String>,
}

pub(crate) fn run(mut declaration: Command, args: &Args, context: impl FnOnce() -> Outcome<Context>) -> Outcome {
    if args.sessions {
        declaration.build();
        return match args.words.split_last() {
            Some((typed, before)) if !typed.starts_with('-') && takes_session_after(&declaration, before) => {
                offer(&context()?, typed)
            }
            _ => Ok(()),
        };
    }
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut declaration, "longhouse", &mut script);
    let script = String::from_utf8_lossy(&script);
    let asking_first = |helper| {
        script.replacen(MAIN_FUNCTION, &format!("{helper}\n{MAIN_FUNCTION}    _longhouse_sessions && return\n"), 1)
    };
    Ok(output::print(&match args.shell {
        Shell::Bash => asking_first(BASH),
        Shell::Zsh => asking_first(ZSH),
        Shell::Fish => format!("{script}{FISH}"),
        _ => script.to_string(),
    })?)
}

/// Whether the next word is a session of this machine.
fn takes_session_after(root: &Command, words: &[String]) -> bool {
    let (mut command, mut positionals) = (root, 0);
    let mut open_option: Option<&Arg> = None;
    // Bash makes three words of `--name=value`.
    for word in words.iter().filter(|word| *word != "=") {
        let is_named = |option: &&Arg| {
            option.get_long().is_some_and(|long| word.strip_prefix("--") == Some(long))
                || option.get_short().is_some_and(|short| *word == format!("-{short}"))
        };
        match open_option.take() {
            Some(_) => {}
            None if word == "--host" || word.starts_with("--host=") => return false,
            None if word.starts_with('-') => {
                open_option =
                    command.get_arguments().find(is_named).filter(|option| option.get_action().takes_values());
            }
            None if std::ptr::eq(command, root) => match root.find_subcommand(word) {
                Some(found) => command = found,
                None => return false,
            },
            None => positionals += 1,
        }
    }
    let repeats = |argument: &&Arg| matches!(argument.get_action(), clap::ArgAction::Append);
    let positional = || command.get_positionals().nth(positionals).or(command.get_positionals().last().filter(repeats));
    open_option.or_else(positional).is_some_and(|next| matches!(next.get_id().as_str(), "id" | "ids" | "session"))
}

/// Prints an id and a title on each line: first what waits or runs, and then the latest.
fn offer(context: &Context, typed: &str) -> Outcome {
    let filters = Filters { limit: Some(if typed.is_empty() { MOST_OFFERED } else { 0 }), ..Filters::default() };
    let wall = context.longhouse.wall(Wall::default())?.into_iter().map(|status| status.session);
    let listed = context.longhouse.sessions(ListSessions { filters, ..ListSessions::default() })?;
    // A provider's id is untrusted, and goes on a command line.
    let is_plain = |id: &str| id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    let fits = |session: &Session| {
        let native = session.summary.native_id.as_str();
        session.id.as_str().starts_with(typed) || native.starts_with(typed) && is_plain(native)
    };
    let mut seen = BTreeSet::new();
    let found = wall.chain(listed).filter(|session| fits(session) && seen.insert(session.id.clone()));
    let found: Vec<_> = found.take(MOST_OFFERED).collect();
    let short = context.short_ids(&found);
    let line = |session: &Session| {
        let names = [short.of(session), session.id.as_str(), session.summary.native_id.as_str()];
        let name = names.into_iter().find(|name| name.starts_with(typed))?;
        Some(format!("{name}\t{}\n", text::fit(&sessions::title(session), TITLE_WIDTH)))
    };
    Ok(output::print(&found.iter().filter_map(line).collect::<String>())?)
}
