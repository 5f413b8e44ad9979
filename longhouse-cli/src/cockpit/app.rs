//! All that the cockpit shows, and how messages and timers change it.

use std::collections::HashMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use longhouse::{
    GetQuota, GetStatus, Machine, Progress, Quota, Result, Session, SessionId, State, Status, TerminalExit, Wall,
};
use longhouse_control::AttachmentEnd;

use super::board::{self, Board};
use super::composer::{Composer, Draft};
use super::detail::{Detail, Subject, View};
use super::finder::{Finder, Item, Source};
use super::launcher::Launcher;
use super::notices::Notices;
use super::request::Request;
use super::successor::SuccessorChoice;
use super::workers::{Message, Workers};
use crate::context::{Context, Target};
use crate::failure::Failure;
use crate::output::Diverted;

/// Ages are shown in minutes, and quota windows end with no other sign.
const REFRESH: Duration = Duration::from_secs(60);
const RETRY: Duration = Duration::from_secs(2);
const QUOTA_REST: Duration = Duration::from_secs(10);
/// An import that is over sooner than this is not shown.
const IMPORT_DELAY: Duration = Duration::from_millis(300);

/// What the loop that owns the terminal is to do.
pub(super) enum Next {
    Stay,
    Repaint,
    Attach(SessionId),
    Pick(SessionId),
    Leave,
    Fail(Failure),
}

/// What has the keys, in place of the list.
pub(super) enum Dialog {
    /// With its first line that is shown.
    Help(usize),
    Composer(Composer),
    Launcher(Launcher),
    Successor(SuccessorChoice),
    /// Says why a session takes no message. It takes the words that follow, which would otherwise act as keys.
    NoMessages(String),
    /// Asks whether to end this session, of this title.
    Terminate(SessionId, String),
}

pub(super) struct App {
    pub(super) workers: Workers,
    pub(super) machine: Machine,
    pub(super) is_remote: bool,
    /// What the demo says of itself. It must start no agent.
    pub(super) demo_notice: Option<&'static str>,
    /// `None` when it only picks a session for `resume`.
    wall: Option<Wall>,
    next_refresh: Instant,

    pub(super) board: Board,
    /// While there is one, it takes the wall's place.
    pub(super) finder: Option<Finder>,
    /// The status of a chosen session that is not on the wall.
    other_status: Option<Box<Status>>,
    /// The rows of the list that were drawn last.
    pub(super) rows_shown: Range<usize>,
    is_reading_reply: bool,

    pub(super) view: View,
    pub(super) is_zoomed: bool,
    pub(super) detail: Option<Detail>,
    pub(super) request: Option<Request>,
    pub(super) dialog: Option<Dialog>,
    pub(super) drafts: HashMap<SessionId, Draft>,
    pub(super) failed_form: Option<Launcher>,

    pub(super) notices: Notices,
    /// What the commands that are under way are doing.
    pub(super) under_way: Vec<String>,
    /// No key has been pressed since a launch or a resume, so the choice may move to its session.
    pub(super) awaits_start: bool,
    /// The person has asked to leave, and commands are still under way.
    pub(super) is_leaving: bool,
    /// Why the wall cannot be kept current.
    pub(super) trouble: Option<String>,
    /// When an import began, and its percentage.
    import: Option<(Instant, u64)>,
    pub(super) quota: Vec<Quota>,
    quota_asked: Option<Instant>,
}

impl App {
    pub(super) fn for_wall(context: &Context, workers: Workers, wall: Wall) -> Self {
        Self::new(context, workers, Some(wall))
    }

    pub(super) fn for_picking(context: &Context, workers: Workers, sessions: Vec<Session>) -> Self {
        let mut finder = Finder::new(Source::Sessions);
        finder.accept(Source::Sessions, "", Ok(sessions.into_iter().map(Item::new).collect()));
        Self { finder: Some(finder), ..Self::new(context, workers, None) }
    }

    fn new(context: &Context, workers: Workers, wall: Option<Wall>) -> Self {
        Self {
            workers,
            machine: context.machine.clone(),
            is_remote: matches!(context.target, Target::Host(_)),
            demo_notice: context.notice,
            wall,
            next_refresh: Instant::now(),
            board: Board::default(),
            finder: None,
            other_status: None,
            rows_shown: 0..0,
            is_reading_reply: false,
            view: View::Transcript,
            is_zoomed: false,
            detail: None,
            request: None,
            dialog: None,
            drafts: HashMap::new(),
            failed_form: None,
            notices: Notices::default(),
            under_way: Vec::new(),
            awaits_start: false,
            is_leaving: false,
            trouble: None,
            import: None,
            quota: Vec::new(),
            quota_asked: None,
        }
    }

    pub(super) fn only_picks(&self) -> bool {
        self.wall.is_none()
    }

    /// Whether keys go to a finder's query.
    pub(super) fn is_finding(&self) -> bool {
        self.finder.as_ref().is_some_and(|finder| !finder.is_open)
    }

    pub(super) fn session(&self) -> Option<&Session> {
        let Some(finder) = &self.finder else { return self.board.chosen().map(|row| &row.session) };
        let found = &finder.chosen()?.session;
        Some(self.status_of(&found.id).map_or(found, |status| &status.session))
    }

    pub(super) fn state(&self) -> Option<&State> {
        Some(&self.status_of(&self.session()?.id)?.state)
    }

    pub(super) fn status_of(&self, id: &SessionId) -> Option<&Status> {
        self.board.row(id).or(self.other_status.as_deref().filter(|status| status.session.id == *id))
    }

    pub(super) fn import_percent(&self) -> Option<u64> {
        self.import.filter(|(began, _)| began.elapsed() >= IMPORT_DELAY).map(|(_, percent)| percent)
    }

    pub(super) fn next_timer(&self) -> Instant {
        let detail = self.detail.as_ref().and_then(Detail::next_read);
        let others = [detail, self.request.as_ref().and_then(Request::seen_at), self.notices.next_expiry()];
        others.into_iter().flatten().fold(self.next_refresh, Instant::min)
    }

    /// Does what is due, and brings the detail and the request in line with the choice. A frame must follow.
    pub(super) fn advance(&mut self) {
        if self.next_refresh <= Instant::now() {
            self.refresh();
        }
        self.board.choose_awaited();
        self.notices.expire();
        self.advance_detail();
        self.align_request();
        self.request.iter_mut().for_each(Request::advance);
    }

    fn advance_detail(&mut self) {
        let Some(id) = self.session().map(|session| session.id.clone()) else { return self.detail = None };
        let hit = self.finder.as_ref().and_then(|finder| finder.chosen()?.hit.as_ref());
        if !self.detail.as_ref().is_some_and(|detail| detail.shows(&id, self.view, hit)) {
            self.detail = Some(Detail::new(id, self.view, hit.cloned()));
        }
        if let Some(subject) = self.detail.as_mut().and_then(Detail::start_read) {
            self.read_detail(subject);
        }
    }

    pub(super) fn read_detail(&self, subject: Subject) {
        let wants_status = !self.only_picks() && self.board.row(&subject.id).is_none();
        self.workers.detail.ask(move |longhouse| {
            let content = subject.read(longhouse);
            let status = wants_status.then(|| longhouse.status(GetStatus::new(&subject.id)).ok()).flatten();
            Message::Detail(subject, content, status.map(Box::new))
        });
    }

    /// A request that has gone or changed takes with it the record of having been seen.
    pub(super) fn align_request(&mut self) {
        let due = self.session().zip(self.state().and_then(Request::due)).filter(|_| !self.is_finding());
        let due = due.map(|(session, wait)| (&session.id, wait));
        if due != self.request.as_ref().map(|request| (&request.session, &request.wait)) {
            self.request = due.map(|(id, wait)| Request::new(id.clone(), wait.clone()));
        }
    }

    /// Call it once a frame has reached the terminal.
    pub(super) fn note_drawn(&mut self) {
        self.request.iter_mut().for_each(Request::note_drawn);
        if self.is_reading_reply || self.finder.is_some() || self.trouble.is_some() {
            return;
        }
        let shown = self.board.rows().get(self.rows_shown.clone()).unwrap_or_default().iter().map(|row| &row.session);
        // A busy session must not keep the others from being read once.
        let unread = shown.filter(|session| !self.board.has_current_reply_of(session));
        if let Some(session) = unread.min_by_key(|session| self.board.has_read_reply_of(&session.id)) {
            let (id, as_of) = (session.id.clone(), Box::new(session.summary.clone()));
            self.is_reading_reply = true;
            self.workers.replies.ask(move |longhouse| {
                let reply = board::read_last_reply(longhouse, &id);
                Message::Reply(id, as_of, reply)
            });
        }
    }

    pub(super) fn receive(&mut self, message: Message) -> Next {
        match message {
            Message::Input(event) => return self.press(&event),
            Message::Signal(signal) => return Next::Fail(Failure::by_signal(signal)),
            Message::Wall(wall) => return self.accept_wall(wall),
            Message::Done(done) => return self.finish(*done),
            Message::Changed => self.refresh(),
            Message::Quota(quota) => self.quota = quota,
            Message::Reply(id, as_of, reply) => {
                self.is_reading_reply = false;
                self.board.note_reply(id, as_of, reply);
            }
            Message::Detail(subject, content, status) => {
                self.other_status = status.or(self.other_status.take());
                if let Some(detail) = &mut self.detail {
                    detail.accept(&subject, content);
                }
            }
            Message::Found(source, query, found) => {
                if let Some(finder) = &mut self.finder {
                    finder.accept(source, &query, found);
                }
            }
            Message::Diverted(Diverted::Line { label, message }) if label == "warning" => self.notices.warn(message),
            Message::Diverted(Diverted::Line { message, .. }) => self.notices.note(message),
            Message::Diverted(Diverted::Progress(Progress::Importing(bytes) | Progress::Rebuilding(bytes))) => {
                let began = self.import.map_or_else(Instant::now, |(began, _)| began);
                self.import = Some((began, 100 * bytes.done / bytes.total.max(1)));
            }
            Message::Diverted(Diverted::Progress(_)) => self.import = None,
        }
        Next::Stay
    }

    pub(super) fn refresh(&mut self) {
        self.next_refresh = Instant::now() + REFRESH;
        if let Some(wall) = self.wall.clone() {
            self.workers.wall.ask(move |longhouse| Message::Wall(longhouse.wall(wall)));
        }
    }

    fn accept_wall(&mut self, wall: Result<Vec<Status>>) -> Next {
        let rows = match wall {
            Ok(rows) => rows,
            Err(error) if !self.board.is_loaded => return Next::Fail(error.into()),
            Err(error) => {
                (self.trouble, self.next_refresh) = (Some(error.to_string()), Instant::now() + RETRY);
                return Next::Stay;
            }
        };
        // Listening can start a long import, so it waits until there is something to show.
        if let Some(wall) = self.wall.clone().filter(|_| !self.board.is_loaded) {
            self.workers.listen(wall);
        }
        let was_cut_off = self.trouble.take().is_some();
        if was_cut_off {
            self.board.forget_missing_replies();
        }
        // Reading a long session costs too much to do whenever some other one changes.
        let before = self.session().and_then(|session| self.board.row(&session.id));
        if was_cut_off || !before.is_some_and(|row| !row.state.is_live() && rows.contains(row)) {
            self.detail.iter_mut().for_each(Detail::mark_stale);
        }
        self.board.replace(rows);
        if self.quota_asked.is_none_or(|at| at.elapsed() >= QUOTA_REST) {
            self.quota_asked = Some(Instant::now());
            self.workers.quota.ask(|longhouse| Message::Quota(longhouse.quota(GetQuota {}).unwrap_or_default()));
        }
        Next::Stay
    }

    pub(super) fn return_from_attachment(&mut self, exit: Result<TerminalExit>) {
        match exit.map(|exit| exit.departure) {
            Ok(AttachmentEnd::Displaced) => self.notices.note("another terminal has attached to the session"),
            Ok(AttachmentEnd::Lost) => self.notices.warn("the link to the session was lost"),
            Ok(_) => {}
            Err(error) => self.notices.error("cannot attach", &error),
        }
        self.request = None;
        self.refresh();
    }
}
