//! What a long `scan` is doing.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// A quick scan shows nothing.
const QUIET: Duration = Duration::from_secs(1);

/// Draws only where stderr is a terminal.
#[derive(Clone)]
pub struct Progress {
    bar: ProgressBar,
    /// None for a daemon.
    started: Option<Instant>,
}

impl Progress {
    pub fn new(shown: bool) -> Self {
        let style = ProgressStyle::with_template("{msg} {pos}/{len} {wide_bar} {eta}").expect("the template is valid");
        Self { bar: ProgressBar::hidden().with_style(style), started: shown.then(Instant::now) }
    }

    pub fn begin(&self, what: &'static str, total: usize) {
        self.bar.reset();
        self.bar.set_length(total as u64);
        self.bar.set_message(what);
    }

    pub fn step(&self) {
        if self.bar.is_hidden() && self.started.is_some_and(|started| started.elapsed() > QUIET) {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.inc(1);
    }

    pub fn finish(&self) {
        self.bar.finish_and_clear();
    }
}
