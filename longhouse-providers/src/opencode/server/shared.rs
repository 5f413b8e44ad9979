//! The one server for work outside any run. Whoever needs it first starts it, the others share it,
//! and it ends when the last is done.
//!
//! ```text
//! users.lock    shared by all who use it; its starter takes it alone before ending it
//! start.lock    held while one is looked for or started
//! server.json   its port, password and process
//! failure       why the last start failed
//! ```

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::process::Stdio;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_control::{Error, Liveness, ProcessIdentity, Result};
use longhouse_core::{Environment, ErrorCode, Installation};
use serde::{Deserialize, Serialize};
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep, timeout};

use super::{Client, Password, SERVE, announced_port};
use crate::common::installation::OnPath;

const START_TIMEOUT: Duration = Duration::from_secs(60);
const HEALTH_TIMEOUT: Duration = Duration::from_secs(15);
const LOCK_TIMEOUT: Duration = Duration::from_secs(120);
const COOLDOWN: Duration = Duration::from_secs(30);

const RECORD: &str = "server.json";
const FAILURE: &str = "failure";
const LOG: &str = "log";

/// A shell script that runs the server, and kills its process group when its own input closes. That
/// happens however we exit, so no server is left behind.
const WATCHDOG: &str = r#""$0" "$@" </dev/null & exec >/dev/null; read -r _; kill -s KILL 0"#;

#[derive(Serialize, Deserialize)]
struct Record {
    port: u16,
    password: Password,
    #[serde(rename = "tether")]
    watchdog: ProcessIdentity,
}

pub(crate) struct SharedServer<'a> {
    environment: &'a Environment,
    folder: Utf8PathBuf,
}

impl<'a> SharedServer<'a> {
    pub(crate) fn new(environment: &'a Environment) -> Self {
        Self { environment, folder: environment.longhouse_home().join("opencode-server") }
    }

    /// A client of the server, if it is up. A port whose server has gone never gets the password.
    pub(crate) fn running(&self) -> Option<Client> {
        let Record { port, password, watchdog } =
            serde_json::from_slice(&fs::read(self.folder.join(RECORD)).ok()?).ok()?;
        (watchdog.liveness() == Liveness::Alive).then(|| Client::new(port, password, self.folder.as_str()))
    }

    /// Does `work` with the server, starting it if need be.
    pub(crate) async fn with<T>(&self, work: impl AsyncFnOnce(Client) -> Result<T>) -> Result<T> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder).map_err(Error::of(&self.folder))?;
        let user = self.lock("users.lock", File::try_lock_shared).await?;
        let starting = self.lock("start.lock", File::try_lock).await?;
        let (client, watchdog) = match self.running() {
            Some(client) => (client, None),
            None => self.start().await.map(|(client, watchdog)| (client, Some(watchdog)))?,
        };
        drop(starting);
        let done = work(client).await;
        drop(user);
        if let Some(mut watchdog) = watchdog {
            let _alone = self.lock("users.lock", File::try_lock).await;
            fs::remove_file(self.folder.join(RECORD)).ok();
            // Waiting closes its input.
            watchdog.wait().await.ok();
        }
        done
    }

    async fn start(&self) -> Result<(Client, Child)> {
        let missing = || Error::Failed("`opencode` is not on the PATH; install it, or add its folder".into());
        let program = OnPath::new("opencode", self.environment).program().ok_or_else(missing)?;
        let failure = self.folder.join(FAILURE);
        let since = failure.metadata().and_then(|file| file.modified()).ok().and_then(|at| at.elapsed().ok());
        if let Some(left) = since.and_then(|since| COOLDOWN.checked_sub(since)) {
            let why = fs::read_to_string(&failure).unwrap_or_default();
            return Err(Error::refused(
                ErrorCode::CoolingDown,
                format!("{why}; try again in {} s", left.as_secs() + 1),
            ));
        }

        let password = Password::random()?;
        let mut watchdog = self.spawn(&program, &password)?;
        match self.wait_until_healthy(&mut watchdog, password).await {
            Ok(client) => Ok((client, watchdog)),
            Err(error) => {
                watchdog.wait().await.ok();
                let why = format!("OpenCode's server failed to start: {error}");
                self.create(FAILURE)?.write_all(why.as_bytes())?;
                Err(Error::Failed(why))
            }
        }
    }

    fn spawn(&self, program: &Utf8Path, password: &Password) -> Result<Child> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", WATCHDOG, program.as_str()]).args(SERVE).current_dir(&self.folder).process_group(0);
        command.env_clear().envs(self.environment.variables()).envs(password.variables());
        command.env("HOME", self.environment.home()).env("PWD", &self.folder).env("NO_COLOR", "1");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(self.create(LOG)?);
        command.spawn().map_err(Error::of("/bin/sh cannot be started"))
    }

    /// Waits until the server is healthy, and then tells the others where it is.
    async fn wait_until_healthy(&self, watchdog: &mut Child, password: Password) -> Result<Client> {
        let (pid, output) =
            watchdog.id().zip(watchdog.stdout.take()).ok_or_else(|| Error::Failed("it is gone".into()))?;
        let port = timeout(START_TIMEOUT, announced_port(output)).await;
        let port = port.map_err(|_| Error::TimedOut(format!("it named no port in {START_TIMEOUT:?}")))?;
        let port = port.ok_or_else(|| Error::Failed(self.recent_output()))?;
        let client = Client::new(port, password.clone(), self.folder.as_str());
        client.check_health(HEALTH_TIMEOUT).await?;
        let record = Record { port, password, watchdog: ProcessIdentity::of(pid)? };
        serde_json::to_writer(self.create(RECORD)?, &record).map_err(Error::of(RECORD))?;
        Ok(client)
    }

    fn recent_output(&self) -> String {
        let log = fs::read_to_string(self.folder.join(LOG)).unwrap_or_default();
        let last = log.lines().map(str::trim).rfind(|line| !line.is_empty()).unwrap_or("it exited with no output");
        last.chars().filter(|c| !c.is_control()).take(200).collect()
    }

    async fn lock(&self, name: &str, attempt: fn(&File) -> Result<(), TryLockError>) -> Result<File> {
        let file = self.create(name)?;
        let deadline = Instant::now() + LOCK_TIMEOUT;
        loop {
            match attempt(&file) {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => sleep(Duration::from_millis(25)).await,
                Err(error) => return Err(Error::of(self.folder.join(name))(error)),
            }
        }
    }

    fn create(&self, name: &str) -> Result<File> {
        let path = self.folder.join(name);
        File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(&path)
            .map_err(Error::of(path))
    }
}
