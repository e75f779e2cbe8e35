//! What an exploration found and covered, as `report.json` holds it.

use std::fmt;

use serde::{Deserialize, Serialize};
use unkind_core::judge::Verdict;
use unkind_core::vocabulary::listed;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Explored {
    pub seed: u64,
    pub findings: Vec<Found>,
    /// The runs whose violation was seen once and not again.
    pub unconfirmed: Vec<String>,
    pub allowed: Vec<String>,
    /// The faults, and the pairs of them in force together, that were covered.
    pub faults: Vec<String>,
    pub pairs: Vec<[String; 2]>,
    /// In the search of one client, where each fault is a place in its work.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client: Option<Searched>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Searched {
    /// The places that were left out of `allowed`, since they could show nothing new.
    pub pruned: usize,
    /// Those that were tried, but in no conclusive run.
    pub missed: Vec<String>,
    /// Why no place could be tried.
    pub doubt: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Found {
    pub file: String,
    pub step: String,
    pub metric: String,
    pub faults: Vec<String>,
    /// It showed in this many of that many runs of the file's own steps.
    pub shown: u32,
    pub runs: u32,
    /// Whether every smaller schedule was tried.
    pub shrunk: bool,
    /// How the run differed from a healthy one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub difference: Option<String>,
    /// The other places at which it differed in the same way.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<String>,
}

impl fmt::Display for Found {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { step, metric, faults, shown, runs, shrunk, .. } = self;
        if let Some(difference) = &self.difference {
            let also = if self.also.is_empty() {
                String::new()
            } else {
                format!(", and also after {}", self.also.join(" or "))
            };
            return write!(
                f,
                "{difference}. That shows after {}, in {shown} of {runs} runs{also}",
                listed(faults)
            );
        }
        let rest = if *shrunk { "" } else { "; it may shrink further" };
        write!(f, "{metric} ({step}) fails after {}, in {shown} of {runs} runs{rest}", faults.join(" and "))
    }
}

impl Explored {
    pub fn verdict(&self) -> Verdict {
        match (self.findings.is_empty(), self.faults.is_empty() || !self.unconfirmed.is_empty()) {
            (false, _) => Verdict::Fail,
            (true, true) => Verdict::Inconclusive,
            (true, false) => Verdict::Pass,
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let count = self.allowed.len();
        let covered = |what: &str, names: Vec<String>, all: usize| match names.len() {
            0 => format!("covered no {what}"),
            some => format!("covered {some} of {all} {what}: {}", listed(names)),
        };
        let pairs = self.pairs.iter().map(|pair| pair.join(" + ")).collect();
        let mut lines: Vec<_> =
            self.findings.iter().map(|found| format!("{}: {found}", found.file)).collect();
        lines.extend(self.findings.is_empty().then(|| "no findings".to_owned()));
        if !self.unconfirmed.is_empty() {
            lines.push(format!("failed once, and was not confirmed: {}", listed(&self.unconfirmed)));
        }
        if let Some(Searched { pruned, missed, doubt }) = &self.client {
            let covered =
                format!("covered {} of {count} places, and pruned {pruned} more", self.faults.len());
            lines.push(doubt.as_ref().map_or(covered, |doubt| format!("no place was tried: {doubt}")));
            lines.extend(missed.iter().map(|place| format!("tried, with no conclusive run: {place}")));
            return lines;
        }
        lines.push(covered("faults", self.faults.clone(), count));
        lines.push(covered("pairs", pairs, count * count.saturating_sub(1) / 2));
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_violation_that_was_not_confirmed_is_no_pass() {
        let verdict = |unconfirmed| {
            let (allowed, faults) = (vec!["stop".into()], vec!["stop".into()]);
            Explored { unconfirmed, allowed, faults, ..Explored::default() }.verdict()
        };
        assert_eq!([vec![], vec!["schedule-1".into()]].map(verdict), [Verdict::Pass, Verdict::Inconclusive]);
    }
}
