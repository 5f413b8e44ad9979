//! Installing the hooks, reserving the chat and starting the terminal UI.

use camino::Utf8Path;
use longhouse_control::{Error, Program, Result, Run, Terminal};
use longhouse_core::{ErrorCode, Installation, NativeId};

use super::{hooks, is_uuid};
use crate::cursor::{create_chat, installation};

/// The oldest build that the reports cover.
const OLDEST: [u32; 3] = [2026, 2, 0];

/// With any of these set, it takes itself to have no terminal.
const CI_MARKERS: &[&str] = &["CI", "CONTINUOUS_INTEGRATION", "GITHUB_ACTIONS", "GITLAB_CI", "BUILDKITE"];

/// These switch off the terminal UI, or choose a chat whose id we would not know.
const UNCONTROLLABLE: &[&str] = &["-p", "--print", "--continue", "--new-session-id"];

pub(super) async fn start(run: &Run) -> Result<(NativeId, Terminal)> {
    let (named, theirs) = split_arguments(run.args())?;
    let missing = || Error::Failed("`cursor-agent` is not installed; install it, or set CURSOR_AGENT_PATH".into());
    let path = installation::Program::new(run.environment()).program().ok_or_else(missing)?;
    run.require_version(&path, OLDEST).await?;

    let chat = match (run.resumes(), named) {
        (Some(_), Some(_)) => return Err(refuse("--resume would open another chat; leave it out".into())),
        (Some(resumed), None) => resumed.clone(),
        (None, Some(named)) => run.take_over(&named).await.map(|()| named)?,
        (None, None) => reserve(&path, run.cwd()).await?,
    };
    run.bind(&chat).await?;
    hooks::install(run.environment().home(), &run.hook_command())?;
    let program = Program::new(path).without_env(CI_MARKERS);
    let terminal = run.spawn_terminal(&program.args(["--resume", chat.as_str()]).args(theirs))?;
    Ok((chat, terminal))
}

async fn reserve(program: &Utf8Path, folder: &Utf8Path) -> Result<NativeId> {
    let program = program.to_owned();
    let folder = folder.to_owned();
    let reserving = tokio::task::spawn_blocking(move || create_chat::run(&program, &folder));
    reserving.await.map_err(Error::of("a chat cannot be reserved"))?
}

/// The chat that the person named, and their other arguments.
fn split_arguments(args: &[String]) -> Result<(Option<NativeId>, Vec<String>)> {
    let mut named = None;
    let mut others = Vec::new();
    let mut args = args.iter();
    while let Some(arg) = args.next() {
        let (flag, joined) = arg.split_once('=').map_or((arg.as_str(), None), |(flag, value)| (flag, Some(value)));
        match flag {
            "--" => others.extend(std::iter::once(arg).chain(args.by_ref()).cloned()),
            "--resume" => {
                let id = joined.or_else(|| args.next().map(String::as_str)).filter(|id| is_uuid(id));
                named = Some(NativeId::new(id.ok_or_else(|| refuse("--resume needs a chat's id here".into()))?));
            }
            _ if UNCONTROLLABLE.contains(&flag) => {
                return Err(refuse(format!("Cursor cannot be controlled with {flag}; leave it out")));
            }
            _ => others.push(arg.clone()),
        }
    }
    Ok((named, others))
}

fn refuse(reason: String) -> Error {
    Error::refused(ErrorCode::Unsupported, reason)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CHAT: &str = "0b6f3c1e-52d7-4a90-8c11-7e2f9a4d6b35";

    fn split(line: &str) -> Result<(Option<NativeId>, Vec<String>)> {
        split_arguments(&line.split(' ').map(String::from).collect::<Vec<_>>())
    }

    #[test]
    fn only_a_chat_whose_id_is_known_is_opened() {
        let (named, others) = split(&format!("--force --resume {CHAT} -- --print")).unwrap();
        assert_eq!((named, others.join(" ")), (Some(NativeId::new(CHAT)), "--force -- --print".into()));
        for line in ["--resume", "--resume --force", "--continue", "-p hello"] {
            assert_eq!(split(line).unwrap_err().code(), Some(&ErrorCode::Unsupported), "{line}");
        }
    }
}
