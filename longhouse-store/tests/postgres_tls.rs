//! TLS to a real PostgreSQL server. It is on loopback, whatever name a URL gives it.
#![cfg(test)]

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use longhouse_store::Database;
use tempfile::TempDir;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

struct Server {
    port: u16,
    process: Child,
    folder: TempDir,
}

fn command(folder: &Path, program: &str, words: &str) -> Command {
    let versions = fs::read_dir("/usr/lib/postgresql").expect("Debian's `postgresql` should be installed");
    let programs = versions.map(|version| version.unwrap().path().join("bin")).max().unwrap();
    let (mut command, owner) = (Command::new(program), fs::metadata(folder).unwrap());
    command.env_clear().env("PATH", format!("{}:/usr/bin", programs.display())).env("PGDATA", "data");
    command.args(words.split_whitespace()).current_dir(folder).uid(owner.uid()).gid(owner.gid());
    command
}

impl Server {
    /// It shows `certificate`, which is `issued` or `own`, or else has no TLS.
    fn start(certificate: Option<&str>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        if fs::metadata(&folder).unwrap().uid() == 0 {
            chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let run = |program, words: &str| {
            let ran = command(folder.path(), program, words).output().unwrap();
            assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
        };
        let named = "-addext subjectAltName=DNS:db.test";
        let issued = format!("{named} -addext basicConstraints=CA:FALSE -CA authority.pem -CAkey authority.key");
        for (name, more) in [("authority", ""), ("stranger", ""), ("own", named), ("issued", &issued)] {
            let key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes";
            run("openssl", &format!("req -x509 {key} -subj /CN={name} -keyout {name}.key -out {name}.pem {more}"));
        }
        run("initdb", "--auth=trust --username=test --no-sync");

        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let tls = certificate.map(|name| format!("-l -c ssl_cert_file=../{name}.pem -c ssl_key_file=../{name}.key"));
        let words = format!("-h 127.0.0.1 -p {port} -c unix_socket_directories= {}", tls.unwrap_or_default());
        let process = command(folder.path(), "postgres", &words).stderr(Stdio::null()).spawn().unwrap();
        let (server, began) = (Self { port, process, folder }, Instant::now());
        while server.is_encrypted("127.0.0.1", "sslmode=disable").is_err() {
            assert!(began.elapsed() < Duration::from_secs(120), "PostgreSQL did not start");
            std::thread::sleep(Duration::from_millis(20));
        }
        server
    }

    fn is_encrypted(&self, host: &str, query: &str) -> Result<bool, String> {
        let query = query.replace("sslrootcert=", &format!("sslrootcert={}/", self.folder.path().display()));
        let url = format!("postgres://test@{host}:{}/postgres?hostaddr=127.0.0.1&{query}", self.port);
        let database = Database::postgres(&url).map_err(|error| error.to_string())?;
        Ok(database.one("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()", (), |row| row.get(0)).unwrap())
    }

    #[track_caller]
    fn assert_refused(&self, host: &str, query: &str, complaint: &str) {
        let outcome = self.is_encrypted(host, query);
        assert!(outcome.as_ref().is_err_and(|error| error.contains(complaint)), "{host} {query}: {outcome:?}");
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        Command::new("kill").args(["-QUIT", &self.process.id().to_string()]).status().unwrap();
        self.process.wait().unwrap();
    }
}

#[test]
#[ignore = "needs PostgreSQL and OpenSSL"]
fn plain_text_is_used_only_on_loopback_or_where_the_url_asks_for_it() {
    let server = Server::start(None);
    assert_eq!(server.is_encrypted("localhost", ""), Ok(false));
    assert_eq!(server.is_encrypted("db.test", "sslmode=disable"), Ok(false));
    for (host, query) in [("db.test", ""), ("db.test", "sslmode=prefer"), ("localhost", "sslmode=verify-full")] {
        server.assert_refused(host, query, "`sslmode=disable`");
    }
}

#[test]
#[ignore = "needs PostgreSQL and OpenSSL"]
fn the_certificate_and_its_name_are_checked_against_sslrootcert() {
    for (shown, root) in [("issued", "authority"), ("own", "own")] {
        let (server, trusting) = (Server::start(Some(shown)), format!("sslmode=verify-full&sslrootcert={root}.pem"));
        assert_eq!(server.is_encrypted("db.test", &trusting), Ok(true));
        server.assert_refused("other.test", &trusting, "not valid for name");
        server.assert_refused("db.test", "sslmode=verify-full&sslrootcert=stranger.pem", "invalid peer certificate");
        server.assert_refused("db.test", "", "`sslrootcert=FILE`");
        server.assert_refused("db.test", "sslrootcert=absent.pem", "absent.pem");
    }
}
