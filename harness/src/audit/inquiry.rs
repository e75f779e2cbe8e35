//! How often a check is run, and what its runs add up to.

use std::collections::BTreeMap;

use super::symptoms::{Complaint, Reading, Sighting};

const MOST_RUNS: usize = 3;

/// In how many runs a finding must show.
const ENOUGH: usize = 2;

#[derive(Default)]
pub struct Inquiry {
    pub readings: Vec<Reading>,
}

impl Inquiry {
    /// Each complaint with its sightings, oldest first.
    fn tally(&self) -> BTreeMap<&Complaint, Vec<&Sighting>> {
        let mut tally: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (complaint, sighting) in self.readings.iter().flat_map(|reading| &reading.sightings) {
            tally.entry(complaint).or_default().push(sighting);
        }
        tally
    }

    pub fn confirmed(&self) -> Vec<(&Complaint, Vec<&Sighting>)> {
        self.tally().into_iter().filter(|(_, seen)| seen.len() >= ENOUGH).collect()
    }

    pub fn unconfirmed(&self) -> Vec<(&Complaint, Vec<&Sighting>)> {
        self.tally().into_iter().filter(|(_, seen)| seen.len() < ENOUGH).collect()
    }

    pub fn sure(&self) -> impl Iterator<Item = &Reading> {
        self.readings.iter().filter(|reading| reading.doubt.is_none())
    }

    /// Why the check has no answer. What showed once is dismissed only if another sure run lacked it.
    pub fn doubt(&self) -> Option<&str> {
        let is_dismissed = |complaint| self.sure().any(|reading| !reading.sightings.contains_key(complaint));
        if self.sure().next().is_some()
            && self.unconfirmed().iter().all(|(complaint, _)| is_dismissed(*complaint))
        {
            return None;
        }
        Some(
            self.readings
                .iter()
                .rev()
                .find_map(|reading| reading.doubt.as_deref())
                .unwrap_or("it was not run to its end"),
        )
    }

    pub fn wants_a_run(&self) -> bool {
        self.readings.len() < MOST_RUNS && (self.doubt().is_some() || !self.unconfirmed().is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audit::symptoms::Symptom;

    /// `x` shows a symptom, `.` does not, and `?` is in doubt. Gives the runs taken, the findings and the doubt.
    fn after(runs: &str) -> (usize, usize, bool) {
        let mut inquiry = Inquiry::default();
        for mark in runs.chars() {
            let sighting =
                (("web".to_owned(), Symptom::Dropped), Sighting { what: String::new(), seconds: None });
            let sightings = (mark == 'x').then_some(sighting).into_iter().collect();
            if inquiry.wants_a_run() {
                inquiry.readings.push(Reading {
                    sightings,
                    doubt: (mark == '?').then(String::new),
                    ..Reading::default()
                });
            }
        }
        (inquiry.readings.len(), inquiry.confirmed().len(), inquiry.doubt().is_some())
    }

    #[test]
    fn a_finding_must_show_twice_and_a_third_run_decides() {
        assert_eq!(
            ["....", "xxxx", "x.xx", "x..x"].map(after),
            [(1, 0, false), (2, 1, false), (3, 1, false), (3, 0, false)]
        );
    }

    #[test]
    fn a_run_in_doubt_neither_clears_nor_dismisses() {
        assert_eq!(
            ["?...", "????", "x???", "?xxx"].map(after),
            [(2, 0, false), (3, 0, true), (3, 0, true), (3, 1, false)]
        );
    }
}
