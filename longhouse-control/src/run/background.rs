//! The one writer of a session's background work.

use longhouse_core::control::{Background, Job, JournalEvent};

use super::{Run, Session};

/// A status shows this many finished jobs. The journal has them all.
const MAX_FINISHED_JOBS: usize = 50;

impl Run {
    /// Reports the background work of the bound session. It stands until the next report, or until
    /// the run leaves the session.
    pub fn report_background(&self, work: Background) {
        self.write_background(|session| {
            if session.background != work {
                session.background = work.clone();
                session.owner.note(JournalEvent::Background { work });
            }
        });
    }

    /// Reports the final status of a job. It changes no list: report the one that follows too.
    pub fn report_finished_job(&self, job: Job) {
        self.write_background(|session| {
            if !session.finished_jobs.contains(&job) {
                session.finished_jobs.retain(|earlier| earlier.id != job.id);
                session.finished_jobs.push(job.clone());
                session.finished_jobs.drain(..session.finished_jobs.len().saturating_sub(MAX_FINISHED_JOBS));
                session.owner.note(JournalEvent::JobFinished { job });
            }
        });
    }

    fn write_background(&self, write: impl FnOnce(&mut Session)) {
        self.with_session(|session| {
            #[cfg(feature = "qa-fault-injection")]
            if crate::fault::fires(crate::fault::BACKGROUND_WRITER, self.environment(), session.owner.id()) {
                return;
            }
            write(session);
        });
    }
}
