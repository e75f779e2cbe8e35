//! Finding a step's window. A live run and a saved one go through the same candidates in the same
//! order, so they agree.

use std::time::Duration;

use super::NEVER_RECORDED;
use super::measure::{Finding, Status, Window, measure};
use super::record::Record;
use super::starvation;
use crate::clock::Moment;
use crate::history::PULSE;
use crate::scenario::{Expectation, Step};

/// The distance between candidate windows, and so the precision of a recovery time.
const STRIDE: Duration = Duration::from_millis(50);

/// The least that a window sees of the time after its action is confirmed.
const AFTERMATH: Duration = Duration::from_secs(1);

/// A window, and what each expectation showed in it.
#[derive(Clone, Debug, PartialEq)]
pub struct Examined {
    pub window: Window,
    pub findings: Vec<Finding>,
}

impl Examined {
    pub fn over(window: Window, expectations: &[Expectation], record: &Record) -> Self {
        let pulse = record.series.get(PULSE).map(|pulse| pulse.between(window.from, window.to));
        let finding = |expectation: &Expectation| {
            let Some(series) = record.series.get(&expectation.probe) else {
                return Finding::unsure("this probe was not recorded");
            };
            let finding = measure(expectation, series, window);
            let starved = pulse.and_then(|pulse| starvation::of_cluster(pulse, expectation, &finding));
            starved.map_or(finding, Finding::unsure)
        };
        Self { window, findings: expectations.iter().map(finding).collect() }
    }

    pub fn status(&self) -> Status {
        self.findings.iter().map(|finding| finding.status).max().unwrap_or(Status::Held)
    }
}

pub struct Search<'a> {
    expectations: &'a [Expectation],
    next: Window,
    latest_start: Moment,
    /// The last window that could not be told, which keeps the step from being called failed.
    doubt: Option<Examined>,
}

impl<'a> Search<'a> {
    pub fn new(first: Window, within: Duration, expectations: &'a [Expectation]) -> Self {
        Self { expectations, next: first, latest_start: first.from + within, doubt: None }
    }

    pub fn for_step(
        step: &Step,
        expectations: &'a [Expectation],
        started: Moment,
        confirmed: Moment,
    ) -> Self {
        let first = match step.within {
            Some(_) => Window { since: started, from: confirmed, to: confirmed + step.length },
            // A window that closed before its fault took hold would pass emptily.
            None => Window {
                since: started,
                from: started,
                to: (started + step.length).max(confirmed + step.length.min(AFTERMATH)),
            },
        };
        Self::new(first, step.within.unwrap_or_default(), expectations)
    }

    /// Tries the windows that end by `horizon`. `None` means that more must be recorded.
    pub fn advance(&mut self, record: &Record, horizon: Moment) -> Option<Examined> {
        let probes = self.expectations.iter().map(|expectation| &expectation.probe);
        let horizon = horizon.min(record.complete_until(probes));
        while self.next.to <= horizon {
            let examined = Examined::over(self.next, self.expectations, record);
            let is_last = self.next.from + STRIDE > self.latest_start;
            match examined.status() {
                Status::Held => return Some(examined),
                Status::Unsure if is_last => return Some(examined),
                Status::Failed if is_last => return Some(self.doubt.take().unwrap_or(examined)),
                Status::Unsure => self.doubt = Some(examined),
                Status::Failed => {}
            }
            self.next.from = self.next.from + STRIDE;
            self.next.to = self.next.to + STRIDE;
        }
        None
    }

    /// For a saved step that ended before its edited windows do: the failure, if what was recorded
    /// already rules out every one that is left.
    pub fn give_up(&self, record: &Record, end: Moment) -> Option<Examined> {
        let mut window = Window { to: end, ..self.next };
        while window.from < end && self.doubt.is_none() {
            let mut examined = Examined::over(window, self.expectations, record);
            for (finding, expectation) in examined.findings.iter_mut().zip(self.expectations) {
                // The rest of the window could still change a share.
                if finding.at.is_none() || expectation.bound.is_share() {
                    *finding = Finding::unsure(NEVER_RECORDED);
                }
            }
            if examined.status() != Status::Failed {
                break;
            }
            window.from = window.from + STRIDE;
            if window.from > self.latest_start {
                return Some(examined);
            }
        }
        None
    }
}
