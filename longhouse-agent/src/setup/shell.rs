//! The shell code that `setup` writes. It decides nothing: it only hands a command line to this program.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::Environment;

use super::Obstacle;
use super::alias::ALIAS_COMMAND;
use crate::text::shell_word;

const START: &str = "# >>> longhouse setup >>>\n";
const END: &str = "# <<< longhouse setup <<<\n";

/// The start-up file and the block for the login shell, and for each other shell that has been set up.
///
/// They define functions, so that an alias of the person's own still expands first and adds its options. A function
/// of theirs stays in force, and so does the plain CLI once this program is gone.
pub(super) fn blocks(environment: &Environment, program: &Utf8Path, names: &[String]) -> Vec<(Utf8PathBuf, String)> {
    let login = environment.variable("SHELL").and_then(|shell| Utf8Path::new(shell).file_name());
    // A terminal on macOS starts a login shell, which does not read `.bashrc`.
    let profile = Some(environment.home().join(".bash_profile")).filter(|it| cfg!(target_os = "macos") && it.exists());
    let bash = profile.unwrap_or_else(|| environment.home().join(".bashrc"));
    let zsh = environment.folder("ZDOTDIR", "").join(".zshrc");
    let fish = environment.folder("XDG_CONFIG_HOME", ".config").join("fish");
    let shells = [
        ("bash", bash.exists(), bash, bourne_block(program, names)),
        ("zsh", zsh.exists(), zsh, bourne_block(program, names)),
        ("fish", fish.exists(), fish.join("conf.d/longhouse.fish"), fish_block(program, names)),
    ];
    let used = shells.into_iter().filter(|(name, is_set_up, ..)| *is_set_up || login == Some(*name));
    used.map(|(_, _, file, block)| (file, block)).collect()
}

fn bourne_block(program: &Utf8Path, names: &[String]) -> String {
    let program = shell_word(program.as_str());
    let define = |name: &String| {
        format!("  typeset -f {name} >/dev/null || function {name} {{ {program} {ALIAS_COMMAND} {name} \"$@\"; }}\n")
    };
    format!("{START}if [ -x {program} ]; then\n{}fi\n{END}", names.iter().map(define).collect::<String>())
}

fn fish_block(program: &Utf8Path, names: &[String]) -> String {
    let program = format!("'{}'", program.as_str().replace('\\', r"\\").replace('\'', r"\'"));
    let define = |name: &String| {
        format!("  functions -q {name}; or function {name}; {program} {ALIAS_COMMAND} {name} $argv; end\n")
    };
    format!("{START}if test -x {program}\n{}end\n{END}", names.iter().map(define).collect::<String>())
}

/// Our block in a start-up file, with its markers.
pub(super) fn block_in(text: &str) -> Result<Option<&str>, Obstacle> {
    let Some(start) = text.find(START.trim_end()) else { return Ok(None) };
    let damaged = || Obstacle::Theirs("its Longhouse block has lost its end; delete what is left of it".into());
    let length = text[start..].find(END).ok_or_else(damaged)? + END.len();
    Ok(Some(&text[start..start + length]))
}

pub(super) fn with_block(text: &str, previous: Option<&str>, block: &str) -> String {
    match previous {
        Some(previous) => text.replacen(previous, block, 1),
        None if text.is_empty() || text.ends_with('\n') => format!("{text}{block}"),
        None => format!("{text}\n{block}"),
    }
}

/// The status line's command, or `None` if the person's own already runs ours.
///
/// Their own goes after a pipe, so that the provider's shell runs it as before, with the same input. It ends its
/// line, since it may end in a comment.
pub(super) fn status_line(ours: &str, theirs: Option<&str>) -> Option<String> {
    let Some(theirs) = theirs else { return Some(ours.to_owned()) };
    let runs_ours = theirs.contains(ours) || theirs.replace(['\'', '"'], "").contains("longhouse statusline");
    (!runs_ours).then(|| format!("{ours} --pass-on | ( {theirs}\n)"))
}
