use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use longhouse::Progress;

use super::diversion::{self, Diverted};

/// Work that is over sooner than this shows no bar.
const DELAY: Duration = Duration::from_millis(300);

/// A progress bar on stderr, if that is a terminal. It clears itself when the work is done.
#[derive(Default)]
pub(crate) struct Bar(Mutex<State>);

#[derive(Default)]
struct State {
    began: Option<Instant>,
    shown: Option<ProgressBar>,
}

impl Bar {
    /// Takes the bar off the screen while something else is printed.
    pub(crate) fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        let shown = self.0.lock().unwrap_or_else(PoisonError::into_inner).shown.clone();
        match shown {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }

    pub(crate) fn show(&self, progress: Progress) {
        if diversion::offer(|| Diverted::Progress(progress)) {
            return;
        }
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (label, bytes) = match progress {
            Progress::Importing(bytes) => ("Importing", bytes),
            Progress::Rebuilding(bytes) => ("Rebuilding", bytes),
            Progress::Embedding(bytes) => ("Embedding", bytes),
            _ => return *state = State::default(),
        };
        if state.began.get_or_insert_with(Instant::now).elapsed() < DELAY {
            return;
        }
        let bar = state.shown.get_or_insert_with(|| {
            let style =
                ProgressStyle::with_template("{msg} {bar:30.cyan/dim} {decimal_bytes} of {decimal_total_bytes}");
            let style = style.expect("the template is valid").progress_chars("━╸─");
            ProgressBar::new(bytes.total).with_style(style).with_message(label).with_finish(ProgressFinish::AndClear)
        });
        bar.set_length(bytes.total);
        bar.set_position(bytes.done);
    }
}
