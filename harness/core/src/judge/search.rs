//! Finding a step's window. A live run and a saved one go through the same candidates in the same
//! order, so they agree.

use std::time::Duration;

use super::finding::{Finding, NEVER_RECORDED, Status, Window};
use super::measure::measure;
use super::record::{Record, in_force};
use super::{before, spread, starvation};
use crate::history::PULSE;
use crate::moment::Moment;
use crate::vocabulary::{Expectation, Step};

/// The distance between candidate windows, and so the precision of a recovery time.
const STRIDE: Duration = Duration::from_millis(50);

/// The least that a window sees of the time after its action is confirmed.
const AFTERMATH: Duration = Duration::from_secs(1);

/// A window, and what each expectation showed in it.
#[derive(Clone, Debug, PartialEq)]
pub struct Examined {
    pub window: Window,
    pub findings: Vec<Finding>,
    /// Everything held from before the fault until `within` ran out.
    pub undisturbed: bool,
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
            starved.into_iter().fold(finding, Finding::doubted)
        };
        Self { window, findings: expectations.iter().map(finding).collect(), undisturbed: false }
    }

    /// Keeps the doubt about one window from hiding how the last one failed.
    fn tell_of(&mut self, last: &Self, expectations: &[Expectation]) {
        let failed = expectations.iter().zip(&last.findings).find(|(_, last)| last.status == Status::Failed);
        let unsure = self.findings.iter_mut().find(|finding| finding.status == Status::Unsure);
        if let Some((finding, (expectation, last))) = unsure.zip(failed) {
            finding.observed += &format!("; in the last window {} was {}", expectation.name, last.observed);
        }
    }

    pub fn status(&self) -> Status {
        self.findings.iter().map(|finding| finding.status).max().unwrap_or(Status::Held)
    }
}

pub struct WindowSearch<'a> {
    expectations: &'a [Expectation],
    /// The earliest window that may be the result.
    first: Window,
    next: Window,
    latest_start: Moment,
    /// Whether a partial share must be spread over its window.
    wants_spread: bool,
    phase: Phase,
    /// The last window that could not be told, which keeps the step from being called failed.
    doubt: Option<Examined>,
}

enum Phase {
    /// A fault began at this moment, and the samples from before it have yet to arrive.
    Undecided(Moment),
    /// Everything held before the fault, so a good window shows nothing until something has broken.
    /// `good` is the first of the latest unbroken row of them.
    Watching { good: Option<Examined> },
    /// The next window that fits is the result.
    Seeking,
}

impl<'a> WindowSearch<'a> {
    /// Takes the first window that fits.
    pub fn new(first: Window, within: Duration, expectations: &'a [Expectation]) -> Self {
        let (latest_start, phase) = (first.from + within, Phase::Seeking);
        Self { expectations, first, next: first, latest_start, wants_spread: false, phase, doubt: None }
    }

    /// `None` until the step's actions are confirmed.
    pub fn for_step(step: &'a Step, index: usize, record: &Record) -> Option<Self> {
        let search = Self::first_fit(step, index, record)?;
        let is_left_out = record.begin.as_ref().is_some_and(|begin| begin.without_faults);
        let phase = match step.within.is_some() && step.has_fault() && !is_left_out {
            true => Phase::Undecided(record.step(index).acted()?),
            false => Phase::Seeking,
        };
        Some(Self { phase, wants_spread: step.within.is_some(), ..search })
    }

    /// The search of a run that was not `watchful`.
    pub fn first_fit(step: &'a Step, index: usize, record: &Record) -> Option<Self> {
        let (started, confirmed) = record.step(index).started.zip(record.step(index).confirmed)?;
        let first = match step.within {
            Some(_) => Window { since: started, from: confirmed, to: confirmed + step.length },
            // A window that closed before its fault took hold would pass emptily.
            None => Window {
                since: started,
                from: started,
                to: (started + step.length).max(confirmed + step.length.min(AFTERMATH)),
            },
        };
        Some(Self::new(first, step.within.unwrap_or_default(), in_force(step, record).0))
    }

    /// Tries the windows that end by `horizon`. `None` means that more must be recorded.
    pub fn advance(&mut self, record: &Record, horizon: Moment) -> Option<Examined> {
        let probes = self.expectations.iter().map(|expectation| &expectation.probe);
        let horizon = horizon.min(record.complete_until(probes));
        if let Phase::Undecided(acted) = self.phase {
            if horizon < acted {
                return None;
            }
            self.decide(record, acted);
        }
        while self.next.to <= horizon {
            let examined = self.examine(record);
            if let Some(result) = self.watch(examined).and_then(|candidate| self.consider(candidate)) {
                return Some(result);
            }
            self.next.from = self.next.from + STRIDE;
            self.next.to = self.next.to + STRIDE;
        }
        None
    }

    fn decide(&mut self, record: &Record, acted: Moment) {
        let length = self.first.to - self.first.from;
        let held = |expectation: &Expectation| {
            let series = record.series.get(&expectation.probe);
            series.is_some_and(|series| before::held(expectation, series, acted, length))
        };
        self.phase = Phase::Seeking;
        if self.expectations.iter().all(held) {
            self.phase = Phase::Watching { good: None };
            // A break while the action was under way counts. Whole strides lead back to `first`.
            let beyond = (self.first.from - acted).as_nanos() % STRIDE.as_nanos();
            let from = acted + Duration::from_nanos(u64::try_from(beyond).unwrap_or_default());
            self.next = Window { from, to: from + length, ..self.first };
        }
    }

    fn examine(&self, record: &Record) -> Examined {
        let mut examined = Examined::over(self.next, self.expectations, record);
        for (finding, expectation) in examined.findings.iter_mut().zip(self.expectations) {
            let is_bunched = |series| spread::is_bunched(expectation, series, self.next);
            if self.wants_spread
                && finding.status == Status::Held
                && record.series.get(&expectation.probe).is_some_and(is_bunched)
            {
                finding.status = Status::Failed;
                finding.observed += ", but in one stretch";
            }
        }
        examined
    }

    fn is_last(&self) -> bool {
        self.next.from + STRIDE > self.latest_start
    }

    /// Holds back the windows that cannot be the result, or not yet.
    fn watch(&mut self, examined: Examined) -> Option<Examined> {
        let is_candidate = self.next.from >= self.first.from;
        let is_over = self.next.to >= self.latest_start || self.is_last();
        let Phase::Watching { good } = &mut self.phase else { return is_candidate.then_some(examined) };
        match examined.status() {
            Status::Held if is_candidate => {
                let good = good.get_or_insert(examined);
                return is_over.then(|| Examined { undisturbed: self.doubt.is_none(), ..good.clone() });
            }
            Status::Held => {}
            Status::Unsure => (*good, self.doubt) = (None, Some(examined.clone())),
            Status::Failed => (self.phase, self.doubt) = (Phase::Seeking, None),
        }
        is_candidate.then_some(examined)
    }

    fn consider(&mut self, examined: Examined) -> Option<Examined> {
        match examined.status() {
            Status::Held => return Some(examined),
            Status::Unsure if self.is_last() => return Some(examined),
            Status::Failed if self.is_last() => {
                let Some(mut doubt) = self.doubt.take() else { return Some(examined) };
                doubt.tell_of(&examined, self.expectations);
                return Some(doubt);
            }
            Status::Unsure => self.doubt = Some(examined),
            Status::Failed => {}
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
