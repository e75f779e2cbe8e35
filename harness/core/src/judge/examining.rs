//! All of a step's expectations over one window.

use super::finding::{Finding, Status, Window};
use super::measure::measure;
use super::record::{Record, Series};
use super::seen::Seen;
use super::slider::Slider;
use super::summary::{Summariser, Summary};
use super::{spread, starvation};
use crate::history::PULSE;
use crate::vocabulary::Expectation;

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
        Examiner::new(expectations, false).in_full(window, record)
    }

    /// Keeps the doubt about one window from hiding how the last one failed.
    pub(super) fn tell_of(&mut self, last: &Self, expectations: &[Expectation]) {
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

pub struct Examiner<'a> {
    pub expectations: &'a [Expectation],
    /// Whether a partial share must be spread over its window.
    wants_spread: bool,
    sliders: Vec<Slider>,
    pulse: Slider,
}

impl<'a> Examiner<'a> {
    pub fn new(expectations: &'a [Expectation], wants_spread: bool) -> Self {
        let sliders = expectations.iter().map(|_| Slider::default()).collect();
        Self { expectations, wants_spread, sliders, pulse: Slider::default() }
    }

    /// Any window. It reads every sample of it.
    pub fn in_full(&self, window: Window, record: &Record) -> Examined {
        Self::new(self.expectations, self.wants_spread).examine(window, record, true)
    }

    /// A window that is no earlier than the last one. Its findings have their status and their moment, but not
    /// their words. It reads only the samples that are new.
    pub fn glance(&mut self, window: Window, record: &Record) -> Examined {
        self.examine(window, record, false)
    }

    fn examine(&mut self, window: Window, record: &Record, is_worded: bool) -> Examined {
        let sum_up = |slider: &mut Slider, expectation: Option<&Expectation>, series: &Series| -> Summary {
            let from = expectation.map_or(window.from, |expectation| window.start_for(expectation));
            let by = Summariser { expectation, every: series.cadence.every };
            slider.over(by, &series.samples, series.positions(from, window.to))
        };
        let pulse = record.series.get(PULSE).map(|pulse| (pulse, sum_up(&mut self.pulse, None, pulse).lags));
        let finding = |(expectation, slider): (&Expectation, &mut Slider)| {
            let Some(series) = record.series.get(&expectation.probe) else {
                return Finding::unsure("this probe was not recorded");
            };
            let summary = &sum_up(slider, Some(expectation), series);
            let finding = measure(expectation, &Seen { series, window, summary, is_worded });
            let starved = pulse.and_then(|(pulse, lags)| {
                starvation::of_cluster(pulse, series, window, lags, expectation, &finding)
            });
            let mut finding = starved.into_iter().fold(finding, Finding::doubted);
            let needs_spread = self.wants_spread && expectation.bound.is_partial_share();
            if needs_spread && finding.status == Status::Held && spread::is_bunched(summary) {
                finding.status = Status::Failed;
                finding.observed += ", but in one stretch";
            }
            finding
        };
        let findings = self.expectations.iter().zip(&mut self.sliders).map(finding).collect();
        Examined { window, findings, undisturbed: false }
    }
}
