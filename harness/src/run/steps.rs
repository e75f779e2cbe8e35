//! The steps of a scenario: wait, heal, act, observe.

#[cfg(test)]
mod heals;
#[cfg(test)]
mod outages;

use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures::TryStreamExt;
use futures::future::{BoxFuture, join_all};
use futures::stream::FuturesUnordered;
use unkind_agent::wait::{limited, seconds};
use unkind_core::history::Event;
use unkind_core::judge::{Record, Status, WindowSearch, conclude, in_force, total};
use unkind_core::moment::{Moment, brief};
use unkind_core::vocabulary::metric::Measure;
use unkind_core::vocabulary::{Expectation, Fit, Nature, Step, listed};

use super::recorder::Recorder;
use super::trouble::failpoint;
use super::world::{ACTION_LIMIT, World};
use crate::actions::{Action, Done, Grip, Proof};
use crate::loading::Plan;

const AFTER_LIMIT: Duration = seconds(3 * 60);
/// The least that `always` sees of the time after the last action or heal.
const AFTERMATH: Duration = seconds(5);

/// The longest that a run's end waits for a store's writes to be read back.
const READING_BACK: Duration = seconds(60);

pub struct Steps<'a, W> {
    pub plan: &'a Plan,
    pub world: &'a W,
    pub recorder: &'a Recorder,
    pub without_faults: bool,
}

/// A fault that is in force.
struct Lasting<'a> {
    step: usize,
    action: &'a Action,
    heal: BoxFuture<'static, Result<String>>,
    proofs: Vec<Proof>,
    /// The scenario has since done something that may be meant to undo it.
    has_rival: bool,
}

impl<'a, W: World> Steps<'a, W> {
    pub async fn run(&self) -> Result<()> {
        let mut lasting = Vec::new();
        for (index, step) in self.plan.criteria.steps.iter().enumerate() {
            if self.recorder.read(|record| record.meets(&step.when)) != Some(false) {
                self.step(index, step, &mut lasting).await.with_context(|| step.title.clone())?;
            } else {
                self.recorder.record(Event::Skipped { step: index });
            }
        }
        self.await_aftermath().await?;
        self.require_hits(&lasting).await?;
        // `always` holds up to here, so the requests still in flight count.
        let finished = self.recorder.record(Event::Finished {});
        let delivered =
            |record: &Record, _| (record.complete_until(record.series.keys()) >= finished).then_some(());
        self.recorder.poll(delivered).await?;
        self.suggest_names().await;
        Ok(())
    }

    async fn suggest_names(&self) {
        for (probe, spec) in &self.plan.probes {
            if !spec.may_be_empty
                && self.recorder.read(|record| record.never_matched(probe))
                && let Some(name) = self.world.nearest(spec).await
            {
                self.recorder.record(Event::Nearest { probe: probe.clone(), name });
            }
        }
    }

    /// When the latest action or heal was confirmed.
    fn last_change(&self) -> Option<Moment> {
        let steps = self.plan.criteria.steps.iter().enumerate();
        let acting = steps.filter(|(_, step)| step.changes_something());
        self.recorder.read(|record| acting.filter_map(|(index, _)| record.step(index).confirmed).max())
    }

    /// Lets the probes count what the last action did, so that it is not held against these limits.
    async fn await_tallies(&self, expectations: &[Expectation]) -> Result<()> {
        let limited = expectations
            .iter()
            .filter(|expectation| expectation.measure.is_tally() && !expectation.bound.is_open_above());
        let probes = limited.filter_map(|expectation| self.plan.probes.get(&expectation.probe));
        let delay = probes.map(|spec| spec.probe.delay() + spec.cadence().every).max();
        let Some((last, delay)) = self.last_change().zip(delay) else { return Ok(()) };
        self.recorder.poll(|_, now| (now >= last + delay).then_some(())).await
    }

    async fn await_aftermath(&self) -> Result<()> {
        let Some(last) = self.last_change().filter(|_| !self.plan.criteria.always.is_empty()) else {
            return Ok(());
        };
        // A store's writes must also have been read back.
        let is_in_doubt = |record: &Record, Expectation { probe, measure, .. }: &Expectation| matches!(measure, Measure::Conclusion(conclusion) if record.series.get(probe).is_some_and(|series| series.doubts(conclusion.name())));
        let give_up = self.recorder.now() + READING_BACK;
        let is_over = |record: &Record, now| {
            let is_settled =
                !self.plan.criteria.always.iter().any(|expectation| is_in_doubt(record, expectation));
            (now >= last + AFTERMATH && (is_settled || now >= give_up)).then_some(())
        };
        self.recorder.poll(is_over).await
    }

    async fn step(&self, index: usize, step: &'a Step, lasting: &mut Vec<Lasting<'a>>) -> Result<()> {
        let recorder = self.recorder;
        let expectations = recorder.read(|record| in_force(step, record).0);
        self.await_tallies(expectations).await?;
        let started = recorder.focus(expectations.iter().chain(&step.after));
        recorder.record_at(started, Event::Started { step: index });
        if !step.after.is_empty() {
            self.await_cue(&step.after, started).await?;
            recorder.record(Event::Cued { step: index });
        }
        self.heal(index, step, lasting).await?;
        self.act_together(index, step, lasting).await?;
        recorder.record(Event::Confirmed { step: index });
        failpoint("faulted");
        let search = recorder.read(|record| WindowSearch::for_step(step, index, record));
        let mut search = search.context("the step's start was not recorded")?;
        let examined = recorder.poll(|record, now| search.advance(record, now)).await?;
        // A step that fails under a fault which has hit nothing says nothing of that fault.
        let is_failing = examined.status() == Status::Failed;
        let checked = async {
            self.check_faults(index, step, lasting).await?;
            if is_failing { self.require_hits(lasting).await } else { Ok(()) }
        };
        if let Err(error) = checked.await {
            recorder.record(Event::Lapsed { step: index });
            return Err(error);
        }
        recorder.record(Event::Ended { step: index });
        recorder.live.step(&recorder.read(|record| conclude(step, index, record, Some(examined))));
        Ok(())
    }

    fn title_of(&self, fault: &Lasting) -> String {
        let step = self.plan.criteria.steps.get(fault.step).map_or("", |step| &step.title);
        format!("the `{}` of `{step}`", fault.action.name())
    }

    /// Fails if one of these faults is still waiting for its first call.
    async fn require_hits(&self, faults: &[Lasting<'a>]) -> Result<()> {
        for fault in faults {
            for proof in fault.proofs.iter().filter(|proof| matches!(proof, Proof::Met(..))) {
                if let Grip::Idle(why) = self.world.check(proof).await? {
                    bail!("{} never hit a call: {why}", self.title_of(fault));
                }
            }
        }
        Ok(())
    }

    /// Shows that each fault which is not healed still stands.
    async fn check_faults(&self, index: usize, step: &Step, lasting: &mut [Lasting<'a>]) -> Result<()> {
        let check_each = |fault: &mut Lasting| {
            let proofs = std::mem::take(&mut fault.proofs).into_iter();
            join_all(proofs.map(async |proof| (self.world.check(&proof).await, proof)))
        };
        let checked = join_all(lasting.iter_mut().map(check_each)).await;
        let involved = step.heal.iter().chain([&index]).flat_map(|step| self.plan.actions_of(*step));
        let rivals = involved.filter(|action| action.may_undo_faults()).count();
        for (fault, grips) in lasting.iter_mut().zip(checked) {
            let what = format!("{} no longer stands", self.title_of(fault));
            // A restore starts a stopped etcd on purpose, and a reboot ends a paused kubelet.
            fault.has_rival |= rivals > usize::from(fault.step == index && fault.action.may_undo_faults());
            for (grip, proof) in grips {
                match grip.context(what.clone())? {
                    Grip::Firm | Grip::Idle(_) => fault.proofs.push(proof),
                    Grip::Undone(why) if !fault.has_rival => bail!("{what}: {why}"),
                    Grip::Undone(why) | Grip::Repaired(why) => {
                        self.recorder
                            .record(Event::Warned { text: format!("{}: {what}: {why}", step.title) });
                    }
                }
            }
        }
        Ok(())
    }

    async fn await_cue(&self, after: &[Expectation], since: Moment) -> Result<()> {
        let cue = self.recorder.wake_when(|record| after.iter().all(|cue| has_come(cue, record, since)));
        if let Ok(outcome) = tokio::time::timeout(AFTER_LIMIT, cue).await {
            return outcome;
        }
        let missing = after.iter().filter(|cue| !self.recorder.read(|record| has_come(cue, record, since)));
        let missing: Vec<_> = missing.map(|cue| format!("`{}: {}`", cue.name, cue.bound)).collect();
        bail!("waited {} for {}", brief(AFTER_LIMIT), listed(missing))
    }

    /// Newest first, since a later fault may rest on an earlier one.
    async fn heal(&self, index: usize, step: &Step, lasting: &mut Vec<Lasting<'a>>) -> Result<()> {
        let due: Vec<_> = lasting.extract_if(.., |fault| step.heal.contains(&fault.step)).collect();
        self.require_hits(&due).await?;
        for Lasting { step: of, action, heal, .. } in due.into_iter().rev() {
            let healed = limited(ACTION_LIMIT, "it", heal).await;
            let detail = healed.with_context(|| format!("{}: the fault did not let go", action.name()))?;
            self.recorder.record(Event::Healed { step: index, of, detail });
        }
        Ok(())
    }

    async fn act_together(&self, index: usize, step: &'a Step, lasting: &mut Vec<Lasting<'a>>) -> Result<()> {
        let acted = |action: &str, detail: String, lasting: bool| {
            self.recorder.record(Event::Acted { step: index, action: action.to_owned(), detail, lasting });
        };
        let mut acting = FuturesUnordered::new();
        for action in self.plan.actions_of(index) {
            if self.without_faults && matches!(action.nature(), Nature::Fault) {
                acted(action.name(), "left out".to_owned(), false);
            } else {
                acting.push(async move { anyhow::Ok((action, self.world.act(action, &step.title).await?)) });
            }
        }
        while let Some((action, Done { detail, heal, proofs, .. })) = acting.try_next().await? {
            acted(action.name(), detail, heal.is_some());
            lasting.extend(heal.map(|heal| Lasting { step: index, action, heal, proofs, has_rival: false }));
        }
        Ok(())
    }
}

/// Whether a gauge's latest value, or a tally from `since`, is within its bound.
fn has_come(Expectation { probe, measure, bound, .. }: &Expectation, record: &Record, since: Moment) -> bool {
    let Some(series) = record.series.get(probe) else { return false };
    let is_allowed = |name: &str| {
        let latest = series.samples.last().and_then(|(_, sample)| sample.gauges.get(name));
        latest.is_some_and(|value| bound.allows(value)) && !series.doubts(name)
    };
    match measure {
        Measure::Gauge(name, _) => is_allowed(name),
        Measure::Conclusion(conclusion) => is_allowed(conclusion.name()),
        Measure::Tally(_) | Measure::Increase => {
            bound.fit(total(*measure, series.between(since, Moment(u64::MAX)))) == Fit::Within
        }
        Measure::Count(_)
        | Measure::Latency(_)
        | Measure::LongestOutage
        | Measure::Rate
        | Measure::Quantile(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use unkind_core::history::{Cadence, Sample, Stamped};
    use unkind_core::vocabulary::{Bound, Unit};

    use super::*;

    fn record() -> Record {
        let mut record = Record::default();
        let cadence = Cadence { every: seconds(1), timeout: seconds(1) };
        record.absorb(Stamped { at: Moment(0), item: Event::Probing { probe: "web".into(), cadence } });
        for ready in [1usize, 2] {
            let mut sample = Sample::default();
            sample.set("ready", ready);
            sample.count("killed", "a pod");
            let item = Event::Sample { probe: "web".into(), sample };
            record.absorb(Stamped { at: Moment(ready as u64), item });
        }
        record
    }

    fn cue(measure: Measure, bound: &str) -> Expectation {
        let bound = Bound::parse(bound, Unit::Number).unwrap();
        Expectation { name: String::new(), probe: "web".into(), measure, bound, may_be_empty: false }
    }

    #[test]
    fn a_gauge_counts_by_its_latest_value() {
        let ready = Measure::Gauge("ready", Unit::Number);
        assert!(has_come(&cue(ready, "2"), &record(), Moment(0)));
        assert!(!has_come(&cue(ready, "1"), &record(), Moment(0)));
    }

    #[test]
    fn a_tally_counts_from_the_start_of_the_step() {
        let two = cue(Measure::Tally("killed"), "2..");
        assert!(has_come(&two, &record(), Moment(1)));
        assert!(!has_come(&two, &record(), Moment(2)));
    }
}
