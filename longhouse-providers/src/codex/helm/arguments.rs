//! The person's arguments. Codex is one program to them, and here it is a server and a UI, so each
//! argument must reach the half that obeys it.

use longhouse_control::{Error, Result};
use longhouse_core::ErrorCode;

/// The options that take a value, each with its short name.
const VALUED: &[(&str, &str)] = &[
    ("--add-dir", ""),
    ("--ask-for-approval", "-a"),
    ("--cd", "-C"),
    ("--config", "-c"),
    ("--disable", ""),
    ("--enable", ""),
    ("--image", "-i"),
    ("--local-provider", ""),
    ("--model", "-m"),
    ("--profile", "-p"),
    ("--sandbox", "-s"),
];

/// These choose another server, or open no session.
const UNCONTROLLABLE: &[&str] =
    &["--cloud", "--env", "--remote", "--remote-auth-token-env", "--worktree", "-h", "--help", "-V", "--version"];

const OTHER_COMMANDS: &str = "agents app-server archive completion debug delete doctor e exec exec-server features \
    help login logout mcp migrate-nfs-db migrate-rollouts plugin queue remote-control review sandbox unarchive update";

const FOR_THE_SERVER: &[&str] = &["--config", "--disable", "--enable", "--strict-config"];

/// A UI on a remote server exits if it is given one of these.
const NOT_FOR_THE_UI: &[&str] = &["--add-dir", "--no-daemon"];

#[derive(Debug, Default)]
pub(super) struct Arguments {
    /// `resume` or `fork`.
    pub(super) command: Option<String>,
    /// The thread that the command names.
    pub(super) thread: Option<String>,
    pub(super) prompt: Option<String>,
    /// Under their long names.
    pub(super) options: Vec<(String, Option<String>)>,
}

impl Arguments {
    pub(super) fn parse(args: &[String]) -> Result<Self> {
        let mut parsed = Self::default();
        let mut words = Vec::new();
        let mut args = args.iter();
        while let Some(arg) = args.next() {
            let is_first_word = words.is_empty() && parsed.command.is_none();
            match arg.as_str() {
                "--" => words.extend(args.by_ref().cloned()),
                "resume" | "fork" if is_first_word => parsed.command = Some(arg.clone()),
                word if is_first_word && OTHER_COMMANDS.split(' ').any(|other| other == word) => {
                    return Err(uncontrollable(word));
                }
                flag if flag.starts_with('-') && flag != "-" => parsed.options.push(option(flag, &mut args)?),
                _ => words.push(arg.clone()),
            }
        }
        let mut words = words.into_iter();
        if parsed.command.is_some() && !parsed.options.iter().any(|(name, _)| name == "--last") {
            parsed.thread = words.next();
        }
        parsed.prompt = words.next();
        match words.next() {
            Some(extra) => Err(Error::Failed(format!("Codex takes one prompt, and {extra:?} is a second; quote it"))),
            None => Ok(parsed),
        }
    }

    pub(super) fn values(&self, wanted: &'static str) -> impl Iterator<Item = &str> {
        self.options.iter().filter(move |(name, _)| name == wanted).filter_map(|(_, value)| value.as_deref())
    }

    pub(super) fn for_server(&self) -> Vec<String> {
        self.as_flags(|name, _| FOR_THE_SERVER.contains(&name))
    }

    /// For a UI that opens its own thread.
    pub(super) fn for_opening_ui(&self) -> Vec<String> {
        let options = self.as_flags(|name, _| !NOT_FOR_THE_UI.contains(&name));
        let words = self.thread.iter().chain(&self.prompt).cloned();
        self.command.iter().cloned().chain(options).chain(["--".into()]).chain(words).collect()
    }

    /// For a UI that joins a loaded thread. It would exit if it were given permissions.
    pub(super) fn for_joining_ui(&self, thread: &str) -> Vec<String> {
        let display_options =
            self.as_flags(|name, value| name == "--no-alt-screen" || name == "--config" && value.starts_with("tui."));
        [vec!["resume".into()], display_options, vec![thread.into()]].concat()
    }

    fn as_flags(&self, wanted: impl Fn(&str, &str) -> bool) -> Vec<String> {
        let options = self.options.iter().filter(|(name, value)| wanted(name, value.as_deref().unwrap_or_default()));
        options
            .map(|(name, value)| value.as_ref().map_or_else(|| name.clone(), |value| format!("{name}={value}")))
            .collect()
    }
}

fn option<'a>(flag: &str, rest: &mut impl Iterator<Item = &'a String>) -> Result<(String, Option<String>)> {
    let (name, attached) = match flag.split_once('=') {
        Some((name, value)) if flag.starts_with("--") => (name, Some(value)),
        _ if flag.starts_with("--") => (flag, None),
        _ => match flag.split_at_checked(2) {
            Some((name, value)) if !value.is_empty() => (name, Some(value.strip_prefix('=').unwrap_or(value))),
            _ => (flag, None),
        },
    };
    if UNCONTROLLABLE.contains(&name) {
        return Err(uncontrollable(name));
    }
    let Some((long, _)) = VALUED.iter().find(|(long, short)| [*long, *short].contains(&name)) else {
        return Ok((flag.to_owned(), None));
    };
    let value = attached.or_else(|| rest.next().map(String::as_str));
    Ok(((*long).to_owned(), Some(value.ok_or_else(|| Error::Failed(format!("{name} needs a value")))?.to_owned())))
}

fn uncontrollable(word: &str) -> Error {
    Error::refused(
        ErrorCode::Unsupported,
        format!("Codex cannot be controlled with {word}; leave it out, or run `codex` itself"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Arguments> {
        Arguments::parse(&line.split(' ').map(String::from).collect::<Vec<_>>())
    }

    #[test]
    fn each_half_gets_what_it_obeys() {
        let args = parse("-m exec -ctui.a=1 --add-dir=x fork --config b=2 -s=read-only --new T -- -go").unwrap();
        assert_eq!(args.for_server(), ["--config=tui.a=1", "--config=b=2"]);
        let opening = "fork --model=exec --config=tui.a=1 --config=b=2 --sandbox=read-only --new -- T -go";
        assert_eq!(args.for_opening_ui().join(" "), opening);
        assert_eq!(args.for_joining_ui("U"), ["resume", "--config=tui.a=1", "U"]);
    }

    #[test]
    fn a_word_is_a_command_only_in_first_place() {
        assert_eq!(parse("-- exec").unwrap().prompt.as_deref(), Some("exec"));
        let last = parse("resume --last review").unwrap();
        assert_eq!((last.thread, last.prompt.as_deref()), (None, Some("review")));
    }

    #[test]
    fn what_opens_no_session_of_ours_is_refused() {
        for line in ["-m m exec hi", "--remote=unix://", "--worktree", "-h"] {
            assert_eq!(parse(line).unwrap_err().code(), Some(&ErrorCode::Unsupported), "{line}");
        }
        assert_eq!(parse("-m").unwrap_err().to_string(), "-m needs a value");
    }
}
