use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use longhouse_archive::Progress;

/// Work that is over sooner than this shows no bar.
const DELAY: Duration = Duration::from_millis(300);

/// A progress bar on stderr, if that is a terminal. It clears itself when dropped.
pub(crate) struct Bar {
    label: &'static str,
    began: Instant,
    shown: Option<ProgressBar>,
}

impl Bar {
    pub(crate) fn new(label: &'static str) -> Self {
        Self { label, began: Instant::now(), shown: None }
    }

    /// Takes the bar off the screen while something else is printed.
    pub(crate) fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        match &self.shown {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }

    pub(crate) fn show(&mut self, progress: Progress) {
        if self.began.elapsed() < DELAY {
            return;
        }
        let bar = self.shown.get_or_insert_with(|| {
            let style =
                ProgressStyle::with_template("{msg} {bar:30.cyan/dim} {decimal_bytes} of {decimal_total_bytes}");
            let style = style.expect("the template is valid").progress_chars("━╸─");
            ProgressBar::new(progress.total)
                .with_style(style)
                .with_message(self.label)
                .with_finish(ProgressFinish::AndClear)
        });
        bar.set_length(progress.total);
        bar.set_position(progress.done);
    }
}
