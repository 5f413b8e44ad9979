//! What the chosen session asks, and the rule that no key answers what the person has not seen.
//!
//! A request counts as seen once every line of it has been drawn, and it has then stayed on the screen for a moment
//! in which no key was pressed. Another request, or the same one with other words, starts again.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use longhouse::{SessionId, State};
use longhouse_core::control::{Question, Wait};
use ratatui::text::Line;

use super::styled::{self, Lines, span};
use crate::output::style;
use crate::output::waits::{self, spelled_out};

/// Longer than it takes to stop a finger that is on its way, and than the delay before a held key repeats.
const MOMENT: Duration = Duration::from_millis(700);

pub(super) struct Request {
    pub(super) session: SessionId,
    pub(super) wait: Wait,
    /// To the questions so far. The next one is shown.
    answers: Vec<String>,
    /// The options that are ticked, where several may be.
    picks: BTreeSet<usize>,
    rendered: Option<(usize, Lines)>,
    sight: Sight,
}

/// How much of a request has been before the person's eyes.
#[derive(Default)]
struct Sight {
    top: usize,
    page: usize,
    total: usize,
    /// Every line before this one has been drawn.
    drawn_to: usize,
    is_whole: bool,
    is_in_frame: bool,
    quiet_since: Option<Instant>,
    is_seen: bool,
}

impl Request {
    /// The wait to show: the oldest that can be answered here, or else the oldest.
    pub(super) fn due(state: &State) -> Option<&Wait> {
        state.waits.iter().find(|wait| wait.answerable).or(state.waits.first())
    }

    pub(super) fn new(session: SessionId, wait: Wait) -> Self {
        Self { session, wait, answers: Vec::new(), picks: BTreeSet::new(), rendered: None, sight: Sight::default() }
    }

    /// The question that is being asked.
    pub(super) fn question(&self) -> Option<&Question> {
        self.wait.questions.get(self.answers.len())
    }

    pub(super) fn is_seen(&self) -> bool {
        self.sight.is_seen
    }

    /// Why it takes no answer yet.
    pub(super) fn reason_to_wait(&self) -> Option<&'static str> {
        match &self.sight {
            Sight { is_seen: true, .. } => None,
            Sight { is_whole: true, .. } => Some("not answered: read the request first, and then press again"),
            Sight { page: 0, .. } => Some("not answered: the window is too small to show the request"),
            _ => Some("not answered: space shows the rest of the request"),
        }
    }

    /// How many lines are still to be drawn.
    pub(super) fn lines_unseen(&self) -> usize {
        if self.sight.is_whole { 0 } else { self.sight.total.saturating_sub(self.sight.drawn_to) }
    }

    pub(super) fn toggle(&mut self, option: usize) {
        if !self.picks.remove(&option) {
            self.picks.insert(option);
        }
        self.rendered = None;
    }

    /// The ticked options as an answer, if there are any.
    pub(super) fn picked(&self) -> Option<String> {
        let options = &self.question()?.options;
        let picked: Vec<_> = self.picks.iter().filter_map(|&option| options.get(option).map(String::as_str)).collect();
        (!picked.is_empty()).then(|| picked.join("\n"))
    }

    /// Answers the question that is shown. After the last, it returns all the answers.
    pub(super) fn answer(&mut self, answer: String) -> Option<Vec<String>> {
        self.answers.push(answer);
        self.picks.clear();
        self.start_again();
        self.question().is_none().then(|| std::mem::take(&mut self.answers))
    }

    pub(super) fn start_again(&mut self) {
        (self.rendered, self.sight) = (None, Sight::default());
    }

    pub(super) fn note_key(&mut self) {
        self.sight.quiet_since = None;
    }

    /// Call it once a frame has reached the terminal.
    pub(super) fn note_drawn(&mut self) {
        if !std::mem::take(&mut self.sight.is_in_frame) {
            self.sight = Sight::default();
        } else if self.sight.is_whole {
            self.sight.quiet_since.get_or_insert_with(Instant::now);
        }
    }

    pub(super) fn seen_at(&self) -> Option<Instant> {
        self.sight.quiet_since.filter(|_| !self.sight.is_seen).map(|since| since + MOMENT)
    }

    pub(super) fn advance(&mut self) {
        self.sight.is_seen |= self.seen_at().is_some_and(|at| at <= Instant::now());
    }

    /// Returns whether it moved.
    pub(super) fn scroll(&mut self, pages: isize) -> bool {
        let Sight { top, page, total, .. } = self.sight;
        let lines = pages.saturating_mul(page.saturating_sub(1).max(1) as isize);
        self.sight.top = top.saturating_add_signed(lines).min(total.saturating_sub(page));
        self.sight.top != top
    }

    /// The first and last line that are shown and how many there are, unless all are shown.
    pub(super) fn extent(&self) -> Option<(usize, usize, usize)> {
        let Sight { top, page, total, .. } = self.sight;
        (page < total).then_some((top + 1, top + page, total))
    }

    pub(super) fn height(&mut self, width: usize) -> usize {
        self.lines(width).len()
    }

    /// The lines for a pane of this size. The caller must draw them all.
    pub(super) fn visible(&mut self, width: usize, height: usize) -> Lines {
        let total = self.height(width);
        let sight = &mut self.sight;
        (sight.total, sight.page, sight.is_in_frame) = (total, height, height > 0);
        sight.top = sight.top.min(total.saturating_sub(height));
        if sight.top <= sight.drawn_to {
            sight.drawn_to = sight.drawn_to.max(sight.top + height);
        }
        sight.is_whole |= sight.drawn_to >= total;
        let top = sight.top;
        self.lines(width).iter().skip(top).take(height).cloned().collect()
    }

    fn lines(&mut self, width: usize) -> &Lines {
        // At another width, the count of the lines that were drawn means nothing.
        if self.rendered.take_if(|(rendered_for, _)| *rendered_for != width).is_some() {
            (self.sight.top, self.sight.drawn_to) = (0, 0);
        }
        let rendered = self.rendered.take().unwrap_or_else(|| {
            let lines = self.question().map_or_else(|| self.permission(), |question| self.options(question));
            (width, lines.iter().flat_map(|line| styled::wrap(line, width, 4)).collect())
        });
        &self.rendered.insert(rendered).1
    }

    fn permission(&self) -> Lines {
        let mut lines = styled::lines(waits::in_full(&self.wait).trim_start_matches('\n'));
        // The wait's id follows its label, and is of use only to a script.
        lines.iter_mut().take(1).for_each(|label| label.spans.truncate(1));
        // Here that option is a key.
        for label in lines.iter_mut().filter_map(|line| line.spans.first_mut()) {
            if label.content.starts_with("--always") {
                label.content = format!("{:1$}", "Y allows", label.content.len()).into();
            }
        }
        for line in lines.iter_mut().filter(|_| !self.wait.edits.is_empty()) {
            let palette = match line.to_string().get(..3) {
                Some("  +") => style::ADDED,
                Some("  -") => style::REMOVED,
                _ => continue,
            };
            line.spans.iter_mut().for_each(|span| span.style = styled::of(palette));
        }
        lines
    }

    fn options(&self, question: &Question) -> Lines {
        let label = match self.wait.questions.len() {
            1 => "question".to_owned(),
            count => format!("question {} of {count}", self.answers.len() + 1),
        };
        let mut lines = vec![Line::from(span(style::WARNING, label))];
        lines.extend(spelled_out(&question.text).lines().map(|line| span(style::STRONG, format!("  {line}")).into()));
        for (index, option) in question.options.iter().enumerate() {
            let tick = match (question.multiple, self.picks.contains(&index)) {
                (false, _) => "",
                (true, false) => "[ ] ",
                (true, true) => "[x] ",
            };
            let description = question.descriptions.get(index).filter(|description| !description.is_empty());
            lines.push(Line::from(vec![
                span(style::ACCENT, format!("{:>3} {tick}", index + 1)),
                span(style::PLAIN, spelled_out(option)),
                span(style::FAINT, description.map(|text| format!(": {}", spelled_out(text))).unwrap_or_default()),
            ]));
        }
        lines
    }

    pub(super) fn keys(&self) -> &'static [(&'static str, &'static str)] {
        match self.question() {
            Some(question) if question.options.is_empty() => &[("w", "write an answer"), ("n", "dismiss")],
            Some(question) if question.multiple => {
                &[("1-9", "tick"), ("y", "confirm"), ("w", "write an answer"), ("n", "dismiss")]
            }
            Some(_) => &[("1-9", "pick"), ("w", "write an answer"), ("n", "dismiss")],
            None if !self.wait.always.is_empty() => {
                &[("y", "allow"), ("n", "deny"), ("Y", "always allow"), ("w", "deny and say why")]
            }
            None => &[("y", "allow"), ("n", "deny"), ("w", "deny and say why")],
        }
    }
}
