//! Finding a step's window. A live run and a saved one go through the same candidates in the same
//! order, so they agree.

use std::time::Duration;

use super::before;
use super::examining::{Examined, Examiner};
use super::finding::{Finding, NEVER_RECORDED, Status, Window};
use super::record::{Record, in_force};
use crate::moment::Moment;
use crate::vocabulary::{Expectation, Step};

/// The distance between candidate windows, and so the precision of a recovery time.
const STRIDE: Duration = Duration::from_millis(50);

/// The least that a window sees of the time after its action is confirmed.
const AFTERMATH: Duration = Duration::from_secs(1);

pub struct WindowSearch<'a> {
    examiner: Examiner<'a>,
    /// The earliest window that may be the result.
    first: Window,
    next: Window,
    latest_start: Moment,
    phase: Phase,
    /// The last window that could not be told, which keeps the step from being called failed.
    doubt: Option<Window>,
}

enum Phase {
    /// A fault began at this moment, and the samples from before it have yet to arrive.
    Undecided(Moment),
    /// Everything held before the fault, so a good window shows nothing until something has broken.
    /// `good` is the first of the latest unbroken row of them.
    Watching { good: Option<Window> },
    /// The next window that fits is the result.
    Seeking,
}

impl<'a> WindowSearch<'a> {
    /// Takes the first window that fits.
    pub fn new(first: Window, within: Duration, expectations: &'a [Expectation]) -> Self {
        let (latest_start, phase) = (first.from + within, Phase::Seeking);
        Self {
            examiner: Examiner::new(expectations, false),
            first,
            next: first,
            latest_start,
            phase,
            doubt: None,
        }
    }

    /// `None` until the step's actions are confirmed.
    pub fn for_step(step: &'a Step, index: usize, record: &Record) -> Option<Self> {
        let search = Self::first_fit(step, index, record)?;
        let is_left_out = record.begin.as_ref().is_some_and(|begin| begin.without_faults);
        let phase = match step.within.is_some() && step.has_fault() && !is_left_out {
            true => Phase::Undecided(record.step(index).acted()?),
            false => Phase::Seeking,
        };
        let examiner = Examiner::new(search.examiner.expectations, step.within.is_some());
        Some(Self { phase, examiner, ..search })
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
        let probes = self.examiner.expectations.iter().map(|expectation| &expectation.probe);
        let horizon = horizon.min(record.complete_until(probes));
        if let Phase::Undecided(acted) = self.phase {
            if horizon < acted {
                return None;
            }
            self.decide(record, acted);
        }
        while self.next.to <= horizon {
            let status = self.examiner.glance(self.next, record).status();
            if let Some(result) = self.watch(status, record) {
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
        if self.examiner.expectations.iter().all(held) {
            self.phase = Phase::Watching { good: None };
            // A break while the action was under way counts. Whole strides lead back to `first`.
            let beyond = (self.first.from - acted).as_nanos() % STRIDE.as_nanos();
            let from = acted + Duration::from_nanos(u64::try_from(beyond).unwrap_or_default());
            self.next = Window { from, to: from + length, ..self.first };
        }
    }

    fn is_last(&self) -> bool {
        self.next.from + STRIDE > self.latest_start
    }

    /// Holds back the windows that cannot be the result, or not yet.
    fn watch(&mut self, status: Status, record: &Record) -> Option<Examined> {
        let is_candidate = self.next.from >= self.first.from;
        let is_over = self.next.to >= self.latest_start || self.is_last();
        if let Phase::Watching { good } = &mut self.phase {
            match status {
                Status::Held if is_candidate => {
                    let (good, undisturbed) = (*good.get_or_insert(self.next), self.doubt.is_none());
                    return is_over.then(|| Examined { undisturbed, ..self.examiner.in_full(good, record) });
                }
                Status::Held => {}
                Status::Unsure => (*good, self.doubt) = (None, Some(self.next)),
                Status::Failed => (self.phase, self.doubt) = (Phase::Seeking, None),
            }
        }
        if is_candidate { self.consider(status, record) } else { None }
    }

    fn consider(&mut self, status: Status, record: &Record) -> Option<Examined> {
        if status != Status::Held && !self.is_last() {
            self.doubt = (status == Status::Unsure).then_some(self.next).or(self.doubt);
            return None;
        }
        let last = self.examiner.in_full(self.next, record);
        let Some(doubt) = self.doubt.filter(|_| status == Status::Failed) else { return Some(last) };
        let mut doubt = self.examiner.in_full(doubt, record);
        doubt.tell_of(&last, self.examiner.expectations);
        Some(doubt)
    }

    /// For a saved step that ended before its edited windows do: the failure, if what was recorded
    /// already rules out every one that is left.
    pub fn give_up(&self, record: &Record, end: Moment) -> Option<Examined> {
        let expectations = self.examiner.expectations;
        let certain = |mut examined: Examined| {
            for (finding, expectation) in examined.findings.iter_mut().zip(expectations) {
                // The rest of the window could still change a share.
                if finding.at.is_none() || expectation.bound.is_share() {
                    *finding = Finding::unsure(NEVER_RECORDED);
                }
            }
            examined
        };
        let (mut window, mut examiner) =
            (Window { to: end, ..self.next }, Examiner::new(expectations, false));
        while window.from < end
            && self.doubt.is_none()
            && certain(examiner.glance(window, record)).status() == Status::Failed
        {
            if window.from + STRIDE > self.latest_start {
                return Some(certain(examiner.in_full(window, record)));
            }
            window.from = window.from + STRIDE;
        }
        None
    }
}
