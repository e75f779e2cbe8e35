//! Saying, on standard error, what a wait is for.

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use indicatif::{MultiProgress, ProgressBar};
use unkind_core::moment::brief;

#[derive(Clone, Default)]
pub struct Progress {
    spinners: MultiProgress,
}

impl Progress {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn note(&self, text: &str) {
        // A closed pipe must not stop a run, or its teardown.
        let _ = self.spinners.suspend(|| writeln!(std::io::stderr(), "{text}"));
    }

    /// Shows that `what` is being prepared, which takes `about` so many seconds.
    pub fn task(&self, what: &str, about: u64) -> Preparation {
        let message = format!("preparing {what} (about {about}s)");
        let spinner = if self.spinners.is_hidden() {
            self.note(&message);
            None
        } else {
            let spinner = self.spinners.add(ProgressBar::new_spinner().with_message(message));
            spinner.enable_steady_tick(Duration::from_millis(100));
            Some(spinner)
        };
        Preparation { progress: self.clone(), what: what.to_owned(), start: Instant::now(), spinner }
    }
}

pub struct Preparation {
    progress: Progress,
    what: String,
    start: Instant,
    spinner: Option<ProgressBar>,
}

impl Preparation {
    pub fn end<T>(self, outcome: Result<T>) -> Result<T> {
        let value = outcome.with_context(|| format!("cannot prepare {}", self.what))?;
        self.progress.note(&format!("prepared {} in {}", self.what, brief(self.start.elapsed())));
        Ok(value)
    }
}

impl Drop for Preparation {
    fn drop(&mut self) {
        if let Some(spinner) = &self.spinner {
            spinner.finish_and_clear();
        }
    }
}
