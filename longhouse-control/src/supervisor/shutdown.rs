//! The end of a run: no process is left, the end is on record, and those who wait are told.

use std::fs;
use std::time::Duration;

use longhouse_core::control::End;
use tokio::time::{sleep, timeout};

use super::{Supervisor, filled};
use crate::store::{self, Durability, LOG, OUTCOME};
use crate::wire::RunOutcome;
use crate::{Error, Result, process};

const WIND_DOWN: Duration = Duration::from_secs(3);

/// How long clients have to collect their last replies.
const FAREWELL: Duration = Duration::from_secs(5);

/// How long an ended run keeps its log. If it made no session, the request id of its launch goes then too.
const KEPT_FOR: Duration = Duration::from_hours(7 * 24);

const LAST_LINES: usize = 12;

impl Supervisor {
    /// `error` is why the driver could not start, if it could not.
    pub(super) async fn shut_down(&self, error: Option<Error>) -> Result<()> {
        let mut end = filled(&self.run.0.ending).await;
        let surface = self.surface.borrow().clone();
        if let Some(surface) = surface {
            timeout(WIND_DOWN, surface.wind_down()).await.ok();
        }
        let processes = self.run.state().processes.clone();
        let gone = process::end_all(&processes).await;
        let terminal = self.run.terminal();
        if let Some(terminal) = terminal.as_ref().filter(|_| gone) {
            terminal.closed().await;
        }

        let was_ready = self.run.state().was_ready;
        if let (End::Exited { code }, false) = (&end, was_ready) {
            let (provider, words) = (&self.run.0.order.provider, self.last_words());
            end = End::Failed { message: format!("{provider} exited with status {code} before it was ready{words}") };
        }
        let error = error.or_else(|| match &end {
            _ if was_ready => None,
            End::Failed { message } => Some(Error::Failed(message.clone())),
            _ => Some(Error::Failed("the run was ended before it was ready".into())),
        });
        let outcome = RunOutcome { error, session: self.run.with_session(|session| session.owner.id().clone()) };
        // With a process left, no end is written, and so the session cannot get a second owner.
        let session = self.run.state().session.take_if(|_| gone);
        let closed = session.map_or(Ok(()), |session| self.run.close(session, end));
        let written = store::write_json(&self.run.folder().join(OUTCOME), &outcome, Durability::Cached);
        self.outcome.send_replace(Some(outcome));

        let farewell = async {
            while !was_ready && terminal.as_ref().is_some_and(|terminal| terminal.awaits_first_viewer()) {
                sleep(Duration::from_millis(10)).await;
            }
            self.connections.subscribe().wait_for(|open| *open == 0).await.ok();
        };
        timeout(FAREWELL, farewell).await.ok();
        self.tidy();
        closed.and(written)
    }

    /// The end of the provider's screen, or else of its log, to follow an error message.
    pub(super) fn last_words(&self) -> String {
        let screen = self.run.terminal().map(|terminal| terminal.text()).filter(|text| !text.trim().is_empty());
        let log = || String::from_utf8_lossy(&fs::read(self.run.folder().join(LOG)).unwrap_or_default()).into_owned();
        let text = screen.unwrap_or_else(log);
        let lines: Vec<_> = text.lines().map(str::trim).filter(|line| line.contains(char::is_alphanumeric)).collect();
        let printable = |line: &&str| line.chars().filter(|c| !c.is_control()).take(200).collect::<String>();
        let last: Vec<_> = lines[lines.len().saturating_sub(LAST_LINES)..].iter().map(printable).collect();
        if last.is_empty() { String::new() } else { format!(". It said:\n{}", last.join("\n")) }
    }

    /// Deletes this run's socket and private files, and the logs of runs that ended long ago.
    fn tidy(&self) {
        let own = self.run.folder().read_dir_utf8().into_iter().flatten().flatten();
        for file in own.filter(|file| ![LOG, OUTCOME].contains(&file.file_name())) {
            fs::remove_file(file.path()).ok();
        }
        for run in self.run.0.order.store.runs().read_dir_utf8().into_iter().flatten().flatten() {
            let ended = run.path().join(OUTCOME).metadata().and_then(|file| file.modified());
            if ended.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > KEPT_FOR)) {
                let outcome = store::read_json::<RunOutcome>(&run.path().join(OUTCOME)).ok().flatten();
                let session = outcome.and_then(|outcome| outcome.session);
                if session.is_some_and(|id| self.run.0.order.store.session(&id).is_dir()) {
                    fs::remove_file(run.path().join(LOG)).ok();
                } else {
                    fs::remove_dir_all(run.path()).ok();
                }
            }
        }
    }
}
