//! The threads that call the back end, and what they report.

use std::collections::HashMap;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossterm::event::Event;
use longhouse::{Longhouse, Quota, Result, SessionId, Status, Wall};
use longhouse_core::Summary;

use super::commands::Done;
use super::detail::{Content, Subject};
use super::finder::{Item, Source};
use crate::context::Context;
use crate::output::Diverted;

const RECONNECT: Duration = Duration::from_secs(2);
const MAX_REST: Duration = Duration::from_millis(500);

pub(super) enum Message {
    Input(Event),
    Signal(i32),
    Diverted(Diverted),
    /// The wall or some session may have changed.
    Changed,
    Wall(Result<Vec<Status>>),
    Quota(Vec<Quota>),
    /// A session's last reply, as of this summary.
    Reply(SessionId, Box<Summary>, Option<String>),
    /// With the session's status, if that was asked for.
    Detail(Subject, Result<Content>, Option<Box<Status>>),
    /// What this query found.
    Found(Source, String, Result<Vec<Item>>),
    Done(Box<Done>),
}

type Job = Box<dyn FnOnce(&Longhouse) -> Message + Send>;

/// A thread that reads. Of the jobs that wait for it, it does only the newest.
pub(super) struct Reader(Sender<Job>);

impl Reader {
    /// One that `rests` after each job takes at most half of a core, unless its jobs are slow.
    fn start(longhouse: Longhouse, messages: Sender<Message>, rests: bool) -> Self {
        let (sender, jobs) = mpsc::channel::<Job>();
        thread::spawn(move || {
            while let Ok(oldest) = jobs.recv() {
                let (job, began) = (jobs.try_iter().last().unwrap_or(oldest), Instant::now());
                if messages.send(job(&longhouse)).is_err() {
                    return;
                }
                if rests {
                    thread::sleep(began.elapsed().min(MAX_REST));
                }
            }
        });
        Self(sender)
    }

    pub(super) fn ask(&self, job: impl FnOnce(&Longhouse) -> Message + Send + 'static) {
        let _ = self.0.send(Box::new(job));
    }
}

/// No read catches up. The listener does, or else the host's own watcher.
pub(super) struct Workers {
    pub(super) wall: Reader,
    pub(super) quota: Reader,
    pub(super) replies: Reader,
    pub(super) detail: Reader,
    pub(super) finder: Reader,
    longhouse: Longhouse,
    messages: Sender<Message>,
    /// The latest command of each session whose commands keep their order.
    latest: HashMap<SessionId, JoinHandle<()>>,
}

impl Workers {
    pub(super) fn new(context: &Context, messages: Sender<Message>) -> Self {
        let as_it_is = context.without_catch_up();
        let reader = |rests| Reader::start(as_it_is.clone(), messages.clone(), rests);
        Self {
            wall: reader(true),
            quota: reader(true),
            replies: reader(true),
            detail: reader(false),
            finder: reader(false),
            longhouse: context.longhouse.clone(),
            messages,
            latest: HashMap::new(),
        }
    }

    /// Reports changes from now on, and outlasts a host that restarts.
    pub(super) fn listen(&self, wall: Wall) {
        let (longhouse, messages) = (self.longhouse.clone(), self.messages.clone());
        let report = move || messages.send(Message::Changed).is_ok();
        thread::spawn(move || {
            loop {
                // The first report covers what changed while nobody listened.
                if let Ok(mut changes) = longhouse.wall_changes(&wall) {
                    while report() && changes.wait().is_ok() {}
                }
                // Reading the wall then says what is wrong.
                if !report() {
                    return;
                }
                thread::sleep(RECONNECT);
            }
        });
    }

    /// Runs a command on a thread of its own, but `after` a session's earlier ones.
    pub(super) fn command(&mut self, after: Option<SessionId>, work: impl FnOnce(&Longhouse) -> Done + Send + 'static) {
        self.latest.retain(|_, command| !command.is_finished());
        let earlier = after.as_ref().and_then(|id| self.latest.remove(id));
        let (longhouse, messages) = (self.longhouse.clone(), self.messages.clone());
        let command = thread::spawn(move || {
            if let Some(earlier) = earlier {
                let _ = earlier.join();
            }
            let _ = messages.send(Message::Done(Box::new(work(&longhouse))));
        });
        self.latest.extend(after.map(|id| (id, command)));
    }
}
