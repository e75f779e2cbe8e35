//! Several runs, as `report.json` holds them.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use unkind_core::judge::Verdict;
use unkind_core::vocabulary::listed;

use super::audited::Audited;
use super::compare::{self, Change};
use super::explored::Explored;
use super::repeats::Repeats;
use super::run::RunReport;
use super::shard::{self, Shard};

pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub format: u32,
    pub shard: Option<Shard>,
    /// The shards that were merged into this report.
    #[serde(default)]
    pub merged: Vec<Shard>,
    /// The digest of the suite that each shard was cut from. More than one means lost or doubled runs.
    #[serde(default)]
    pub suites: BTreeSet<String>,
    /// How many runs were asked for.
    pub planned: usize,
    /// What differs from a baseline, if there was one.
    pub changes: Option<Vec<Change>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explored: Option<Explored>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audit: Option<Audited>,
    pub runs: Vec<RunReport>,
}

impl Report {
    pub fn new(runs: Vec<RunReport>, shard: Option<Shard>, planned: usize) -> Self {
        let (merged, suites) = Default::default();
        Self {
            format: FORMAT,
            shard,
            merged,
            suites,
            planned,
            changes: None,
            explored: None,
            audit: None,
            runs,
        }
    }

    /// One report of all the runs, in the order given, or why the parts do not belong together.
    pub fn merge(parts: Vec<Self>) -> Result<Self, String> {
        let mut whole = Self::new(Vec::new(), None, 0);
        // An audit's verdict speaks for its own runs only.
        if let [only] = parts.as_slice() {
            whole.audit.clone_from(&only.audit);
        }
        for part in parts {
            whole.merged.extend(part.shard.into_iter().chain(part.merged));
            whole.suites.extend(part.suites);
            // A part's surplus must not hide another's shortfall.
            whole.planned = whole.planned.saturating_add(part.planned.max(part.runs.len()));
            whole.runs.extend(part.runs);
        }
        whole.merged.sort();
        shard::conflict(&whole.merged).map_or(Ok(whole), Err)
    }

    pub fn compare_with(&mut self, baseline: &Self) {
        self.changes = Some(compare::changes(&baseline.repeats(), &self.repeats()));
    }

    pub fn verdict(&self) -> Verdict {
        if let Some(explored) = &self.explored {
            return explored.verdict();
        }
        if let Some(audit) = &self.audit {
            return audit.verdict();
        }
        let best = if self.gaps().is_empty() { Verdict::Pass } else { Verdict::Inconclusive };
        self.runs.iter().map(|run| run.verdict).fold(best, Verdict::max)
    }

    /// What was asked for and is not here.
    pub fn gaps(&self) -> Vec<String> {
        let (done, planned) = (self.runs.len(), self.planned);
        let short = (done < planned).then(|| format!("only {done} of {planned} planned runs were recorded"));
        // A suite may have more shards than runs.
        let empty = (planned == 0 && done == 0 && self.shard.is_none()).then(|| "nothing ran".to_owned());
        let mixed =
            (self.suites.len() > 1).then(|| "the shards were given different scenarios or flags".to_owned());
        [shard::missing(&self.merged), mixed, short, empty].into_iter().flatten().collect()
    }

    /// `3 pass, 1 fail (shard 1/2)`.
    pub fn totals(&self) -> String {
        if let Some(audit) = &self.audit {
            return audit.totals();
        }
        let counted = |verdict: Verdict| {
            let count = self.runs.iter().filter(|run| run.verdict == verdict).count();
            (count > 0).then(|| format!("{count} {verdict}"))
        };
        let all = [Verdict::Pass, Verdict::Reproduced, Verdict::Inconclusive, Verdict::Fail];
        let counts = match self.runs.is_empty() {
            true => "no runs".to_owned(),
            false => listed(all.into_iter().filter_map(counted)),
        };
        self.shard.map_or(counts.clone(), |shard| format!("{counts} (shard {shard})"))
    }

    pub fn repeats(&self) -> Vec<Repeats<'_>> {
        let mut groups: IndexMap<String, Repeats> = IndexMap::new();
        for run in &self.runs {
            let group = groups.entry(run.title()).or_insert(Repeats { worst: run, runs: Vec::new() });
            group.runs.push(run);
            if run.verdict > group.worst.verdict {
                group.worst = run;
            }
        }
        groups.into_values().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::fixtures::run;

    #[test]
    fn shards_of_different_suites_do_not_add_up() {
        let of =
            |shard, suite: &str| Report { suites: [suite.to_owned()].into(), ..part(shard, Verdict::Pass) };
        let merged = |second| Report::merge(vec![of("1/2", "a"), of("2/2", second)]).unwrap().verdict();
        assert_eq!((merged("a"), merged("b")), (Verdict::Pass, Verdict::Inconclusive));
    }

    fn part(shard: &str, verdict: Verdict) -> Report {
        Report::new(vec![run("1.34.3", verdict, 1.0)], shard.parse().ok(), 1)
    }

    #[test]
    fn a_shard_passes_alone_but_not_as_the_whole() {
        let first = part("1/2", Verdict::Pass);
        assert_eq!(first.verdict(), Verdict::Pass);
        let half = Report::merge(vec![first]).unwrap();
        assert_eq!(half.verdict(), Verdict::Inconclusive);
        assert_eq!(Report::merge(vec![half, part("2/2", Verdict::Pass)]).unwrap().verdict(), Verdict::Pass);
    }

    #[test]
    fn missing_runs_are_inconclusive_and_a_failure_outranks_them() {
        assert_eq!(Report { planned: 2, ..part("", Verdict::Pass) }.verdict(), Verdict::Inconclusive);
        assert_eq!(Report { planned: 2, ..part("", Verdict::Fail) }.verdict(), Verdict::Fail);
        assert_eq!(Report::new(Vec::new(), None, 0).verdict(), Verdict::Inconclusive);
    }

    #[test]
    fn repeats_have_a_pass_rate() {
        let report = Report::merge(vec![part("", Verdict::Pass), part("", Verdict::Fail)]).unwrap();
        assert_eq!(report.repeats()[0].pass_rate().unwrap(), "1/2 (50%)");
        assert_eq!(report.repeats()[0].worst.verdict, Verdict::Fail);
    }
}
