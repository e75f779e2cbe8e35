//! Standard output, shared by all the runs of an invocation.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use console::Color;
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use unkind_core::history::{Event, Stamped};
use unkind_core::judge::{Judged, StepVerdict};

use super::plain::{paint, verdict_text};
use super::run::{RunReport, models_note, step_word, timing};
use super::text;
use crate::loading::Plan;

/// Of a command's output.
const SHOWN_LINES: usize = 15;

const TICK: Duration = Duration::from_millis(120);

#[derive(Clone)]
pub struct Terminal {
    /// Absent off a terminal.
    spinners: Option<MultiProgress>,
    colour: bool,
    is_silent: Arc<AtomicBool>,
}

impl Terminal {
    pub fn new() -> Self {
        let variable = |name| std::env::var_os(name).unwrap_or_default();
        let is_terminal = io::stdout().is_terminal() && variable("TERM") != "dumb";
        Self {
            spinners: is_terminal.then(|| MultiProgress::with_draw_target(ProgressDrawTarget::stdout())),
            colour: is_terminal && variable("NO_COLOR").is_empty(),
            is_silent: Arc::default(),
        }
    }

    #[cfg(test)]
    pub fn silent() -> Self {
        Self { spinners: None, colour: false, is_silent: Arc::new(true.into()) }
    }

    /// Prints one line or several, without control characters.
    pub fn line(&self, text: &str) {
        self.print(&text::lines(text));
    }

    /// Prints every expectation beside its observed value, then the verdict.
    pub fn verdict(&self, report: &RunReport) {
        self.print(&verdict_text(report, self.colour));
    }

    /// Its runs show only their spinners.
    pub fn hushed(&self, is_hushed: bool) -> Self {
        Self { is_silent: Arc::new((self.is_silent.load(Relaxed) || is_hushed).into()), ..self.clone() }
    }

    /// For what prints in another way, which the spinners must make room for.
    pub fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        match &self.spinners {
            Some(spinners) => spinners.suspend(print),
            None => print(),
        }
    }

    pub fn run(&self, label: &str, among_others: bool) -> Live {
        let label = text::line(label);
        let spinner = self.spinners.as_ref().map(|spinners| {
            let style = ProgressStyle::with_template("{spinner} {elapsed:>5}  {wide_msg}");
            let style = style.unwrap_or_else(|_| ProgressStyle::default_spinner());
            let spinner = spinners.add(ProgressBar::new_spinner().with_style(style));
            spinner.enable_steady_tick(TICK);
            spinner
        });
        if !among_others {
            self.print(&label);
        }
        let prefix = if among_others { format!("{label}  ") } else { String::new() };
        let live = Live { terminal: self.clone(), prefix, spinner, started: Instant::now() };
        live.phase("preparing");
        live
    }

    fn print(&self, text: &str) {
        let write = || {
            let mut out = io::stdout().lock();
            writeln!(out, "{text}").and_then(|()| out.flush())
        };
        if !self.is_silent.load(Relaxed) {
            // A closed pipe interrupts the run, which must still be able to clean up.
            self.aside(write).ok();
        }
    }
}

/// One run, as it goes.
pub struct Live {
    terminal: Terminal,
    prefix: String,
    spinner: Option<ProgressBar>,
    started: Instant,
}

impl Live {
    pub fn event(&self, plan: &Plan, event: &Stamped<Event>) {
        let title =
            |step: &usize| plan.criteria.steps.get(*step).map_or("a step", |step| step.title.as_str());
        match &event.item {
            // Early, so that the user need not sit through a run with a typo in it.
            Event::Begin(_) => {
                plan.criteria.warnings.iter().for_each(|warning| self.warn(warning));
            }
            Event::Warned { text } => self.warn(text),
            Event::Noted { text } => self.note(&format!("  {text}")),
            Event::Printed { command, text } => {
                self.note(&format!("  {}", text::shortened(&text::line(command), 100)));
                let skipped = text.lines().count().saturating_sub(SHOWN_LINES);
                if skipped > 0 {
                    self.note(&format!("  | ({skipped} earlier lines are in the report)"));
                }
                text.lines()
                    .skip(skipped)
                    .for_each(|line| self.note(&format!("  | {}", text::shortened(line, 300))));
            }
            Event::Creating {} => {
                self.note("creating the cluster");
                self.phase("creating the cluster");
            }
            Event::Ready { versions, models, warm, .. } => {
                let start = if *warm { "warm" } else { "cold" };
                self.note(&format!(
                    "ready ({start}): Kubernetes {}, etcd {}",
                    versions.kubernetes, versions.etcd
                ));
                if let Some(note) = models_note(models) {
                    self.note(&note);
                }
                self.phase("waiting for a healthy baseline");
            }
            Event::Baseline {} => self.note("the baseline is healthy"),
            Event::Started { step } => {
                self.note(&format!("[{}/{}] {}", step + 1, plan.criteria.steps.len(), title(step)));
                self.phase(title(step));
            }
            Event::Skipped { step } => {
                self.note(&format!("[{}/{}] {}: skipped", step + 1, plan.criteria.steps.len(), title(step)));
            }
            Event::Acted { action, detail, .. } => self.note(&detailed(&format!("  {action}"), detail)),
            Event::Healed { of, detail, .. } => {
                self.note(&detailed(&format!("  healed {}", title(of)), detail))
            }
            Event::Confirmed { step } => self.phase(&format!("{}: observing", title(step))),
            Event::Trouble { reason } => {
                let (first, rest) = reason.split_once('\n').unwrap_or((reason, ""));
                self.say(&format!("{} {}", self.paint("trouble:", Color::Yellow), text::line(first)));
                self.note(rest);
                self.phase("cleaning up");
            }
            Event::Finished {} => self.phase("saving logs and cleaning up"),
            Event::Probing { .. }
            | Event::Retired { .. }
            | Event::Cued { .. }
            | Event::Lapsed { .. }
            | Event::Ended { .. }
            | Event::Sample { .. }
            | Event::Nearest { .. }
            | Event::Container(_)
            | Event::Warning { .. }
            | Event::End {} => {}
        }
    }

    /// Prints from now on, though its terminal was hushed.
    pub fn speak_up(&self) {
        self.terminal.is_silent.store(false, Relaxed);
    }

    fn warn(&self, warning: &str) {
        self.say(&format!("{} {}", self.paint("warning:", Color::Yellow), text::line(warning)));
    }

    /// A phase of the cluster's start.
    pub fn starting(&self, phase: &str) {
        self.note(&format!("  {phase}"));
        self.phase(phase);
    }

    pub fn step(&self, judged: &Judged) {
        let tint = match judged.verdict {
            StepVerdict::Pass => Color::Green,
            StepVerdict::Reproduced | StepVerdict::Skipped => Color::Cyan,
            StepVerdict::Inconclusive => Color::Yellow,
            StepVerdict::Fail | StepVerdict::NotReproduced => Color::Red,
        };
        let timed =
            |time: Duration| timing(time.as_secs_f64(), judged.verdict, judged.heals, judged.undisturbed);
        let recovery = judged.recovery.map(|time| format!(", {}", timed(time))).unwrap_or_default();
        let result = judged.reason().unwrap_or_else(|| format!("{}{recovery}", judged.title));
        // Such a step's reason already starts with "not reproduced".
        let word =
            if judged.verdict == StepVerdict::NotReproduced { "fail" } else { step_word(judged.verdict) };
        self.say(&format!("  {}  {}", self.paint(word, tint), text::line(&result)));
    }

    pub fn note(&self, text: &str) {
        for line in text::lines(text).lines() {
            self.say(line);
        }
    }

    pub fn finish(&self, report: &RunReport) {
        self.stop_spinning();
        self.terminal.verdict(report);
    }

    fn paint(&self, text: &str, tint: Color) -> String {
        paint(text, tint, self.terminal.colour)
    }

    fn say(&self, text: &str) {
        self.terminal.print(&format!(
            "{:>6.1}s  {}{text}",
            self.started.elapsed().as_secs_f64(),
            self.prefix
        ));
    }

    pub fn phase(&self, phase: &str) {
        if let Some(spinner) = &self.spinner {
            spinner.set_message(format!("{}{}", self.prefix, text::line(phase)));
        }
    }

    fn stop_spinning(&self) {
        if let Some(spinner) = &self.spinner {
            spinner.finish_and_clear();
        }
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.stop_spinning();
    }
}

fn detailed(what: &str, detail: &str) -> String {
    if detail.is_empty() { what.to_owned() } else { format!("{what}: {detail}") }
}
