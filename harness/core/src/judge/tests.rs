//! A builder of histories. Times are in milliseconds.

mod metrics;
mod outages;
mod properties;
mod reader;
mod scrapes;
mod sliding;
mod stores;
mod verdicts;
mod warnings;

use std::time::Duration;

use super::record::Record;
use super::verdict::{Judgement, Verdict};
use super::weighing::judge;
use crate::history::{Begin, Cadence, Event, HISTORY_FORMAT, Sample, Stamped};
use crate::moment::Moment;
use crate::vocabulary::{Criteria, Outcome, Release};

const EVERY: u64 = 100;
/// When the first step starts. With `for: 2s` its window ends at 3000 and holds 20 samples.
const START: u64 = 1000;
const END: u64 = 10_000;

const HEAD: &str = "version: 1
probes:
  get: {api: {get: configmap/site}}
  web: {pods: app=web}
  pod: {object: {get: pod/x, field: .status.phase}}
";

fn plan(rest: &str) -> Criteria {
    reader::criteria(&format!("{HEAD}{rest}\n"))
}

fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

fn moment(at: u64) -> Moment {
    Moment(0) + millis(at)
}

fn answer(outcome: Outcome) -> Sample {
    let mut sample = Sample::replied(outcome, millis(10));
    sample.set("ready", 2i64);
    sample.set("value", "Running".to_owned());
    sample
}

fn good() -> Sample {
    answer(Outcome::Status(200))
}

fn bad() -> Sample {
    answer(Outcome::Status(503))
}

fn killing() -> Sample {
    let mut sample = good();
    sample.count("killed", "default/web");
    sample
}

/// The history of a finished run of one step on Kubernetes 1.30, in which all probes saw the same.
#[derive(Clone, Debug)]
struct Run(Vec<Stamped<Event>>);

impl Run {
    const PROBES: [&str; 3] = ["get", "web", "pod"];

    fn sampled(sample: impl Fn(u64) -> Option<Sample>) -> Self {
        let begin = Begin {
            format: HISTORY_FORMAT,
            scenario: "test".into(),
            settings: Default::default(),
            release: Release { kubernetes: "1.30.4".parse().unwrap(), etcd: "3.5.16".parse().unwrap() },
            without_faults: false,
            watchful: true,
            strict: false,
            command: "unkind run test".into(),
            supply: Default::default(),
            unix_micros: 0,
        };
        let mut run = Self(Vec::new()).with(0, Event::Begin(begin));
        let cadence = Cadence { every: millis(EVERY), timeout: millis(1000) };
        for probe in Self::PROBES {
            run = run.with(0, Event::Probing { probe: probe.into(), cadence });
        }
        let run = run.with(0, Event::Baseline {}).step(0, START, END).with(END, Event::Finished {});
        let ticks = (0..END / EVERY).map(|tick| tick * EVERY);
        ticks.filter_map(|at| Some((at, sample(at)?))).fold(run, |run, (at, sample)| run.seeing(at, sample))
    }

    fn healthy() -> Self {
        Self::sampled(|_| Some(good()))
    }

    /// Healthy, but for `odd` at these times.
    fn showing(odd: Sample, times: std::ops::Range<u64>) -> Self {
        Self::sampled(|at| Some(if times.contains(&at) { odd.clone() } else { good() }))
    }

    fn with(mut self, at: u64, item: Event) -> Self {
        let at = moment(at);
        let place = self.0.partition_point(|event| event.at <= at);
        self.0.insert(place, Stamped { at, item });
        self
    }

    fn without(mut self, unwanted: impl Fn(&Event) -> bool) -> Self {
        self.0.retain(|event| !unwanted(&event.item));
        self
    }

    fn seeing(self, at: u64, sample: Sample) -> Self {
        let event = |probe: &str| Event::Sample { probe: probe.into(), sample: sample.clone() };
        Self::PROBES.into_iter().fold(self, |run, probe| run.with(at, event(probe)))
    }

    fn step(self, step: usize, from: u64, to: u64) -> Self {
        let started = self.with(from, Event::Started { step }).with(from, Event::Confirmed { step });
        started.with(to, Event::Ended { step })
    }

    fn begun(mut self, change: impl FnOnce(&mut Begin)) -> Self {
        let Event::Begin(begin) = &mut self.0[0].item else { panic!("a history starts with `begin`") };
        change(begin);
        self
    }

    fn confirmed_at(self, at: u64) -> Self {
        self.without(|event| matches!(event, Event::Confirmed { .. })).with(at, Event::Confirmed { step: 0 })
    }

    fn judged_by(&self, plan: &Criteria) -> Judgement {
        let mut record = Record::default();
        self.0.iter().for_each(|event| record.absorb(event.clone()));
        judge(plan, &record)
    }

    /// `rest` is the scenario after its probes.
    fn judged(&self, rest: &str) -> Judgement {
        self.judged_by(&plan(rest))
    }

    /// The verdict on one step of two seconds.
    fn verdict(&self, expect: &str) -> Verdict {
        self.judged(&format!("steps: [{{for: 2s, expect: {{{expect}}}}}]")).verdict
    }
}
