//! A database's owner, in a process of its own: within one process SQLite shares its locks and
//! its WAL index between connections, which would hide what a reader does to them.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStderr, Command, Stdio};

use camino::Utf8Path;

const DATABASE: &str = "LONGHOUSE_TEST_WRITER_DATABASE";

/// Dropping it kills the process, which leaves the WAL and its index behind.
pub(super) struct Writer {
    child: Child,
    answers: Lines<BufReader<ChildStderr>>,
}

impl Writer {
    pub(super) fn start(database: &Utf8Path) -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", "opencode::writer::serve", "--ignored", "--nocapture"]).env(DATABASE, database);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        Self { answers: BufReader::new(child.stderr.take().unwrap()).lines(), child }
    }

    /// Runs one line of SQL, which must succeed.
    pub(super) fn run(&mut self, sql: &str) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{sql}").unwrap();
        assert_eq!(self.answers.next().unwrap().unwrap(), "Ok(())", "{sql}");
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
#[ignore = "the body of the writer's process, which other tests start"]
fn serve() {
    let Ok(database) = std::env::var(DATABASE) else { return };
    let connection = rusqlite::Connection::open(database).unwrap();
    for sql in std::io::stdin().lines() {
        eprintln!("{:?}", connection.execute_batch(&sql.unwrap()));
    }
}
