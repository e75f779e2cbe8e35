//! The places, their scenarios and the tour, from made-up healthy runs.

use std::time::Duration;

use serde_json::json;
use unkind_core::history::{Namesakes, SeenCall, State};

use super::healthy::{Healthy, Stretch};
use super::places::{self, Place};
use super::script::{self, Lesson};
use super::tour::{Outcome, Symptom, Tour};
use crate::loading::tests::plan;
use crate::loading::{Drive, Exploration};

fn drive() -> Drive {
    let steps = "[{name: make, do: {kubectl: create cm a}}, {name: drop, do: {kubectl: delete cm a}}]";
    let file = format!(
        "version: 1\nprobes: {{op: {{pods: app=op}}}}\nexplore: {{client: {{pods: app=op}}, steps: {steps}}}"
    );
    let Some(Exploration::Client(drive)) = plan(&file).exploration else { panic!() };
    drive
}

fn write(verb: &str, kind: &str, name: &str, status: u16) -> SeenCall {
    serde_json::from_value(
        json!({"verb": verb, "kind": kind, "namespace": "n", "name": name, "status": status}),
    )
    .unwrap()
}

fn maps(count: usize, deleted: usize) -> State {
    State([("maps".into(), [("n/a".into(), Namesakes { count, deleted, fields: [].into() })].into())].into())
}

/// `random` is a name that is new in each run.
fn healthy(random: &str) -> Healthy {
    let writes = vec![
        write("create", "pods", "db", 201),
        write("create", "pods", random, 201),
        write("create", "events", random, 201),
        write("update", "maps", "a", 409),
        write("update", "maps", "a", 200),
    ];
    let length = Duration::from_millis(6500);
    Healthy {
        start: State::default(),
        steps: vec![
            Stretch { length, writes, states: vec![State::default(), maps(1, 0)] },
            Stretch { length, writes: vec![], states: vec![maps(1, 0), maps(0, 1)] },
        ],
        watched: ["maps".to_owned(), "nodes".to_owned()].into(),
    }
}

fn places() -> places::Places {
    places::between(&healthy("x"), &healthy("y"))
}

#[test]
fn places_that_cannot_differ_are_pruned() {
    let titles = Vec::from_iter(places().kept.iter().map(|place| place.title(&drive())));
    insta::assert_snapshot!(titles.join("\n"), @r"
    a crash at `create pods db in n` during `make`
    a lost reply to `create pods db in n` during `make`
    a crash at `create pods in n` (call 2) during `make`
    a lost reply to `create pods in n` (call 2) during `make`
    a crash at `update maps a in n` (call 2) during `make`
    a lost reply to `update maps a in n` (call 2) during `make`
    a stalled watch of maps during `make`
    a stalled watch of maps during `make` and `drop`
    skipped events of maps during `make` and `drop`
    a stalled watch of maps during `drop`
    skipped events of maps during `drop`
    ");
    assert_eq!(places().pruned, 11);
    let turns =
        places().in_turns().into_iter().map(|place| places().kept.iter().position(|kept| *kept == place));
    assert_eq!(Vec::from_iter(turns.flatten()), [0, 1, 6, 7, 8, 9, 10, 2, 3, 4, 5]);
}

#[test]
fn the_seed_orders_the_places_and_drops_none() {
    let order = |seed| places().shuffled(seed).in_turns();
    assert_eq!(order(1), order(1));
    assert_ne!(order(1), order(2));
    assert!(places().kept.iter().all(|place| order(2).contains(place)));
}

#[test]
fn every_scenario_is_valid_and_reads_well() {
    let (folder, (one, other)) = (tempfile::tempdir().unwrap(), (healthy("x"), healthy("y")));
    for (name, text) in Lesson::files(&one, &other).unwrap() {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let lesson = Lesson::new(&one, &other, "".into());
    let text = |place: &Place| lesson.scenario(&drive(), place, "a", folder.path());
    let mut texts = Vec::from_iter(places().kept.iter().map(text));
    texts.push(script::healthy("a", &drive(), folder.path()));
    texts.iter().for_each(|text| assert_eq!(plan(text).criteria.warnings, [""; 0], "{text}"));
    insta::assert_snapshot!(
        [&*texts[0], &texts[8], &texts[11]].join("\n").replace(folder.path().to_str().unwrap(), ".")
    );
}

/// Tours with `oracle`, which is given a place's position and the run's number. Returns how many runs that took.
fn tour(oracle: impl Fn(usize, usize) -> Outcome) -> (Tour, usize) {
    let (mut tour, mut runs) = (Tour::new(&places()), 0);
    while let Some((stop, _)) = tour.begin() {
        runs += 1;
        tour.learn(stop, oracle(stop, runs), runs);
    }
    (tour, runs)
}

fn differs(difference: &str) -> Outcome {
    Outcome::Differs(Symptom { step: "make".into(), metric: "state".into(), difference: difference.into() })
}

#[test]
fn a_difference_is_confirmed_once_wherever_else_it_shows() {
    let (tour, runs) = tour(|stop, _| match stop {
        1 | 3 => differs("a"),
        6 => differs("b"),
        _ => Outcome::Same,
    });
    let found = tour
        .findings()
        .into_iter()
        .map(|(stop, symptom)| (&*symptom.difference, stop.shown, tour.echoes(stop).count()));
    assert_eq!((Vec::from_iter(found), runs), (vec![("a", 2, 1), ("b", 2, 0)], 13));
    assert_eq!(tour.unconfirmed().count(), 0);
}

#[test]
fn what_shows_once_is_no_finding_and_an_inconclusive_run_covers_nothing() {
    let (tour, _) = tour(|stop, run| match (stop, run) {
        (_, 1) => differs("a"),
        (2, _) => Outcome::Unknown,
        _ => Outcome::Same,
    });
    assert_eq!((tour.findings().len(), tour.unconfirmed().count()), (0, 1));
    assert_eq!(tour.stops.iter().filter(|stop| stop.is_covered()).count(), 10);
}
