//! The search of one client. Two healthy runs show its writes and watches, and what the objects become. Each of
//! those places is then hit in a run of its own, which must end up like the healthy ones.

mod healthy;
mod places;
mod script;
#[cfg(test)]
mod tests;
mod tour;

use anyhow::Result;
use unkind_core::judge::{Record, Verdict};

use self::healthy::Healthy;
use self::script::{FAULT, Lesson};
use self::tour::{Outcome, Stop, Symptom, Tour};
use super::output::{Finding, Output};
use super::spending::Search;
use crate::loading::{Drive, Plan};
use crate::report::{Explored, Found, RunReport, Searched, read_history};

const HEALTHY_RUNS: usize = 2;

/// Healthy runs that may go wrong before the search gives up.
const SPARE_RUNS: usize = 1;

pub struct Trial {
    number: usize,
    /// `None` for a healthy run.
    stop: Option<usize>,
}

pub struct ClientSearch<'a> {
    name: &'a str,
    drive: &'a Drive,
    seed: u64,
    started: usize,
    healthy: Vec<Healthy>,
    /// Why each of the other runs without a fault was not healthy.
    setbacks: Vec<String>,
    learnt: Option<(Lesson, Tour)>,
}

/// A failure before the fault is not the fault's doing.
fn outcome(run: &RunReport) -> Outcome {
    let fault = run.steps.iter().position(|step| step.step == FAULT).unwrap_or(0);
    match run.failures().into_iter().min_by_key(|check| check.position) {
        Some(check) if check.position < fault => Outcome::Unknown,
        Some(check) => {
            let plain = || format!("{} was {}, not {}", check.metric, check.observed, check.expected);
            let difference = check.detail.clone().filter(|_| check.metric.ends_with(".differences"));
            Outcome::Differs(Symptom {
                step: check.step.clone(),
                metric: check.metric.clone(),
                difference: difference.unwrap_or_else(plain),
            })
        }
        None if run.is_conclusive() => Outcome::Same,
        None => Outcome::Unknown,
    }
}

impl<'a> ClientSearch<'a> {
    pub fn new(name: &'a str, drive: &'a Drive, seed: u64) -> Self {
        Self { name, drive, seed, started: 0, healthy: Vec::new(), setbacks: Vec::new(), learnt: None }
    }

    fn learn_health(&mut self, run: Option<&RunReport>, output: &Output) -> Result<()> {
        let Some(run) = run.filter(|run| run.verdict == Verdict::Pass) else {
            self.setbacks.push(run.and_then(|run| run.reason.clone()).unwrap_or("it was lost".to_owned()));
            return Ok(());
        };
        let mut record = Record::default();
        read_history(&output.folder.join(&run.folder), |event| record.absorb(event))?;
        self.healthy.push(Healthy::of(&record, self.drive.steps.len()));
        if let [one, other] = &self.healthy[..] {
            let folder = output.keep("healthy", &Lesson::files(one, other)?)?;
            let tour = Tour::new(&places::between(one, other).shuffled(self.seed));
            self.learnt = Some((Lesson::new(one, other, folder), tour));
        }
        Ok(())
    }

    fn doubt(&self) -> Option<String> {
        match (&self.learnt, self.setbacks.last()) {
            (Some((_, tour)), _) if !tour.stops.is_empty() => None,
            (Some(_), _) => Some(format!(
                "{} wrote nothing in the steps, and watches nothing that they change",
                self.drive.client
            )),
            (None, Some(why)) => Some(format!("a run without faults was not healthy: {why}")),
            (None, None) => Some("the two healthy runs were not finished".to_owned()),
        }
    }

    fn title(&self, stop: &Stop) -> String {
        stop.place.title(self.drive)
    }
}

impl Search for ClientSearch<'_> {
    type Trial = Trial;
    const IS_QUIET: bool = true;

    fn begin(&mut self, output: &Output) -> Result<Option<(Trial, Plan)>> {
        let (name, drive, number) = (self.name, self.drive, self.started + 1);
        let (stop, plan) = match &mut self.learnt {
            None if self.started >= HEALTHY_RUNS + self.setbacks.len().min(SPARE_RUNS) => return Ok(None),
            None => (
                None,
                output.plan(&format!("healthy-{number}"), |folder| script::healthy(name, drive, folder))?,
            ),
            Some((lesson, tour)) => {
                let Some((stop, place)) = tour.begin() else { return Ok(None) };
                let about = format!("From {name}: {}.", place.title(drive));
                let text = |folder: &_| lesson.scenario(drive, place, &about, folder);
                (Some(stop), output.plan(&format!("place-{}-run-{number}", stop + 1), text)?)
            }
        };
        self.started = number;
        Ok(Some((Trial { number, stop }, plan)))
    }

    fn learn(
        &mut self,
        Trial { number, stop }: Trial,
        run: Option<&RunReport>,
        output: &Output,
    ) -> Result<(usize, String)> {
        let Some((stop, (_, tour))) = stop.zip(self.learnt.as_mut()) else {
            return self.learn_health(run, output).map(|()| (number, "to learn from".to_owned()));
        };
        tour.learn(stop, run.map_or(Outcome::Unknown, outcome), number);
        let title = tour.stops.get(stop).map(|stop| stop.place.title(self.drive)).unwrap_or_default();
        Ok((number, format!("{} of {}, {title}", stop + 1, tour.stops.len())))
    }

    fn findings(&self, output: &Output) -> Vec<Finding> {
        let Some((lesson, tour)) = &self.learnt else { return Vec::new() };
        let finding = |(stop, symptom): (&Stop, &Symptom)| {
            let found = Found {
                step: symptom.step.clone(),
                metric: symptom.metric.clone(),
                faults: vec![self.title(stop)],
                shown: stop.shown,
                runs: stop.shown + stop.absent,
                shrunk: true,
                difference: Some(symptom.difference.clone()),
                also: tour.echoes(stop).map(|echo| self.title(echo)).collect(),
                ..Found::default()
            };
            let about = format!("Found in {}: {found}.", self.name);
            let scenario = lesson.scenario(self.drive, &stop.place, &about, &output.way_back);
            Finding { found, scenario, witness: stop.witness }
        };
        tour.findings().into_iter().map(finding).collect()
    }

    fn coverage(&self, output: &Output) -> Explored {
        let tour = self.learnt.as_ref().map(|(_, tour)| tour);
        let titles = |is_wanted: fn(&Stop) -> bool| {
            Vec::from_iter(
                tour.iter()
                    .flat_map(|tour| &tour.stops)
                    .filter(|stop| is_wanted(stop))
                    .map(|stop| self.title(stop)),
            )
        };
        let unconfirmed = tour.iter().flat_map(|tour| tour.unconfirmed());
        Explored {
            seed: self.seed,
            unconfirmed: unconfirmed.filter_map(|stop| output.name_of_run(stop.witness)).collect(),
            allowed: titles(|_| true),
            faults: titles(Stop::is_covered),
            client: Some(Searched {
                pruned: tour.map_or(0, |tour| tour.pruned),
                missed: titles(|stop| stop.unknown > 0 && !stop.is_covered()),
                doubt: self.doubt(),
            }),
            ..Explored::default()
        }
    }
}
