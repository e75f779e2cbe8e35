//! The generator and the shrinker, against simulated clusters.

use std::collections::{BTreeSet, VecDeque};

use proptest::prelude::*;

use super::explorer::Explorer;
use super::schedule::{Schedule, Space};
use super::shrinking::{Outcome, Violation};
use crate::loading::Move;
use crate::run::{MODEL_HEAD, ModelRunner};

fn space() -> Space {
    Space { targets: vec![3, 0, 2, 1, 0], at_once: 2, lengths: 5..=60 }
}

fn spaces() -> impl Strategy<Value = Space> {
    let parts = (prop::collection::vec(0..4usize, 1..8), 1..5usize, 1..20u64, 0..60u64);
    parts.prop_map(|(targets, at_once, least, more)| Space {
        targets,
        at_once,
        lengths: least..=least + more,
    })
}

fn violation(metric: &str) -> Violation {
    Violation { step: "always".into(), metric: metric.into() }
}

fn outcome(failing: impl IntoIterator<Item = &'static str>) -> Outcome {
    Outcome { violations: failing.into_iter().map(violation).collect(), is_conclusive: true }
}

/// Faults 0 and 1 overlap, and 0 hits its last target.
fn has_outage(schedule: &Schedule) -> bool {
    let hits_last = schedule.0.iter().any(|strike| strike.fault == 0 && strike.targets.contains(&2));
    hits_last && space().pairs(schedule).contains(&[0, 1])
}

fn explore(seed: u64, jobs: usize, runs: usize, mut oracle: impl FnMut(&Schedule) -> Outcome) -> Explorer {
    let (mut explorer, mut running) = (Explorer::new(space(), seed), VecDeque::new());
    for _ in 0..runs {
        let free = jobs - running.len();
        running.extend(std::iter::from_fn(|| explorer.begin()).take(free));
        let trial = running.pop_front().unwrap();
        explorer.learn(&trial, &oracle(&trial.schedule));
    }
    explorer
}

fn few() -> ProptestConfig {
    ProptestConfig { cases: 24, ..crate::seeded() }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_seed_fixes_the_schedules(space in spaces(), seed: u64) {
        prop_assert!(space.schedules(seed).take(3).eq(space.schedules(seed).take(3)));
    }

    #[test]
    fn schedules_and_all_that_is_smaller_stay_in_the_space(space in spaces(), seed: u64) {
        let drawn = space.schedules(seed).next().unwrap();
        let smaller = space.smaller(&drawn);
        prop_assert!(smaller.iter().all(|candidate| candidate.size() < drawn.size()));
        for schedule in smaller.iter().chain([&drawn]) {
            prop_assert_eq!(schedule.faults().len(), schedule.0.len());
            for strike in &schedule.0 {
                let count = space.targets[strike.fault];
                prop_assert!(space.lengths.contains(&strike.length));
                prop_assert_eq!(strike.targets.is_empty(), count == 0);
                prop_assert!(strike.targets.iter().all(|target| *target < count));
            }
            let mut in_force = BTreeSet::new();
            for next in space.moves(schedule) {
                match next {
                    Move::Hit { fault, .. } => prop_assert!(in_force.insert(fault)),
                    Move::Heal { fault } => prop_assert!(in_force.remove(&fault)),
                    Move::Wait(_) => {}
                }
                prop_assert!(in_force.len() <= space.at_once);
            }
            prop_assert!(in_force.is_empty());
        }
    }
}

proptest! {
    #![proptest_config(few())]

    #[test]
    fn an_outage_is_found_once_and_shrunk_to_its_cause(seed: u64, jobs in 1..4usize) {
        let explorer = explore(seed, jobs, 300, |schedule| outcome(has_outage(schedule).then_some("errors")));
        let [finding] = explorer.findings()[..] else { panic!("{} findings", explorer.findings().len()) };
        prop_assert!(has_outage(&finding.smallest));
        prop_assert_eq!(finding.smallest.size(), (2, 1, 10));
        prop_assert_eq!(finding.tally(&finding.smallest).absent, 0);
    }

    #[test]
    fn an_outage_that_comes_and_goes_is_found_and_never_loses_its_cause(seed: u64, jobs in 1..4usize) {
        let mut luck = fastrand::Rng::with_seed(seed);
        let explorer = explore(seed, jobs, 500, |schedule| match luck.u8(..10) {
            0 => Outcome::default(),
            roll => outcome((roll > 3 && has_outage(schedule)).then_some("errors")),
        });
        let findings = explorer.findings();
        prop_assert!(!findings.is_empty() && findings.iter().all(|finding| has_outage(&finding.smallest)));
    }

    #[test]
    fn shrinking_does_not_slip_to_another_violation(seed: u64) {
        let explorer = explore(seed, 2, 400, |schedule| {
            let is_alone = schedule.faults() == BTreeSet::from([0]);
            outcome(has_outage(schedule).then_some("errors").or(is_alone.then_some("killed")))
        });
        let [finding] = explorer.findings()[..] else { panic!("{} findings", explorer.findings().len()) };
        prop_assert!(finding.violation == violation("errors") && has_outage(&finding.smallest));
    }

    #[test]
    fn a_violation_that_shows_only_once_is_no_finding(seed: u64) {
        let mut first = Some("errors");
        let explorer = explore(seed, 2, 20, |_| outcome(first.take()));
        prop_assert_eq!((explorer.findings().len(), explorer.unconfirmed().count()), (0, 1));
    }
}

#[test]
fn inconclusive_runs_find_and_cover_nothing() {
    let explorer = explore(1, 2, 20, |_| Outcome::default());
    assert!(explorer.findings().is_empty() && explorer.faults.is_empty() && explorer.pairs.is_empty());
}

#[test]
fn seeds_differ_and_most_schedules_overlap() {
    assert!(space().schedules(1).take(3).ne(space().schedules(2).take(3)));
    assert!(
        space().schedules(1).take(100).filter(|schedule| !space().pairs(schedule).is_empty()).count() > 75
    );
}

#[test]
fn pairs_that_were_not_tried_come_first() {
    for seed in 1..4 {
        let mut explorer = Explorer::new(Space { targets: vec![0; 10], at_once: 2, lengths: 5..=90 }, seed);
        for _ in 0..27 {
            let trial = explorer.begin().unwrap();
            explorer.learn(&trial, &outcome(None));
        }
        assert!(explorer.pairs.len() >= 44, "{} of 45 with seed {seed}", explorer.pairs.len());
    }
}

#[test]
fn a_violation_that_is_known_is_not_sought_again() {
    let mut explorer =
        explore(1, 1, 60, |schedule| outcome(schedule.faults().contains(&1).then_some("errors")));
    assert_eq!(explorer.findings().len(), 1);
    assert!((0..20).all(|_| !explorer.begin().unwrap().schedule.faults().contains(&1)));
}

#[test]
fn a_space_that_is_used_up_ends_the_search() {
    let mut explorer = Explorer::new(Space { targets: vec![0], at_once: 2, lengths: 5..=6 }, 1);
    assert_eq!(std::iter::from_fn(|| explorer.begin()).count(), 2);
}

#[tokio::test]
async fn a_whole_exploration_writes_the_one_fault_that_matters_as_a_scenario() {
    let faults = "{harmless: {kill: kube-scheduler}, harmful: {kill: etcd}}";
    let healed = "{within: 2s, for: 2s, expect: {site.errors: 0}}";
    let explored = format!("{{faults: {faults}, shortest: 1s, longest: 1s, healed: {healed}}}");
    let plan =
        crate::loading::tests::plan(&format!("{MODEL_HEAD}always: {{site.errors: 0}}\nexplore: {explored}"));
    let (runner, out) =
        (ModelRunner::new(|plan, _| plan.text.contains("kill: etcd")), tempfile::tempdir().unwrap());
    let effort =
        crate::explore::Effort { seed: 1, budget: std::time::Duration::from_secs(3600), jobs: Some(1) };

    let report = crate::explore::explore(&runner, &plan, effort, out.path()).await.unwrap();

    let findings = report.explored.unwrap().findings;
    assert_eq!(findings.iter().map(|found| found.faults.join(" ")).collect::<Vec<_>>(), ["harmful"]);
    let finding = std::fs::read_to_string(out.path().join(&findings[0].file)).unwrap();
    assert!(finding.contains("kill: etcd") && !finding.contains("kube-scheduler"), "{finding}");
}
