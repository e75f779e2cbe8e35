//! A history, arranged for judging.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::store::Review;
use crate::history::{Begin, Cadence, Event, PULSE, Sample, Stamped};
use crate::moment::Moment;
use crate::vocabulary::{Condition, Expectation, Release, Step};

/// The fewest samples over which a count, a share or a statistic means anything.
pub const LEAST_SAMPLES: u32 = 20;

/// How many samples tell how things stood before an action.
const RECENT: usize = LEAST_SAMPLES as usize;

/// One probe's samples, in the order of their schedule.
#[derive(Clone, Debug)]
pub struct Series {
    pub cadence: Cadence,
    pub samples: Vec<(Moment, Sample)>,
    /// Its latest tick, whether or not it had a place to sample from.
    pub heard: Option<Moment>,
    /// Of all the operations that its samples have carried.
    pub review: Review,
}

impl Series {
    /// The samples scheduled from `from` up to, but not at, `to`.
    pub fn between(&self, from: Moment, to: Moment) -> &[(Moment, Sample)] {
        self.samples.get(self.positions(from, to)).unwrap_or_default()
    }

    pub(super) fn positions(&self, from: Moment, to: Moment) -> Range<usize> {
        let index = |moment| self.samples.partition_point(|(at, _)| *at < moment);
        index(from)..index(to.max(from))
    }

    /// Whether its latest sample is in doubt about this metric.
    pub fn doubts(&self, metric: &str) -> bool {
        self.samples.last().is_some_and(|(_, sample)| sample.stale.contains_key(metric))
    }

    /// The last few samples before `moment`. A live record keeps at least these.
    pub fn just_before(&self, moment: Moment) -> &[(Moment, Sample)] {
        let before = self.between(Moment(0), moment);
        before.get(before.len().saturating_sub(RECENT)..).unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct StepTimes {
    pub skipped: bool,
    pub started: Option<Moment>,
    cued: Option<Moment>,
    pub confirmed: Option<Moment>,
    pub lapsed: bool,
    pub ended: Option<Moment>,
}

impl StepTimes {
    /// When its heals and actions began.
    pub fn acted(&self) -> Option<Moment> {
        self.cued.or(self.started)
    }
}

#[derive(Clone, Debug)]
pub struct Ready {
    pub at: Moment,
    pub versions: Release,
    pub models: Vec<String>,
    pub warm: bool,
    pub containerd: Option<semver::Version>,
    pub image: Option<semver::Version>,
}

#[derive(Clone, Debug, Default)]
pub struct Record {
    pub begin: Option<Begin>,
    pub creating: Moment,
    pub ready: Option<Ready>,
    pub baseline: Option<Moment>,
    pub steps: BTreeMap<usize, StepTimes>,
    pub series: BTreeMap<String, Series>,
    /// For each probe that never matched, the real name that is most like its own.
    pub nearest: BTreeMap<String, String>,
    pub warned: Vec<String>,
    pub noted: Vec<String>,
    /// The first trouble. Nothing seen after it counts.
    pub trouble: Option<(Moment, String)>,
    pub finished: Option<Moment>,
    pub last: Moment,
    /// When each action and heal was confirmed.
    changes: Vec<Moment>,
    /// In a live run, the probes of which more than the latest samples are kept.
    focus: Option<BTreeSet<String>>,
}

impl Record {
    pub fn absorb(&mut self, Stamped { at, item }: Stamped<Event>) {
        self.last = self.last.max(at);
        if self.trouble.is_some() {
            return;
        }
        match item {
            Event::Begin(begin) => self.begin = Some(begin),
            Event::Creating {} => self.creating = at,
            Event::Ready { versions, models, warm, containerd, image } => {
                self.ready = Some(Ready { at, versions, models, warm, containerd, image });
            }
            Event::Probing { probe, cadence } => {
                self.series.insert(
                    probe,
                    Series { cadence, samples: Vec::new(), heard: None, review: Review::default() },
                );
            }
            Event::Retired { probe } => drop(self.series.remove(&probe)),
            Event::Baseline {} => self.baseline = Some(at),
            Event::Skipped { step } => self.steps.entry(step).or_default().skipped = true,
            Event::Started { step } => self.steps.entry(step).or_default().started = Some(at),
            Event::Cued { step } => self.steps.entry(step).or_default().cued = Some(at),
            Event::Confirmed { step } => self.steps.entry(step).or_default().confirmed = Some(at),
            Event::Lapsed { step } => self.steps.entry(step).or_default().lapsed = true,
            Event::Ended { step } => self.steps.entry(step).or_default().ended = Some(at),
            Event::Sample { probe, mut sample } => {
                let Some(Series { samples, heard, review, .. }) = self.series.get_mut(&probe) else { return };
                *heard = Some(at).max(*heard);
                let changed = self.changes.iter().rfind(|changed| **changed <= at);
                review.conclude(at, &mut sample, changed.copied().unwrap_or_default());
                if !sample.away {
                    let place = samples.partition_point(|(earlier, _)| *earlier <= at);
                    samples.insert(place, (at, sample));
                    if probe != PULSE && self.focus.as_ref().is_some_and(|focus| !focus.contains(&probe)) {
                        samples.drain(..samples.len().saturating_sub(RECENT));
                    }
                }
            }
            Event::Nearest { probe, name } => drop(self.nearest.insert(probe, name)),
            Event::Warned { text } => self.warned.push(text),
            Event::Noted { text } => self.noted.push(text),
            Event::Trouble { reason } => self.trouble = Some((at, reason)),
            Event::Finished {} => self.finished = Some(at),
            Event::Acted { .. } | Event::Healed { .. } => self.changes.push(at),
            Event::Printed { .. } | Event::Container(_) | Event::Warning { .. } | Event::End {} => {}
        }
    }

    /// Whether a condition holds in this run, unless its versions are unknown.
    pub fn meets(&self, condition: &Condition) -> Option<bool> {
        let (begin, ready) = (self.begin.as_ref(), self.ready.as_ref());
        let release = begin.map(|begin| &begin.release).or(ready.map(|ready| &ready.versions))?;
        let kubernetes = ready.and_then(|ready| ready.image.as_ref()).unwrap_or(&release.kubernetes);
        let release = Release { kubernetes: kubernetes.clone(), etcd: release.etcd.clone() };
        Some(condition.holds(&release, ready.and_then(|ready| ready.containerd.as_ref())))
    }

    pub fn never_matched(&self, probe: &str) -> bool {
        let last = self.series.get(probe).and_then(|series| series.samples.last());
        last.is_some_and(|(_, sample)| sample.vacuous || sample.unmatched)
    }

    pub fn step(&self, index: usize) -> StepTimes {
        self.steps.get(&index).copied().unwrap_or_default()
    }

    /// The moment before which these probes, and the pulse, have delivered every sample.
    pub fn complete_until<'a>(&'a self, probes: impl IntoIterator<Item = &'a String>) -> Moment {
        let until = |probe| {
            let series = self.series.get(probe)?;
            Some(series.heard? + series.cadence.every)
        };
        let pulse = self.series.get_key_value(PULSE).map(|(name, _)| name);
        let each = probes.into_iter().chain(pulse).map(|probe| until(probe).unwrap_or_default());
        each.min().unwrap_or(Moment(u64::MAX))
    }

    /// Frees what a step that starts at `moment`, and asks only about `probes`, will not need.
    pub fn focus(&mut self, moment: Moment, probes: BTreeSet<String>) {
        self.focus = Some(probes);
        for Series { samples, .. } in self.series.values_mut() {
            let old = samples.partition_point(|(at, _)| *at < moment);
            samples.drain(..old.saturating_sub(RECENT));
        }
    }
}

/// The expectations in force for a step, and whether they are a bug's symptom.
pub fn in_force<'a>(step: &'a Step, record: &Record) -> (&'a [Expectation], bool) {
    let symptom = step.broken.as_ref().filter(|broken| record.meets(&broken.on) == Some(true));
    (symptom.map_or(&step.expect, |broken| &broken.expect), symptom.is_some())
}
