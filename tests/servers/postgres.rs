//! A PostgreSQL server on loopback, in a temporary folder.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use longhouse_store::Database;
use tempfile::TempDir;

use crate::world::wait_until;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub(crate) struct Postgres {
    port: u16,
    server: Option<Child>,
    folder: TempDir,
}

impl Postgres {
    pub(crate) fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        if fs::metadata(&folder).unwrap().uid() == 0 {
            chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut postgres = Self { port, server: None, folder };
        let made = postgres
            .program("initdb")
            .args(["--auth=trust", "--username=test", "--encoding=UTF8", "--no-sync"])
            .output()
            .unwrap();
        assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
        postgres.restart();
        postgres
    }

    pub(crate) fn url(&self) -> String {
        format!("postgres://test@127.0.0.1:{}/postgres", self.port)
    }

    /// Ends it as a crash would: with no checkpoint, and in the middle of any transaction.
    pub(crate) fn crash(&mut self) {
        if let Some(mut server) = self.server.take() {
            Command::new("kill").args(["-QUIT", &server.id().to_string()]).status().unwrap();
            server.wait().unwrap();
        }
    }

    pub(crate) fn restart(&mut self) {
        let mut server = self.program("postgres");
        server.args(["-h", "127.0.0.1", "-k", "", "-p", &self.port.to_string()]).stderr(Stdio::null());
        self.server = Some(server.spawn().unwrap());
        wait_until("PostgreSQL answers", || Database::postgres(&self.url()).is_ok());
    }

    fn program(&self, name: &str) -> Command {
        let versions = fs::read_dir("/usr/lib/postgresql").expect("Debian's `postgresql` should be installed");
        let latest: PathBuf = versions.map(|version| version.unwrap().path()).max().unwrap();
        let (mut command, owner) = (Command::new(latest.join("bin").join(name)), fs::metadata(&self.folder).unwrap());
        command.env_clear().env("PGDATA", self.folder.path().join("data")).current_dir(&self.folder);
        command.uid(owner.uid()).gid(owner.gid());
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}
