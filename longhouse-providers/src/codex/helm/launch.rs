//! Starting the server, and the first thread on it.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use camino::Utf8Path;
use longhouse_control::{Error, Pipes, Program, Result, Run};
use longhouse_core::{ErrorCode, NativeId};
use serde_json::{Value, json};

use super::arguments::Arguments;
use super::link::{self, Socket};
use super::relay;
use super::session::Session;
use super::settings::Settings;
use super::ui::Ui;
use crate::common::json::text;
use crate::common::uuid::is_uuid;

/// The protocol is experimental, and only this release's has been tried.
pub(super) const OLDEST: [u32; 3] = [0, 177, 0];

/// Inherited from another Codex, these would describe its session and sandbox as ours.
const NESTING_MARKERS: &[&str] = &["CODEX_THREAD_ID", "CODEX_SESSION_ID"];

/// A thread that we load ourselves: there is no UI, or it would ignore the person's options.
struct ThreadRequest {
    method: &'static str,
    params: Value,
}

pub(super) async fn start(run: Run) -> Result<Arc<Session>> {
    let args = Arguments::parse(run.args())?;
    let settings = Settings::new(&run, &args)?;
    let opening = opening(&run, &args, &settings).await?;
    let path = run.find_program("codex")?;
    run.require_version(&path, OLDEST).await?;

    let server = run.socket_path("server.sock");
    let listener = relay::listen(&run)?;
    let codex = Program::new(path).without_env(NESTING_MARKERS);
    let serve = codex.clone().args(["app-server", "--listen", &format!("unix://{server}")]).args(args.for_server());
    let Pipes { mut stdout, .. } = run.spawn(&serve)?;
    tokio::spawn(async move { tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await });

    let (link, transport) = link::pair();

    let session = Session::new(run, link, settings, Ui { program: codex.auxiliary(), args, server: OnceLock::new() });
    if opening.is_none() {
        // It starts beside the server, and waits at the relay.
        session.start_ui(session.ui.args.for_opening_ui())?;
    }
    let socket = connect_when_listening(&server).await;
    let listening = session.clone();
    tokio::spawn(async move { transport.run(socket, |message| listening.handle_message(message)).await });
    session.link.initialize().await.map_err(Error::of("Codex's app-server did not greet us"))?;
    // The server leaves a link in our folder, and its own socket outlasts that folder.
    let server = session.ui.server.get_or_init(|| server.read_link_utf8().unwrap_or(server));
    tokio::spawn(relay::serve(listener, server.clone(), session.clone()));
    if let Some(opening) = opening {
        open(&session, opening).await?;
    }
    Ok(session)
}

async fn opening(run: &Run, args: &Arguments, settings: &Settings) -> Result<Option<ThreadRequest>> {
    let named = args.thread.as_deref().filter(|thread| is_uuid(thread)).map(NativeId::new);
    let (method, thread) = match (run.resumes(), args.command.as_deref(), named) {
        (Some(_), Some(command), _) => {
            return Err(Error::refused(
                ErrorCode::Unsupported,
                format!("{command} would open another session; leave it out"),
            ));
        }
        (Some(resumed), None, _) => ("thread/resume", Some(resumed.clone())),
        (None, Some("resume"), Some(named)) => {
            run.take_over(&named).await?;
            ("thread/resume", Some(named))
        }
        _ if !run.is_detached() => return Ok(None),
        (None, None, _) => ("thread/start", None),
        (None, Some(_), Some(named)) => ("thread/fork", Some(named)),
        (None, Some(command), None) => {
            let reason = format!("with no terminal to choose in, {command} needs the thread's id");
            return Err(Error::refused(ErrorCode::Unsupported, reason));
        }
    };
    let mut params = settings.thread_params(run, args)?;
    if let Some(thread) = thread {
        params["threadId"] = json!(thread);
        params["excludeTurns"] = json!(true);
        if params["cwd"].is_null() {
            params["cwd"] = json!(run.cwd());
        }
    }
    Ok(Some(ThreadRequest { method, params }))
}

/// If the server exits or hangs instead, the supervisor ends the run.
async fn connect_when_listening(address: &Utf8Path) -> Socket {
    loop {
        match link::connect(address).await {
            Ok(socket) => return socket,
            Err(_) => tokio::time::sleep(Duration::from_millis(5)).await,
        }
    }
}

async fn open(session: &Session, ThreadRequest { method, params }: ThreadRequest) -> Result<()> {
    let Session { run, link, ui, .. } = session;
    if run.is_detached() {
        // Signed out, the server takes prompts and fails each. In a terminal the UI offers to sign in.
        let account = link.call("account/read", json!({})).await.unwrap_or_default();
        if account["requiresOpenaiAuth"] == true && account["account"].is_null() {
            return Err(Error::Failed("Codex is not signed in; run `codex login`".into()));
        }
    }
    let opened = link.call(method, params).await.map_err(Error::of("Codex could not open the session"))?;
    let thread = text(&opened["thread"]["id"]);
    session.follow(thread, method == "thread/start").await?;
    if !run.is_detached() {
        session.start_ui(ui.args.for_joining_ui(thread))?;
    }
    if let Some(prompt) = &ui.args.prompt {
        let images = ui.args.values("--image").flat_map(|files| files.split(','));
        let images = images.map(|file| json!({"type": "localImage", "path": run.cwd().join(file)}));
        let input: Vec<_> = images.chain([json!({"type": "text", "text": prompt})]).collect();
        let started = session.start_turn(json!({"threadId": thread, "input": input})).await;
        started.map_err(Error::of("Codex did not take the prompt"))?;
    }
    Ok(())
}
