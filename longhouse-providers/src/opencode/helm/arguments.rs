//! The arguments of `opencode`, shared out between its server, its UI and our first requests.

use longhouse_control::{Error, Result};
use longhouse_core::{ErrorCode, NativeId};

use crate::opencode::server::Choice;

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Arguments {
    pub(super) server: Vec<String>,
    pub(super) ui: Vec<String>,
    pub(super) choice: Choice,
    pub(super) session: Option<NativeId>,
    pub(super) continues: bool,
    pub(super) forks: bool,
    pub(super) prompt: Option<String>,
    pub(super) approves_all: bool,
}

impl Arguments {
    pub(super) fn parse(args: &[String]) -> Result<Self> {
        let mut parsed = Self::default();
        let mut args = args.iter();
        while let Some(arg) = args.next() {
            let (flag, joined) = arg.split_once('=').map_or((arg.as_str(), None), |(flag, value)| (flag, Some(value)));
            let mut value = || {
                let value = joined.or_else(|| args.next().map(String::as_str));
                value.map(str::to_owned).ok_or_else(|| refuse(format!("{flag} needs a value")))
            };
            // A switch is matched whole, so that `--auto=false` cannot switch it on.
            match (arg.as_str(), flag) {
                ("-c" | "--continue", _) => parsed.continues = true,
                ("--fork", _) => parsed.forks = true,
                ("--auto", _) => parsed.approves_all = true,
                ("--pure", _) => {
                    return Err(refuse(
                        "--pure would turn off the plugin that keeps the server's password from the agent; leave it out",
                    ));
                }
                ("--print-logs", _) => parsed.server.push(arg.clone()),
                ("--mini" | "--no-replay", _) => parsed.ui.push(arg.clone()),
                (_, "-s" | "--session") => parsed.session = Some(NativeId::new(value()?)),
                (_, "-m" | "--model") => parsed.choice.model = Some(value()?),
                (_, "--agent") => parsed.choice.agent = Some(value()?),
                (_, "--prompt") => parsed.prompt = Some(value()?),
                (_, "--log-level") => parsed.for_both(&format!("{flag}={}", value()?)),
                (_, "--replay-limit") => parsed.ui.push(format!("{flag}={}", value()?)),
                (_, "--port" | "--hostname" | "--mdns" | "--mdns-domain" | "--cors") => {
                    return Err(refuse(format!("the session's server is private, so {flag} cannot be given")));
                }
                _ if !arg.starts_with('-') => {
                    return Err(refuse(format!("`{arg}` is not an option; to work in a folder, launch from there")));
                }
                _ => return Err(refuse(format!("{arg} is not an option of OpenCode that Longhouse can pass on"))),
            }
        }
        if parsed.forks && !parsed.chooses_session() {
            return Err(refuse("--fork needs --continue or --session"));
        }
        if parsed.choice.model.as_ref().is_some_and(|model| !model.contains('/')) {
            return Err(refuse("give the model as provider/model; `opencode models` lists them"));
        }
        Ok(parsed)
    }

    pub(super) fn chooses_session(&self) -> bool {
        self.continues || self.session.is_some()
    }

    fn for_both(&mut self, arg: &str) {
        self.server.push(arg.into());
        self.ui.push(arg.into());
    }
}

fn refuse(reason: impl Into<String>) -> Error {
    Error::refused(ErrorCode::Unsupported, reason)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Arguments> {
        Arguments::parse(&line.split(' ').map(String::from).collect::<Vec<_>>())
    }

    #[test]
    fn each_option_goes_where_it_has_an_effect() {
        let parsed = parse("-m a/b=c --agent=plan --mini --log-level WARN -s ses_1 --fork --prompt -x").unwrap();
        assert_eq!(parsed.server, ["--log-level=WARN"]);
        assert_eq!(parsed.ui, ["--mini", "--log-level=WARN"]);
        assert_eq!(parsed.choice, Choice { agent: Some("plan".into()), model: Some("a/b=c".into()) });
        assert_eq!((parsed.session, parsed.prompt), (Some(NativeId::new("ses_1")), Some("-x".into())));
        assert!(parsed.forks && !parsed.approves_all);
    }

    #[test]
    fn what_cannot_be_honoured_is_refused() {
        for line in
            ["--hostname 0.0.0.0", "--mdns", "--pure", "--auto=false", "--fork", "-m bare", "--agent", "run", "--new"]
        {
            assert_eq!(parse(line).unwrap_err().code(), Some(&ErrorCode::Unsupported), "{line}");
        }
    }
}
