//! What one run of a check shows, and whose fault that is.

use std::collections::BTreeMap;
use std::ops::Range;

use unkind_core::judge::{Record, Status, StepVerdict, Verdict};
use unkind_core::moment::Moment;

use super::app::App;
use super::outages::{self, Outage, longest};
use super::script::{Role, Script, Step};
use super::workload::Workload;
use crate::report::{Check, RunReport};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Symptom {
    Dropped,
    Stuck,
    Blocked,
    Down,
    Hung,
    Restarted,
    NotBack,
    LostWrites,
}

impl Symptom {
    /// Whether it was still going on when the check stopped waiting.
    pub fn is_ongoing(self) -> bool {
        matches!(self, Self::Stuck | Self::Blocked | Self::Down | Self::Hung | Self::NotBack)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sighting {
    pub what: String,
    pub seconds: Option<f64>,
}

/// A workload's id, and what is wrong with it.
pub type Complaint = (String, Symptom);

#[derive(Clone, Debug, Default)]
pub struct Reading {
    pub sightings: BTreeMap<Complaint, Sighting>,
    /// Each workload's longest outage in seconds, whoever caused it.
    pub longest: BTreeMap<String, f64>,
    /// Why the run cannot vouch for what it did not show.
    pub doubt: Option<String>,
}

struct Run<'a> {
    app: &'a App,
    script: &'a Script,
    report: &'a RunReport,
    record: &'a Record,
}

pub fn read(app: &App, script: &Script, report: &RunReport, record: &Record) -> Reading {
    let run = Run { app, script, report, record };
    let reason = || report.reason.clone().unwrap_or_default();
    if report.steps.first().is_none_or(|first| first.verdict != StepVerdict::Pass) {
        return Reading { doubt: Some(reason()), ..Reading::default() };
    }
    let mut reading = Reading::default();
    for workload in &app.workloads {
        reading.longest.insert(workload.id.clone(), longest(&outages::of(workload, record, &run.whole())));
        let stepwise = script
            .steps
            .iter()
            .enumerate()
            .filter_map(|(position, step)| run.in_step(workload, position, step));
        for (symptom, sighting) in stepwise.chain(run.dropped(workload)).chain(run.counted(workload)) {
            reading.sightings.entry((workload.id.clone(), symptom)).or_insert(sighting);
        }
    }
    let unsure = report.checks.iter().find(|check| check.status == Status::Unsure);
    let is_unexplained = report.verdict != Verdict::Pass && reading.sightings.is_empty();
    reading.doubt = (record.trouble.as_ref().map(|(_, trouble)| trouble.clone()))
        .or(unsure.map(|check| format!("{}: {}", check.metric, check.observed)))
        .or(is_unexplained.then(reason));
    reading
}

fn counted(count: &str, one: &str) -> String {
    format!("{count} {one}{}", if count == "1" { "" } else { "s" })
}

impl Run<'_> {
    /// From the first fault on.
    fn whole(&self) -> Range<Moment> {
        self.record.step(0).ended.unwrap_or(self.record.last)..self.record.last
    }

    fn round(&self, round: usize) -> Range<Moment> {
        let start =
            |round| self.record.step(self.script.steps.iter().position(|step| step.round == round)?).started;
        start(round).unwrap_or(self.record.last)..start(round + 1).unwrap_or(self.record.last)
    }

    /// Its failed expectations in a step. The position after the last is that of `always`.
    fn failures(&self, workload: &Workload, position: usize) -> impl Iterator<Item = &Check> {
        let is_own =
            |check: &&Check| check.metric.split_once('.').is_some_and(|(probe, _)| workload.owns(probe));
        Vec::from_iter(
            self.report.checks_of(position).filter(|check| check.status == Status::Failed).filter(is_own),
        )
        .into_iter()
    }

    /// A step that waits in vain reports its last window, into which a stray error of another workload may fall.
    fn fails(&self, workload: &Workload, position: usize) -> bool {
        let times = self.record.step(position);
        let was_down = |(from, to): (Moment, Moment)| {
            2.0 * longest(&outages::of(workload, self.record, &(from..to))) >= (to - from).as_secs_f64()
        };
        let is_lasting = times.confirmed.zip(times.ended).is_some_and(was_down);
        self.failures(workload, position).any(|check| is_lasting || !check.metric.ends_with(".errors"))
    }

    fn always(&self, workload: &Workload, metric: &str) -> Option<&Check> {
        self.failures(workload, self.script.steps.len()).find(|check| check.metric.ends_with(metric))
    }

    fn in_step(&self, workload: &Workload, position: usize, step: &Step) -> Option<(Symptom, Sighting)> {
        if !self.fails(workload, position) {
            return None;
        }
        let (times, round) = (self.record.step(position), self.round(step.round));
        let waited =
            times.ended.zip(times.confirmed).map(|(ended, confirmed)| (ended - confirmed).as_secs_f64());
        let needs = self.app.needs(workload);
        let (symptom, what, seconds) = match step.role {
            Role::Prepare | Role::Outage => return None,
            Role::Budgets => (Symptom::Blocked, "its budget blocks every drain", self.longest_drain()),
            Role::Rollout(_) => (Symptom::Stuck, "its rollout did not finish", waited),
            Role::Hang(_) => (Symptom::Hung, "a frozen pod stayed in service", waited),
            Role::Noticed
                if needs
                    .iter()
                    .any(|needed| self.fails(needed, position) || self.fails(needed, position - 1)) =>
            {
                return None;
            }
            Role::Loss | Role::Noticed => {
                let what = if step.role == Role::Loss {
                    "all its pods went at once"
                } else {
                    "it still failed when the loss was noticed"
                };
                (Symptom::Down, what, Some(longest(&outages::of(workload, self.record, &round))))
            }
            Role::Recovery => {
                // No pod is made while a webhook that must admit it is down.
                let gates = self
                    .app
                    .workloads
                    .iter()
                    .filter(|gate| !gate.webhooks.is_empty() && workload.webhooks.is_empty());
                if needs.into_iter().chain(gates).any(|needed| self.fails(needed, position)) {
                    return None;
                }
                (Symptom::NotBack, "it did not come back", waited)
            }
        };
        Some((symptom, Sighting { what: what.to_owned(), seconds }))
    }

    fn longest_drain(&self) -> Option<f64> {
        let drains =
            self.script.steps.iter().zip(&self.report.steps).filter(|(step, _)| step.role == Role::Outage);
        drains.filter_map(|(_, taken)| taken.seconds).reduce(f64::max)
    }

    /// The outages of one round that are its own doing.
    fn own_outages(&self, workload: &Workload, step: &Step) -> Vec<Outage> {
        let round = self.round(step.round);
        let of = |workload: &Workload| outages::of(workload, self.record, &round);
        let certain = |workload: &Workload| {
            if self.always(workload, ".errors").is_some() { of(workload) } else { Vec::new() }
        };
        match &step.role {
            // Its callers may meet a dying pod that our own requests missed.
            Role::Rollout(id) if *id == workload.id => {
                let is_caller =
                    |other: &&Workload| self.app.needs(other).iter().any(|needed| needed.id == *id);
                let callers = self.app.workloads.iter().filter(is_caller);
                [workload]
                    .into_iter()
                    .chain(callers)
                    .map(certain)
                    .find(|found| !found.is_empty())
                    .unwrap_or_default()
            }
            Role::Outage if workload.replicas == 1 && outages::lost_a_pod(workload, self.record, &round) => {
                certain(workload)
            }
            Role::Outage => {
                let excuses = Vec::from_iter(self.app.needs(workload).into_iter().flat_map(of));
                certain(workload)
                    .into_iter()
                    .filter(|outage| !excuses.iter().any(|excuse| excuse.is_near(outage)))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    fn dropped(&self, workload: &Workload) -> Option<(Symptom, Sighting)> {
        let own = Vec::from_iter(self.script.steps.iter().flat_map(|step| self.own_outages(workload, step)));
        let failed: usize = own.iter().map(|outage| outage.failed).sum();
        let what = format!("{} failed", counted(&failed.to_string(), "request"));
        (failed > 0).then(|| (Symptom::Dropped, Sighting { what, seconds: Some(longest(&own)) }))
    }

    fn counted(&self, workload: &Workload) -> Vec<(Symptom, Sighting)> {
        let restarted = self.always(workload, ".restarted").map(|check| {
            let seconds = longest(&outages::of(workload, self.record, &self.whole()));
            (
                Symptom::Restarted,
                Sighting { what: counted(&check.observed, "container restart"), seconds: Some(seconds) },
            )
        });
        let lost = self.always(workload, ".lost").map(|check| {
            let what = format!("{} lost", counted(&check.observed, "acknowledged write"));
            (Symptom::LostWrites, Sighting { what, seconds: None })
        });
        restarted.into_iter().chain(lost).collect()
    }
}
