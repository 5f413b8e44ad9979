//! Admitting a turn, claiming it, and starting its provider.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use camino::Utf8PathBuf;
use longhouse_core::control::{Binding, End, Mode};
use longhouse_core::{Environment, NativeId, SessionId};

use super::files::{ERRORS, OUTPUT, TurnClaim, TurnFolder, TurnSpec};
use super::monitor::Monitor;
use super::provider::console_of;
use super::request::Choices;
use super::{Thread, TurnCommand, TurnContext};
use crate::helper::{DIALOGUE, RUN_VARIABLE};
use crate::ownership::Lock;
use crate::store::{self, Store};
use crate::{Driver, Error, ProcessIdentity, Program, Result, driver, own_program};

/// A shell script that waits for a line from the monitor, and then execs the provider with the prompt
/// as its input. So the process is on record before it can act, and never acts if the monitor dies first.
const START_WHEN_RECORDED: &str = r#"read -r _ && prompt=$1 && shift && exec "$@" <"$prompt""#;

/// A turn that is claimed, and has not been started.
pub(super) struct Claimed {
    pub(super) claim: TurnClaim,
    pub(super) program: Program,
    pub(super) lock: Option<Lock>,
}

/// After an error nothing is claimed, so the request id is still free.
pub(super) async fn claim(
    driver: &dyn Driver,
    environment: &Environment,
    folder: &TurnFolder,
    mut spec: TurnSpec,
) -> Result<Claimed> {
    let store = spec.store.clone();
    let machine = spec.machine.clone();
    let provider = spec.provider.clone();
    let binding = |native: &NativeId| Binding::new(&machine, provider.clone(), native.clone());
    let take = async |session: Binding| Lock::acquire(&store, &session.id, End::Lost).await.map(|lock| (session, lock));

    let mut held = None;
    match &spec.thread {
        Thread::New => {}
        Thread::Continue(native) => {
            held = Some(take(binding(native)).await?);
            driver::require_resumable(driver, environment, native)?;
        }
        Thread::Fork(native) => driver::require_state(driver, environment, native)?,
    }
    if let Some(earlier) = spec.thread.earlier() {
        let kept: Choices = store::read_json(&choices_file(&store, &binding(earlier).id))?.unwrap_or_default();
        spec.choices = Choices { agent: spec.choices.agent.or(kept.agent), model: spec.choices.model.or(kept.model) };
    }
    spec.kept.folder = spec.thread.earlier().map(|_| spec.cwd.clone());
    spec.kept.note_profile(driver, environment, &spec.cwd);
    spec.args = spec.kept.begin_run(driver, Mode::Console, spec.choices.agent.as_deref(), &spec.args, &spec.cwd);
    let TurnCommand { mut program, pinned, is_dialogue } =
        console_of(driver)?.invocation(&TurnContext { spec: &spec, environment, folder })?;
    let executable = program.path.clone();
    if is_dialogue {
        program = Program::new(own_program()?).args([DIALOGUE, folder.path.as_str()]);
    }
    if let (None, Some(native)) = (&held, &pinned) {
        held = Some(take(binding(native)).await?);
    }

    let (session, lock) = held.unzip();
    let claim = TurnClaim {
        spec,
        output: folder.path.join(OUTPUT),
        errors: folder.path.join(ERRORS),
        executable,
        session,
        confirmed: false,
        processes: Vec::new(),
    };
    folder.save_first_claim(&claim)?;
    Ok(Claimed { claim, program, lock })
}

pub(super) fn choices_file(store: &Store, session: &SessionId) -> Utf8PathBuf {
    store.session(session).join("choices.json")
}

/// The agent that a session's Console turns have chosen.
pub(crate) fn chosen_agent(store: &Store, session: &SessionId) -> Result<Option<String>> {
    Ok(store::read_json::<Choices>(&choices_file(store, session))?.and_then(|choices| choices.agent))
}

impl Monitor {
    pub(super) fn spawn(&mut self, program: &Program, lock: Option<Lock>) -> Result<()> {
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", START_WHEN_RECORDED, "sh", self.folder.prompt().as_str(), program.path.as_str()])
            .args(&program.args);
        for name in program.unset.iter().map(String::as_str).chain([RUN_VARIABLE]) {
            command.env_remove(name);
        }
        let cwd = &self.claim.spec.cwd;
        command.envs(program.set.iter().cloned()).env("PWD", cwd).current_dir(cwd).process_group(0);
        command.stdout(store::open_for_append(&self.claim.output)?).stderr(store::open_for_append(&self.claim.errors)?);
        let mut child = command.stdin(Stdio::piped()).spawn().map_err(Error::of("/bin/sh cannot be started"))?;
        let mut go_ahead = child.stdin.take().ok_or_else(|| Error::Failed("the provider has no input".into()))?;

        let identity = ProcessIdentity::of(child.id()).map_err(Error::of("the provider cannot be identified"))?;
        self.claim.processes.push(identity);
        self.child = Some(child);
        if let Some((lock, session)) = lock.zip(self.claim.session.clone()) {
            self.own(lock, session)?;
        }
        self.folder.save(&self.claim)?;
        go_ahead.write_all(b"\n").map_err(Error::of("the provider cannot be started"))
    }
}
