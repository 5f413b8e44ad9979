//! The end of a run: no process is left, the end is on record, and those who wait are told.

use std::fs;
use std::time::Duration;

use longhouse_core::control::End;
use tokio::time::{sleep, timeout};

use super::{Supervisor, wait_for_value};
use crate::store::{self, Durability, LOG, OUTCOME};
use crate::wire::RunOutcome;
use crate::{Error, Result, logging, process};

const PREPARE_TO_STOP_TIMEOUT: Duration = Duration::from_secs(3);

/// How long clients have to collect their last replies.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);

/// How long an ended run keeps its log. If it made no session, the request id of its launch goes then too.
const KEPT_FOR: Duration = Duration::from_hours(7 * 24);

const LAST_LINES: usize = 12;

impl Supervisor {
    /// `error` is why the driver could not start, if it could not.
    pub(super) async fn shut_down(&self, error: Option<Error>) -> Result<()> {
        let mut end = wait_for_value(&self.run.shared.ending).await;
        let surface = self.surface.borrow().clone();
        if let Some(surface) = surface {
            timeout(PREPARE_TO_STOP_TIMEOUT, surface.prepare_to_stop()).await.ok();
        }
        let processes = self.run.state().processes.clone();
        let gone = process::end_all(&processes).await;
        let terminal = self.run.terminal();
        if let Some(terminal) = terminal.as_ref().filter(|_| gone) {
            terminal.closed().await;
        }

        let was_ready = self.run.state().was_ready;
        if let (End::Exited { code }, false) = (&end, was_ready) {
            let provider = &self.run.spec().provider;
            let words = self.recent_output();
            end = End::Failed { message: format!("{provider} exited with status {code} before it was ready{words}") };
        }
        let error = error.or_else(|| match &end {
            _ if was_ready => None,
            End::Failed { message } => Some(Error::Failed(message.clone())),
            _ => Some(Error::Failed("the run was ended before it was ready".into())),
        });
        log_end(&end, gone);
        let outcome = RunOutcome { error, session: self.run.with_session(|session| session.owner.id().clone()) };
        // With a process left, no end is written, and so the session cannot get a second owner.
        let session = self.run.state().session.take_if(|_| gone);
        let closed = session.map_or(Ok(()), |session| self.run.close(session, end));
        let written = store::write_json(&self.run.folder().join(OUTCOME), &outcome, Durability::Cached);
        self.outcome.send_replace(Some(outcome));

        let clients_done = async {
            while !was_ready && terminal.as_ref().is_some_and(|terminal| terminal.awaits_first_viewer()) {
                sleep(Duration::from_millis(10)).await;
            }
            self.connections.subscribe().wait_for(|open| *open == 0).await.ok();
        };
        timeout(DRAIN_TIMEOUT, clients_done).await.ok();
        self.clean_up();
        closed.and(written)
    }

    /// The end of the provider's screen, or else of its log, to append to an error message.
    pub(super) fn recent_output(&self) -> String {
        let screen = self.run.terminal().map(|terminal| terminal.text()).filter(|text| !text.trim().is_empty());
        let text = screen.unwrap_or_else(|| logging::provider_output(&self.run.folder().join(LOG)));
        let lines: Vec<_> = text.lines().map(str::trim).filter(|line| line.contains(char::is_alphanumeric)).collect();
        let printable = |line: &&str| line.chars().filter(|c| !c.is_control()).take(200).collect::<String>();
        let last: Vec<_> = lines[lines.len().saturating_sub(LAST_LINES)..].iter().map(printable).collect();
        if last.is_empty() { String::new() } else { format!(". It said:\n{}", last.join("\n")) }
    }

    /// Deletes this run's socket and private files, and the logs of runs that ended long ago.
    fn clean_up(&self) {
        let own = self.run.folder().read_dir_utf8().into_iter().flatten().flatten();
        for file in own.filter(|file| ![LOG, OUTCOME].contains(&file.file_name())) {
            fs::remove_file(file.path()).ok();
        }
        for run in self.run.spec().store.runs().read_dir_utf8().into_iter().flatten().flatten() {
            let ended = run.path().join(OUTCOME).metadata().and_then(|file| file.modified());
            if ended.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > KEPT_FOR)) {
                let outcome = store::read_json::<RunOutcome>(&run.path().join(OUTCOME)).ok().flatten();
                let session = outcome.and_then(|outcome| outcome.session);
                if session.is_some_and(|id| self.run.spec().store.session(&id).is_dir()) {
                    fs::remove_file(run.path().join(LOG)).ok();
                } else {
                    fs::remove_dir_all(run.path()).ok();
                }
            }
        }
    }
}

fn log_end(end: &End, processes_gone: bool) {
    match end {
        // Its message can quote the provider's screen, and so a prompt.
        End::Failed { .. } => tracing::info!(end = %"Failed", processes_gone, "run ended"),
        _ => tracing::info!(?end, processes_gone, "run ended"),
    }
}
