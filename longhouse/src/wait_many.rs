//! Waiting for several sessions at once.

use std::collections::BTreeSet;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use crate::{Error, ErrorCode, ErrorKind, GetSession, Longhouse, Result, SessionId, Status, Until};

/// The longest that a thread goes on waiting after its caller has returned.
const SLICE: Duration = Duration::from_secs(10);

/// The place of a session among those asked for, and what came of waiting for it.
type Arrival = (usize, Result<Status>);

impl Longhouse {
    /// Waits until each session has met one of the conditions, and gives each status as it was then, in the order
    /// asked. It is refused as soon as one's run ends first.
    pub fn wait_for_all(&self, ids: &[String], until: &[Until], timeout: Option<Duration>) -> Result<Vec<Status>> {
        let ids = self.distinct(ids)?;
        let waiting = self.start_waiting(&ids, until, timeout)?;
        let arrived = waiting.arrivals.iter().map(|(place, status)| Ok((place, status?)));
        let mut statuses = arrived.collect::<Result<Vec<_>>>()?;
        statuses.sort_by_key(|(place, _)| *place);
        Ok(statuses.into_iter().map(|(_, status)| status).collect())
    }

    /// Waits until one session meets one of the conditions, and gives all that then do, in the order asked.
    ///
    /// A session whose run ends first is logged and left out. It is refused once all have ended.
    pub fn wait_for_any(&self, ids: &[String], until: &[Until], timeout: Option<Duration>) -> Result<Vec<Status>> {
        let ids = self.distinct(ids)?;
        let waiting = self.start_waiting(&ids, until, timeout)?;
        for (arrived, (place, status)) in waiting.arrivals.iter().enumerate() {
            let first = match status {
                Err(error) if matches!(error.code, ErrorCode::Ended | ErrorCode::Moved) && arrived + 1 < ids.len() => {
                    tracing::warn!("{error}");
                    continue;
                }
                status => status?,
            };
            let status_if_met = |id: &SessionId| {
                if *id == ids[place] {
                    Some(first.clone())
                } else {
                    self.wait_until(id, until, Some(Duration::ZERO)).ok()
                }
            };
            return Ok(ids.iter().filter_map(status_if_met).collect());
        }
        Err(Error::invalid("give at least one session"))
    }

    fn distinct(&self, names: &[String]) -> Result<Vec<SessionId>> {
        let mut ids = names.iter().map(|id| Ok(self.session(GetSession::new(id))?.id)).collect::<Result<Vec<_>>>()?;
        let mut seen = BTreeSet::new();
        ids.retain(|id| seen.insert(id.clone()));
        Ok(ids)
    }

    /// Each session has a thread, so that a state which soon passes is not missed.
    fn start_waiting(&self, ids: &[SessionId], until: &[Until], timeout: Option<Duration>) -> Result<Waiting> {
        let (sender, arrivals) = mpsc::channel();
        let (interest, began) = (Arc::new(()), Instant::now());
        for (place, id) in ids.iter().cloned().enumerate() {
            let (longhouse, until, sender) = (self.clone(), until.to_vec(), sender.clone());
            let interest = Arc::downgrade(&interest);
            thread::Builder::new().name("wait".into()).spawn(move || {
                while interest.strong_count() > 0 {
                    let left = timeout.map_or(Duration::MAX, |timeout| timeout.saturating_sub(began.elapsed()));
                    match longhouse.wait_until(&id, &until, Some(left.min(SLICE))) {
                        Err(error) if error.kind == ErrorKind::TimedOut && left > SLICE => {}
                        status => return drop(sender.send((place, status.map_err(|error| about(&id, error))))),
                    }
                }
            })?;
        }
        Ok(Waiting { arrivals, _interest: interest })
    }
}

/// Dropping it stops the threads.
struct Waiting {
    arrivals: mpsc::Receiver<Arrival>,
    _interest: Arc<()>,
}

fn about(id: &SessionId, mut error: Error) -> Error {
    error.message = format!("{id}: {}", error.message);
    error
}
