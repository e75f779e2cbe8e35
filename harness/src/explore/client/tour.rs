//! Which place to try next, and what has been found. No I/O.

use super::places::{Place, Places};

/// A difference that this many further runs do not show again is given up.
const CONFIRMATIONS: u32 = 3;

/// The most inconclusive runs that one place gets.
const TRIES: u32 = 2;

#[derive(Clone, Debug, PartialEq)]
pub struct Symptom {
    pub step: String,
    pub metric: String,
    pub difference: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Same,
    Differs(Symptom),
    Unknown,
}

pub struct Stop {
    pub place: Place,
    /// The first that it showed, in the run of the number `witness`.
    symptom: Option<Symptom>,
    pub witness: usize,
    pub shown: u32,
    pub absent: u32,
    pub unknown: u32,
    is_running: bool,
}

impl Stop {
    pub fn is_covered(&self) -> bool {
        self.shown + self.absent > 0
    }

    fn difference(&self) -> Option<&str> {
        self.symptom.as_ref().map(|symptom| &*symptom.difference)
    }
}

pub struct Tour {
    pub stops: Vec<Stop>,
    pub pruned: usize,
    /// The stops whose difference was the first of its kind to show twice, in that order.
    confirmed: Vec<usize>,
}

impl Tour {
    pub fn new(places: &Places) -> Self {
        let stop = |place| Stop {
            place,
            symptom: None,
            witness: 0,
            shown: 0,
            absent: 0,
            unknown: 0,
            is_running: false,
        };
        Self {
            stops: places.in_turns().into_iter().map(stop).collect(),
            pruned: places.pruned,
            confirmed: Vec::new(),
        }
    }

    pub fn findings(&self) -> Vec<(&Stop, &Symptom)> {
        let stops = self.confirmed.iter().filter_map(|index| self.stops.get(*index));
        stops.filter_map(|stop| Some((stop, stop.symptom.as_ref()?))).collect()
    }

    fn is_known(&self, stop: &Stop) -> bool {
        self.findings().iter().any(|(found, _)| found.difference() == stop.difference())
    }

    /// The other stops that showed the same difference.
    pub fn echoes<'a>(&'a self, stop: &'a Stop) -> impl Iterator<Item = &'a Stop> {
        self.stops
            .iter()
            .filter(move |other| other.place != stop.place && other.difference() == stop.difference())
    }

    pub fn unconfirmed(&self) -> impl Iterator<Item = &Stop> {
        self.stops.iter().filter(|stop| stop.shown > 0 && !self.is_known(stop))
    }

    /// In order, so a difference is confirmed before later places are tried.
    pub fn begin(&mut self) -> Option<(usize, &Place)> {
        let wants_a_run = |stop: &Stop| match stop.shown {
            0 => stop.absent == 0 && stop.unknown < TRIES,
            _ => !self.is_known(stop) && stop.absent + stop.unknown < CONFIRMATIONS,
        };
        let index = self.stops.iter().position(|stop| !stop.is_running && wants_a_run(stop))?;
        let stop = self.stops.get_mut(index)?;
        stop.is_running = true;
        Some((index, &stop.place))
    }

    /// A second sighting counts if the same expectation fails, since a difference may hold a name that is new in each run.
    pub fn learn(&mut self, index: usize, outcome: Outcome, run: usize) {
        let Some(stop) = self.stops.get_mut(index) else { return };
        stop.is_running = false;
        match (outcome, &stop.symptom) {
            (Outcome::Unknown, _) => stop.unknown += 1,
            (Outcome::Differs(symptom), None) => {
                (stop.symptom, stop.witness, stop.shown) = (Some(symptom), run, 1)
            }
            (Outcome::Differs(symptom), Some(first)) if symptom.metric == first.metric => stop.shown += 1,
            (Outcome::Differs(_) | Outcome::Same, _) => stop.absent += 1,
        }
        if self.stops.get(index).is_some_and(|stop| stop.shown > 1 && !self.is_known(stop)) {
            self.confirmed.push(index);
        }
    }
}
