//! Commands to sessions, and what becomes of them. Every verdict is the back end's.

use longhouse::{
    Answer, CancelQueued, CarriedSession, Close, Interrupt, Longhouse, Result, Resume, ResumeAs, SendText, Session,
    SessionId, Steer, Terminate,
};
use longhouse_control::{Acted, random_uuid};
use longhouse_core::control::{Action, Mode, Receipt, WaitKind};

use super::app::{App, Dialog, Next};
use super::composer::{Composer, Draft, Purpose, Verb};
use super::editor::Editor;
use super::launcher::{Field, Launcher, launchable};
use super::successor::SuccessorChoice;
use crate::output::sessions;
use crate::output::text::fit;

const TITLE_WIDTH: usize = 32;

/// What the person says to a request.
pub(super) enum Choice {
    Allow,
    AllowAlways,
    Deny,
    /// By its index.
    Option(usize),
    /// An answer to a question, or else the reason for a refusal.
    Words(String),
}

/// A command that is over.
pub(super) struct Done {
    /// Its entry among the commands that are under way.
    doing: String,
    outcome: Result<Report>,
    /// What was typed for it, to be given back if it failed.
    typed: Option<Typed>,
}

enum Report {
    /// What to say.
    Succeeded(String),
    /// The provider has not confirmed it.
    Unconfirmed,
    /// A session runs now. It is sent this prompt.
    Started(Box<Session>, Option<String>),
    /// A session runs now in place of another.
    Carried(Box<CarriedSession>),
}

enum Typed {
    Message(SessionId, Draft),
    Form(Launcher),
}

impl Report {
    fn of(acted: &Acted, done: &str, title: &str) -> Self {
        let guards = if acted.guards.is_empty() { "" } else { "; guards changed the text: " };
        match acted.state {
            Receipt::Unconfirmed => Self::Unconfirmed,
            Receipt::Queued => Self::Succeeded(format!("queued: {title}{guards}{}", acted.guards.join(", "))),
            _ => Self::Succeeded(format!("{done}: {title}{guards}{}", acted.guards.join(", "))),
        }
    }
}

fn title_of(session: &Session) -> String {
    fit(&sessions::title(session), TITLE_WIDTH)
}

impl App {
    /// Starts `work`, `after` that session's earlier commands.
    fn start(
        &mut self,
        doing: String,
        after: Option<SessionId>,
        typed: Option<Typed>,
        work: impl FnOnce(&Longhouse) -> Result<Report> + Send + 'static,
    ) {
        self.under_way.push(doing.clone());
        self.workers.command(after, move |longhouse| Done { doing, outcome: work(longhouse), typed });
    }

    /// Like [`start`](Self::start), for work that puts a session on the wall.
    fn start_agent(
        &mut self,
        doing: String,
        after: Option<SessionId>,
        typed: Option<Typed>,
        work: impl FnOnce(&Longhouse) -> Result<Report> + Send + 'static,
    ) {
        if self.demo_notice.is_some() {
            return self.notices.refuse("the demo runs no agent");
        }
        (self.finder, self.awaits_start) = (None, true);
        self.start(doing, after, typed, work);
    }

    pub(super) fn finish(&mut self, Done { doing, outcome, typed }: Done) -> Next {
        if let Some(at) = self.under_way.iter().position(|entry| *entry == doing) {
            self.under_way.remove(at);
        }
        self.is_leaving &= matches!(outcome, Ok(Report::Succeeded(_) | Report::Started(..) | Report::Carried(_)));
        match outcome {
            Ok(Report::Succeeded(text)) => self.notices.note(text),
            Ok(Report::Unconfirmed) => self.notices.warn(format!("{doing}: unconfirmed; look before you repeat it")),
            Ok(Report::Started(session, prompt)) => {
                self.notices.note(format!("started: {}", title_of(&session)));
                self.board.awaited = self.awaits_start.then(|| session.id.clone());
                if let Some(text) = prompt {
                    self.deliver(session.id.clone(), title_of(&session), Verb::Queue, Draft { text, attempt: None });
                }
            }
            Ok(Report::Carried(carried)) => {
                // What matters most comes last in the notes, and a long notice is cut.
                let notes: Vec<_> = carried.notes.iter().rev().map(String::as_str).collect();
                self.notices.warn(format!("now in {}. {}", carried.session.summary.provider, notes.join(" ")));
                self.board.awaited = self.awaits_start.then(|| carried.session.id.clone());
            }
            Err(error) => {
                self.notices.error(&doing, &error);
                match typed {
                    Some(Typed::Message(id, draft)) => self.add_draft(id, draft),
                    Some(Typed::Form(form)) => self.failed_form = Some(form),
                    None => {}
                }
            }
        }
        self.refresh();
        if self.is_leaving && self.under_way.is_empty() { Next::Leave } else { Next::Stay }
    }

    /// The chosen session and its title, unless the verdict on `action` is against it. The person is then told why.
    fn target(&mut self, action: Option<Action>) -> Option<(SessionId, String)> {
        if let Some(Err(refusal)) = self.state().zip(action).map(|(state, action)| state.require(action)) {
            self.notices.refuse(refusal.to_string());
            return None;
        }
        self.session().map(|session| (session.id.clone(), title_of(session)))
    }

    /// Returns whether the request on the screen may be answered now, and otherwise says why not.
    fn may_answer(&mut self) -> bool {
        let reason = match &self.request {
            None => Some("this session asks nothing that can be answered here"),
            Some(request) if !request.wait.answerable => Some("this can be answered only at its terminal"),
            Some(request) => request.reason_to_wait(),
        };
        reason.inspect(|reason| self.notices.refuse(*reason)).is_none() && self.target(Some(Action::Answer)).is_some()
    }

    pub(super) fn answer(&mut self, choice: Choice) {
        if !self.may_answer() {
            return;
        }
        let (Some((id, title)), Some(request)) = (self.target(None), &mut self.request) else { return };
        let mut answer = Answer { wait: Some(request.wait.id.clone()), ..Answer::new(&request.session) };
        let mut words = None;
        match (choice, request.question()) {
            (Choice::Deny, _) => answer.allow = Some(false),
            (Choice::Words(reason), None) => (answer.allow, answer.reason) = (Some(false), Some(reason)),
            (Choice::Allow, None) => answer.allow = Some(true),
            (Choice::AllowAlways, None) => (answer.allow, answer.always) = (Some(true), true),
            (Choice::Words(text), Some(_)) => words = Some(text),
            (Choice::Allow, Some(_)) if request.picked().is_some() => words = request.picked(),
            (Choice::Option(index), Some(question)) if index < question.options.len() => match question.multiple {
                true => return request.toggle(index),
                false => words = Some(question.options[index].clone()),
            },
            _ => return self.notices.refuse("not answered: the keys are below the request"),
        }
        if let Some(words) = words {
            let Some(answers) = request.answer(words) else { return };
            answer.answers = Some(answers);
        }
        request.start_again();
        let done = match answer.allow {
            Some(true) => "allowed",
            Some(false) if request.wait.kind == WaitKind::Question => "dismissed",
            Some(false) => "denied",
            None => "answered",
        };
        self.start(format!("answering {title}"), Some(id), None, move |longhouse| {
            Ok(Report::of(&longhouse.answer(answer)?, done, &title))
        });
    }

    /// It opens despite a verdict that may change. That on a Shadow session never does.
    pub(super) fn compose(&mut self, verb: Verb) {
        let Some((session, title)) = self.target(None) else { return };
        let is_shadow = self.session().is_some_and(|session| session.mode == Mode::Shadow);
        if let Some(Err(refusal)) = self.state().filter(|_| is_shadow).map(|state| state.require(Action::Send)) {
            return self.dialog = Some(Dialog::NoMessages(refusal.to_string()));
        }
        let draft = self.drafts.remove(&session).unwrap_or_default();
        let editor = Editor::multiline(&draft.text);
        self.dialog =
            Some(Dialog::Composer(Composer { session, title, purpose: Purpose::Message(verb, draft), editor }));
    }

    pub(super) fn compose_answer(&mut self) {
        let (Some((session, title)), Some(request)) = (self.target(None), &self.request) else {
            self.notices.refuse("this session asks nothing, so this is a message");
            return self.compose(Verb::Send);
        };
        let purpose = Purpose::Answer(Box::new(request.wait.clone()));
        self.dialog = Some(Dialog::Composer(Composer { session, title, purpose, editor: Editor::multiline("") }));
    }

    pub(super) fn keep_as_draft(&mut self, composer: &Composer) {
        if matches!(composer.purpose, Purpose::Message(..)) && !composer.editor.text().trim().is_empty() {
            self.add_draft(composer.session.clone(), composer.draft());
        }
    }

    fn add_draft(&mut self, id: SessionId, mut draft: Draft) {
        if let Some(earlier) = self.drafts.remove(&id) {
            draft = Draft { text: format!("{}\n{}", earlier.text, draft.text), attempt: None };
        }
        self.drafts.insert(id, draft);
    }

    pub(super) fn submit(&mut self, mut composer: Composer) {
        let draft = composer.draft();
        let shown = self.request.as_ref().map(|request| (&request.session, &request.wait));
        match &composer.purpose {
            _ if draft.text.trim().is_empty() => {}
            Purpose::Message(verb, _) => return self.deliver(composer.session, composer.title, *verb, draft),
            Purpose::Answer(wait) if shown != Some((&composer.session, &**wait)) => {
                self.notices.refuse("not answered: that request is no longer pending, so this is now a message");
                composer.purpose = Purpose::Message(Verb::Send, draft);
            }
            Purpose::Answer(_) => {
                if self.may_answer() {
                    return self.answer(Choice::Words(draft.text));
                }
            }
        }
        self.dialog = Some(Dialog::Composer(composer));
    }

    fn deliver(&mut self, id: SessionId, title: String, verb: Verb, Draft { text, attempt }: Draft) {
        let earlier = attempt.filter(|(tried, _)| *tried == verb).map(|(_, request_id)| request_id);
        let request_id = earlier.or_else(|| random_uuid().ok());
        let draft = Draft { text: text.clone(), attempt: request_id.clone().map(|request_id| (verb, request_id)) };
        let (doing, done) = match verb {
            Verb::Send => ("sending to", "sent"),
            Verb::Queue => ("queueing for", "sent"),
            Verb::Steer => ("steering", "steered"),
        };
        let typed = Some(Typed::Message(id.clone(), draft));
        self.start(format!("{doing} {title}"), Some(id.clone()), typed, move |longhouse| {
            let acted = match verb {
                Verb::Steer => longhouse.steer(Steer { id: id.to_string(), text, request_id }),
                _ => longhouse.send(SendText { queue: verb == Verb::Queue, request_id, ..SendText::new(&id, text) }),
            };
            Ok(Report::of(&acted?, done, &title))
        });
    }

    pub(super) fn cancel_queued(&mut self) {
        let last = self.state().and_then(|state| state.held.last()).map(|held| held.request_id.to_string());
        let (Some((id, title)), Some(request_id)) = (self.target(None), last) else {
            return self.notices.refuse("nothing is queued for this session");
        };
        self.start(format!("cancelling the follow-up of {title}"), Some(id.clone()), None, move |longhouse| {
            longhouse.cancel_queued(CancelQueued { id: id.to_string(), request_id: Some(request_id) })?;
            Ok(Report::Succeeded(format!("cancelled the follow-up: {title}")))
        });
    }

    /// Like a terminate, it does not wait for earlier commands, which may be what hangs.
    pub(super) fn interrupt(&mut self) {
        let Some((id, title)) = self.target(Some(Action::Interrupt)) else { return };
        self.start(format!("interrupting {title}"), None, None, move |longhouse| {
            Ok(Report::of(&longhouse.interrupt(Interrupt::new(id))?, "interrupted", &title))
        });
    }

    pub(super) fn ask_to_terminate(&mut self) {
        self.dialog = self.target(Some(Action::Terminate)).map(|(id, title)| Dialog::Terminate(id, title));
    }

    pub(super) fn terminate(&mut self, id: SessionId, title: &str) {
        let title = title.to_owned();
        self.start(format!("terminating {title}"), None, None, move |longhouse| {
            Ok(Report::of(&longhouse.terminate(Terminate::new(id))?, "terminated", &title))
        });
    }

    /// Closing dismisses a durable question, so a session that waits is left alone, like one that runs.
    pub(super) fn close(&mut self) {
        if self.state().is_none_or(|state| state.is_live() || state.is_waiting()) {
            return self.notices.refuse("only a session that neither runs nor waits is closed from here");
        }
        let Some((id, title)) = self.target(None) else { return };
        self.start(format!("closing {title}"), Some(id.clone()), None, move |longhouse| {
            longhouse.close(Close::new(id))?;
            Ok(Report::Succeeded(format!("closed: {title}; o finds it again")))
        });
    }

    pub(super) fn attach(&mut self) -> Next {
        if self.is_remote {
            self.notices.refuse("attach works on the session's own machine, and not with --host; v shows its screen");
            return Next::Stay;
        }
        self.target(Some(Action::Reattach)).map_or(Next::Stay, |(id, _)| Next::Attach(id))
    }

    /// A Shadow session can be resumed whatever its verdict, which is about Longhouse's own runs.
    pub(super) fn resume(&mut self) {
        let Some((id, title)) = self.target(None) else { return };
        self.board.awaited = Some(id.clone());
        self.start_agent(format!("resuming {title}"), Some(id.clone()), None, move |longhouse| {
            Ok(Report::Started(Box::new(longhouse.resume(Resume::new(id))?), None))
        });
    }

    pub(super) fn choose_successor(&mut self) {
        let Some((session, title)) = self.target(None) else { return };
        let mut providers = launchable(&self.machine, self.is_remote);
        providers.retain(|(id, _)| self.session().is_some_and(|session| session.summary.provider != *id));
        if providers.is_empty() {
            return self.notices.refuse("no other provider is installed");
        }
        self.dialog = Some(Dialog::Successor(SuccessorChoice { session, title, providers, chosen: 0 }));
    }

    pub(super) fn resume_as(&mut self, choice: &SuccessorChoice) {
        let request = ResumeAs::new(&choice.session, choice.providers[choice.chosen].0.as_str());
        let doing = format!("carrying {} over to {}", choice.title, request.provider);
        self.start_agent(doing, Some(choice.session.clone()), None, move |longhouse| {
            Ok(Report::Carried(Box::new(longhouse.resume_as(request)?)))
        });
    }

    /// The form of a launch that failed comes back as it was.
    pub(super) fn open_launcher(&mut self) {
        let form = self.failed_form.take();
        let form = form.unwrap_or_else(|| Launcher::new(&self.machine, self.is_remote, self.session()));
        self.dialog = Some(Dialog::Launcher(form));
    }

    pub(super) fn launch(&mut self, form: Launcher) {
        let request = match form.request() {
            Ok(request) => request,
            Err(error) => {
                self.notices.refuse(error.to_string());
                return self.dialog = Some(Dialog::Launcher(form));
            }
        };
        let prompt = form.value(Field::Prompt);
        self.start_agent(format!("starting {}", request.provider), None, Some(Typed::Form(form)), move |longhouse| {
            Ok(Report::Started(Box::new(longhouse.launch(request)?), prompt))
        });
    }
}
